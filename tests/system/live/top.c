#include "common.h"

SYSTEM_SUITE(top);

#define TMUX "tmux -u -S tmux.sock -f /dev/null "

/* The server stays in the foreground, so that it ends with the test. */
static void open_top(const char *flags) {
    start("env LC_ALL=C.UTF-8 SHELL=/bin/sh " TMUX "-D >/dev/null");
    wait_until(TMUX
               "-N new-session -d -x 80 -y 24 \"profctl top --interval 200ms %s; echo status \\$?;"
               " exec cat\"",
               flags);
}

static const char *screen(void) {
    return run_ok(TMUX "capture-pane -p");
}

/* @pattern is a regular expression, in which ^ and $ match at each line. */
static void wait_for_screen(const char *pattern) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    gint64 deadline = g_get_monotonic_time() + 60 * (gint64)G_USEC_PER_SEC;
    for (const char *shown; !g_regex_match(regex, shown = screen(), 0, NULL); g_usleep(50000))
        cr_assert_lt(g_get_monotonic_time(), deadline, "no /%s/ in:\n%s", pattern, shown);
}

static void press(const char *keys, const char *pattern) {
    run_ok(TMUX "send-keys %s", keys);
    wait_for_screen(pattern);
}

Test(top, it_shows_processes_zones_frames_and_plots_and_fits_the_window) {
    start_daemon();
    open_top("");
    wait_for_screen("no processes running(?s).*Nothing has been recorded");
    pid_t game = start("endless-game");
    wait_for_screen(text("^1 process running; the last 5.00 s; 0 lost(?s).*"
                         "%d +endless-game +1 +[\\d.]+ +[\\d.]+ .iB +[\\d,.]+ .*running.*"
                         "^NAME.*P99.*^frame +[\\d.]+ .*^enemies +[45]\\d .*"
                         "^ZONE +CALLS/S +SELF %%▾ +P50 +P99[^\n]*\ncollide ",
                         game));
    run_ok(TMUX "resize-window -x 150 -y 40");
    wait_for_screen("^collide .* endless_game.c:\\d+$");
    run_ok(TMUX "resize-window -x 3 -y 2");
    press("2 End 0 Tab 1", "\\A[^\n]{1,3}\n");
    run_ok(TMUX "resize-window -x 80 -y 24");
    press("6", "Nothing has been lost");
    press("?", "fold and unfold");
    press("x q", "^status 0");
}

Test(top, it_graphs_frames_and_lists_the_newest_messages_first) {
    start_daemon();
    start("endless-game");
    open_top("--pane frames");
    wait_for_screen("^frame .*[▁-█](?s).*^LONGEST FRAME.*^[\\d.]+ m?s +.*█");
    press("9", "9 msgs\n.*AGO.*MESSAGE.*\n.* info +frame \\d+");
    yajl_val messages = ask("top --pane messages");
    cr_assert_gt(integer(row_at(messages, 0), "time_ns"), integer(row_at(messages, 1), "time_ns"));
}

Test(top, its_locks_memory_and_graph_agree_with_the_questions) {
    run_ok("profctl record -o run.profd --locks --memory -- lock-user two-callers");
    yajl_val lock = row_named(ask("top --db run.profd --since 0 --pane locks"), "mutex");
    assert_integer(lock, "wait_ns",
                   integer(row_named(ask("locks --db run.profd"), "mutex"), "wait_ns"));
    cr_assert_str_eq(string(lock, "holder_function"), "contended");
    assert_integer(
        row_at(ask("top --db run.profd --since 0 --pane memory"), 0), "total_bytes",
        integer(row_at(ask("memory --db run.profd --by path --sort total"), 0), "total_bytes"));
    run_ok("profctl record -o game.profd -- example-game-loop");
    cr_assert_str_eq(
        run_ok("profctl top --db game.profd --since 0 --pane frames --format json | jq "
               "'.rows[0] | .max_ns == (.graph_ns | split(\" \") | map(tonumber) | max)'"),
        "true");
}

Test(top, it_sorts_filters_and_drills_into_the_tree) {
    start_daemon();
    pid_t game = start("endless-game");
    open_top("--pane zones --since 0");
    wait_for_screen("SELF %▾.*\ncollide ");
    press("'<'", "CALLS/S▾.*\ndraw ");
    press("r", "CALLS/S▴.*(\n.*){3}\ndraw ");
    press("/ P h y Enter", "^ZONE.*\nphysics .*\n\n(?s).*^/Phy");
    press("Enter", text("pid %d; inside physics(?s).*  physics .*└ collide", game));
    press("Escape", "^ZONE.*(\n\\w.*){4}");
    press("3", "tick .*\n.*├ physics .*\n.*│ └ collide .*\n.*└ draw");
    press("Down Left", "├ physics \\[\\+\\].*\n.*└ draw");
    press("Right '<'", "CALLS▾(?s).*├ draw.*└ physics.*└ collide");
    press("/ c o l Enter", "tick .*\n.*physics .*\n.*collide .*\n\n");
    press("/ z Enter", "No name has that in it");
    press("Escape", "├ draw");
    press("-", "the last 600 s");
    press("Space", "^Paused");
}

Test(top, hostile_names_stay_text_and_in_their_columns) {
    start_daemon();
    start("endless-game \"$(printf '\\033]0;x\\007\\033[2J\\n\\377%%%%s')\" 日本語 $(printf "
          "%%0900d 0)");
    open_top("--pane zones");
    wait_for_screen("^\\\\x1b\\]0;x\\\\x07\\\\x1b\\[2J\\\\n\uFFFD%s ");
    wait_for_screen("^0+… +[\\d.]+ +[\\d.]+ .*$");
    press("/ 日 Enter", "^ZONE.*\n日本語 +[\\d.]+ ");
    press("Enter", "inside 日本語");
    cr_assert_str_neq(run_ok(TMUX "display-message -p '#{pane_title}'"), "x");
}

Test(top, it_shows_losses_outlives_a_daemon_and_quits_while_one_is_stopped) {
    pid_t daemon = start_daemon();
    start("PROFD_MEMORY=256K steady 1 0 5000");
    open_top("--since 0");
    wait_for_screen("steady");
    kill(daemon, SIGSTOP);
    wait_for_screen("No answer for \\d+ s");
    kill(daemon, SIGCONT);
    wait_for_screen("^LOST +THREAD +LATELY +EVER +AGO\nzones (?s).*^Inexact: events were lost");
    finish(daemon, SIGTERM);
    wait_for_screen("^no daemon is running");
    daemon = start_daemon();
    wait_for_screen("\\A(?!(?s).*no daemon)");
    kill(daemon, SIGSTOP);
    press("2 q", "^status 0");
}

Test(top, its_rates_are_the_counts_over_the_time_covered) {
    start_daemon();
    pid_t game = start("endless-game");
    run_ok("profctl tail --kind frame --count 40");
    /* Until it is reaped, every kernel tells the signal. */
    kill(game, SIGKILL);
    wait_until("profctl runs --format json | jq -e '.rows[0].state == \"killed\"'");
    finish(game, 0);
    /* With nothing running, the present is the end of the run, as it is for other questions. */
    yajl_val draw = row_named(ask("top --since -200ms --sort count"), "draw");
    assert_integer(draw, "count", integer(row_named(ask("query --since -200ms"), "draw"), "count"));
    cr_assert_float_eq(real(draw, "per_second"),
                       (double)(integer(draw, "count") - integer(draw, "open")) * 5, 1e-6);
    yajl_val frames = row_at(ask("top --pane frames --since -200ms"), 0);
    yajl_val expected = row_at(ask("frames --since -200ms"), 0);
    assert_integer(frames, "count", integer(expected, "count"));
    assert_integer(frames, "max_ns", integer(expected, "max_ns"));
}

Test(top, it_covers_every_running_program_and_no_old_one) {
    start_daemon();
    run_ok("odd-names old");
    start("endless-game one");
    start("endless-game two");
    wait_until("test $(profctl top --pane processes --since -100ms --format json |"
               " jq -c '[.processes_running, (.rows | length)]') = '[2,2]'");
    wait_until("test $(profctl top --zone '[ot][nlw]*' --format csv --since -100ms |"
               " cut -d, -f1 | sort | tr -d '\\n') = nameonetwo");
}

Test(top, the_manual_lists_each_panes_keys_and_an_empty_pane_says_why) {
    record_every_kind();
    start_daemon();
    for (const char *const *pane =
             (const char *const[]){"processes", "zones", "tree", "frames", "plots", "losses",
                                   "locks", "memory", "messages", NULL};
         *pane; pane++) {
        cr_expect_str_eq(
            run_ok("grep '^| `%s` |' $SOURCE/docs/live.md | cut -d'|' -f3 | sed 's/([^)]*)//' | tr "
                   "-d '` '",
                   *pane),
            run_ok("profctl top --db run.profd --pane %s --format csv | sed -n 1p | tr -d '\\r'",
                   *pane));
        assert_contains(notes(ask("top --pane %s", *pane)), "Nothing has been");
    }
}

Test(top, it_reads_a_file_and_refuses_what_it_cannot_do) {
    record_every_kind();
    assert_contains(run_ok("profctl top --db run.profd --pane plots"), "heat");
    assert_contains(run("profctl top --pane nothing").err, "processes zones tree");
    assert_contains(run("profctl top --interval 1ms").err, "from 50ms up");
    open_top("--db run.profd");
    wait_for_screen("reading run.profd(?s).*^heat .*^step ");
    press("q", "^status 0");
}
