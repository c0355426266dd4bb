#include "common.h"

SYSTEM_SUITE(subscriptions);

#define SUBSCRIBER PYTHON "\"$SOURCE/tests/system/live/subscriber.py\" "
#define EXAMPLE "\"$SOURCE/docs/examples/viewer.py\""

Test(subscriptions, from_now_gives_later_programs_and_nothing_from_before) {
    start_daemon();
    cr_assert_str_eq(run_ok(SUBSCRIBER "from_now"), "first 2\nsecond 3");
}

Test(subscriptions, a_bad_or_finished_one_leaves_the_connection_usable) {
    start_daemon();
    const char *errors = run_ok(SUBSCRIBER "requests");
    assert_contains(errors, "--kind takes one of: zone begin");
    assert_contains(errors, "--grep takes a regular expression");
    assert_contains(errors, "there is no run 9");
    assert_contains(errors, "subscribe has no option --top");
    assert_contains(errors, "--over takes a time");
}

Test(subscriptions, follow_announces_commits) {
    start_daemon();
    run_ok(SUBSCRIBER "commits");
}

Test(subscriptions, the_example_viewer_is_short_and_works) {
    cr_assert_lt(g_ascii_strtoll(run_ok("wc -l <" EXAMPLE), NULL, 10), 60);
    pid_t daemon = start_daemon();
    pid_t viewer = start(PYTHON EXAMPLE " $PROFD_DIR/view.sock since=0 >out 2>err");
    wait_until("grep -qx viewer /proc/%d/task/*/comm", daemon);
    run_ok("every-kind");
    wait_until("grep -q \"'main' took\" out");
    assert_contains(read_file("out"), "warning '3 left'");
    cr_assert_eq(finish(daemon, SIGTERM), 0);
    cr_assert_eq(finish(viewer, 0), 1);
    cr_assert_str_eq(read_file("err"), "the daemon has stopped\n");
}

static pid_t start_stalled_viewer(void) {
    pid_t viewer = start(SUBSCRIBER "stall >counts.json");
    wait_until("test -e subscribed");
    return viewer;
}

static void let_it_catch_up(pid_t viewer) {
    run_ok("odd-names last && touch read");
    cr_assert_eq(finish(viewer, 0), 0);
}

/* 80 MB of messages, which a queue would have to hold. */
Test(subscriptions, a_viewer_that_stops_reading_costs_no_memory_and_then_misses_nothing) {
    pid_t daemon = start_daemon(), viewer = start_stalled_viewer();
    pid_t other = start("profctl tail --all --since 0 --zone life --kind zone --count 4 >lives");
    for (int i = 0; i < 2; i++)
        run_ok("PROFD_MEMORY=4M profctl record -- steady 2 2500 0 8000");
    cr_assert_eq(finish(other, 0), 0, "the other viewer was held up");
    wait_until("test \"$(sqlite3 store.db 'PRAGMA wal_checkpoint(TRUNCATE)')\" = '0|0|0'");
    let_it_catch_up(viewer);
    cr_assert_str_eq(run_ok("jq -c '[.zone, .message, .loss, .gaps]' counts.json"),
                     "[40004,10000,null,[]]");
    if (!harness_is_sanitized())
        run_ok("awk '/VmHWM/ {print; exit $2 > 64 * 1024}' /proc/%d/status", daemon);
}

static pid_t stall_under_a_cap(void) {
    run_ok("mkdir -p config/profd && printf '[store]\\nmax_size = 4M\\n' >config/profd/profd.conf");
    pid_t daemon = start_daemon(), viewer = start_stalled_viewer();
    /* One commit that overfills its socket, so once it has begun on that it reads no further. */
    cr_assert_eq(kill(daemon, SIGSTOP), 0);
    run_ok("steady 1 100 0 8000");
    cr_assert_eq(kill(daemon, SIGCONT), 0);
    wait_until("test -e backlog");
    return viewer;
}

Test(subscriptions, a_viewer_that_retention_overtook_is_told_what_it_missed) {
    pid_t viewer = stall_under_a_cap();
    run_ok("profctl record -- steady 1 2000 0 8000");
    wait_until("profctl messages --since 0 --top 1 | grep -i retention");
    let_it_catch_up(viewer);
    assert_contains(run_ok("jq -r '.gaps[]' counts.json"),
                    "retention took events before they were read");
    run_ok("jq -e '.message > 0 and .message < 2100' counts.json");
    assert_contains(run("profctl tail --run 2 --since 0 --kind plot").err, "Inexact: retention");
}

Test(subscriptions, so_is_one_that_never_saw_a_run_before_it_was_removed) {
    pid_t viewer = stall_under_a_cap();
    run_ok("profctl record -- odd-names unseen && profctl rm 2");
    let_it_catch_up(viewer);
    assert_contains(run_ok("jq -r '.gaps[]' counts.json"), "took whole processes");
    assert_contains(run_ok("jq -r '.gaps[]' counts.json"), "trimmed, inexact: ");
}

Test(subscriptions, one_that_has_stalled_does_not_keep_the_daemon_from_stopping) {
    pid_t daemon = start_daemon();
    start_stalled_viewer();
    run_ok("profctl record -- steady 1 200 0 8000");
    cr_assert_eq(finish(daemon, SIGTERM), 0);
}

Test(subscriptions, a_quiet_one_ends_when_its_viewer_leaves) {
    pid_t daemon = start_daemon(), viewer = start_stalled_viewer();
    run_ok("grep -qx viewer /proc/%d/task/*/comm", daemon);
    finish(viewer, SIGKILL);
    wait_until("cat /proc/%d/task/*/comm >threads && grep -qx collector threads &&"
               " ! grep -qx viewer threads",
               daemon);
}
