/* rm, pin and export --format profd. */
#include "common.h"

#include <signal.h>

SYSTEM_SUITE(commands);

static void assert_refused(const char *command, const char *reason) {
    struct outcome outcome = run("%s", command);
    cr_assert_eq(outcome.status, 2, "%s", command);
    assert_contains(outcome.err, reason);
}

static const char *runs_in(const char *store) {
    return run_ok("sqlite3 %s 'SELECT group_concat(run) FROM runs'", store);
}

Test(commands, rm_takes_runs_from_a_file_and_makes_it_smaller) {
    run_ok("for n in 10 3000 20; do profctl record -o store.db -- fill-store rounds=$n; done");
    assert_refused("profctl rm 2 9 --db store.db", "there is no run 9");
    assert_refused("profctl rm two --db store.db", "not 'two'");
    assert_refused("profctl rm --db store.db", "name a run");
    assert_refused("profctl rm 1 --db missing.db", "missing.db");
    cr_assert_str_eq(runs_in("store.db"), "1,2,3");
    assert_contains(run("profctl rm 2 --db store.db").err, "removed run 2");
    cr_assert_str_eq(runs_in("store.db"), "1,3");
    cr_assert_lt(store_bytes(), 500000);
    cr_assert_str_eq(run_ok("ls | grep db"), "store.db");
    assert_integer(row_named(ask("query --all --db store.db"), "round"), "count", 30);
    run_ok("profctl rm 3 --db store.db && profctl record -o store.db -- true");
    cr_assert_str_eq(runs_in("store.db"), "1,4");
}

Test(commands, rm_through_the_daemon_spares_what_is_pinned_or_running) {
    start_daemon();
    run_ok("profctl record -- fill-store rounds=1 && profctl record -- fill-store rounds=3000");
    start("fill-store rounds=1 wait=never");
    wait_until("profctl processes --run 3 | grep running");
    run_ok("profctl pin 1");
    cr_assert(boolean(row_at(ask("runs"), 0), "pinned"));
    assert_refused("profctl rm 1", "run 1 is pinned");
    assert_refused("profctl rm 2 3", "run 3 is still running");
    assert_refused("profctl rm 2 --db store.db", "store.db");
    assert_contains(run("profctl rm --all").err, "Left 2 that are pinned or running");
    cr_assert_str_eq(runs_in("store.db"), "1,3");
    wait_until("test $(sqlite3 store.db 'PRAGMA page_count') -lt 200");
}

static void assert_same_answer(const char *question, const char *filters) {
    const char *columns = "jq -c '[.rows[] | [.name, .count, .total_ns, .self_ns]] | sort'";
    const char *expected =
        run_ok("profctl %s --db store.db %s --format json | %s", question, filters, columns);
    assert_contains(expected, "round");
    cr_assert_str_eq(run_ok("profctl %s --db cut.profd --format json | %s", question, columns),
                     expected);
}

Test(commands, a_window_cut_from_a_store_is_small_and_answers_as_that_window_did) {
    run_ok("profctl record -o store.db -- fill-store rounds=1000 slow=40 rounds=50 slow=40 "
           "rounds=1000");
    yajl_val stalls = ask("sql --db store.db \"SELECT start_ns + duration_ns / 2 AS middle"
                          " FROM zones WHERE name = 'stall' ORDER BY 1\"");
    long long since = integer(row_at(stalls, 0), "middle"),
              until = integer(row_at(stalls, 1), "middle");
    const char *range = text("--since %lldns --until %lldns", since, until);
    run_ok("profctl export --db store.db --format profd -o cut.profd %s", range);
    cr_assert_str_eq(run_ok("ls | grep cut"), "cut.profd");
    cr_assert_lt(g_ascii_strtoll(run_ok("stat -c %%s cut.profd"), NULL, 10), store_bytes() / 5);
    assert_same_answer("query", range);
    assert_same_answer("tree", range);
    yajl_val edges = row_at(ask("sql --db cut.profd 'SELECT min(start_ns) AS first,"
                                " max(start_ns + duration_ns) AS last FROM zones'"),
                            0);
    assert_integer(edges, "first", since);
    assert_integer(edges, "last", until);
    cr_assert(boolean(ask("query --db cut.profd"), "exact"));
    cr_assert_str_eq(string(row_at(ask("runs --db cut.profd"), 0), "state"), "clipped");
    cr_assert_eq(row_count(ask("messages --db cut.profd")), 51);
    assert_refused("profctl export --db store.db --format profd -o store.db", "in the way");
    assert_refused("profctl export --db store.db --format profd -o x --zone note", "no --zone");
}

Test(commands, a_window_may_cut_one_process_and_hold_all_of_a_later_one) {
    run_ok("profctl record -o store.db -- sh -c 'fill-store rounds=3 touch=begun wait=go say=cut "
           "rounds=2 &"
           " until test -e begun; do sleep 0.01; done; fill-store rounds=4;"
           " until profctl processes | grep -q exited; do sleep 0.01; done; touch go; wait'");
    run_ok("profctl export --db store.db --format profd -o cut.profd --until $(profctl sql"
           " --db store.db --format csv \"SELECT time_ns FROM messages WHERE text = 'cut'\" |"
           " tail -n 1)ns");
    cr_assert_str_eq(run_ok("profctl sql --db cut.profd --format csv"
                            " \"SELECT count(*) FROM zones WHERE name = 'round'\" | tail -n 1"),
                     "7");
}

Test(commands, a_whole_run_is_copied_with_the_summaries_of_what_retention_took) {
    start_small_daemon();
    turn_the_store_over();
    run_ok("profctl export --format profd -o cut.profd");
    assert_same_answer("query", "");
    assert_contains(notes(ask("messages --db cut.profd --top 1")), "retention has taken");
    cr_assert_str_neq(run_ok("sqlite3 cut.profd 'SELECT id FROM store'"),
                      run_ok("sqlite3 store.db 'SELECT id FROM store'"));
    run_ok("profctl export --format profd -o part.profd --thread '*'");
    cr_assert_not(boolean(ask("query --db part.profd"), "exact"));
}

Test(commands, an_export_that_follows_says_when_a_run_went_before_it_was_read) {
    start_daemon();
    run_ok("profctl record -- fill-store rounds=1");
    pid_t follower = start("profctl export --format perfetto --follow --all -o trace 2>log");
    wait_until("test -s trace");
    kill(follower, SIGSTOP);
    run_ok("profctl record -- fill-store rounds=1 && profctl rm 2");
    wait_until("test $(sqlite3 store.db 'SELECT count(*) FROM process') = 1");
    kill(follower, SIGCONT);
    cr_assert_eq(finish(follower, SIGINT), 0);
    assert_contains(read_file("log"), "took whole processes before they were read");
}
