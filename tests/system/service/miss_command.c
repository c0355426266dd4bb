/* `profctl watch -- COMMAND`. */
#include "common.h"

SYSTEM_SUITE(miss_command);

static pid_t start_watch(const char *words) {
    pid_t pid = start("profctl watch --zone '*' --over 1ms %s >out 2>log", words);
    wait_until("grep -q 'is on' out");
    return pid;
}

/* Asking makes the daemon judge the zones at once. */
static void miss(int count) {
    run_ok("exact-zones quick:a.c:1:5:10 slow:a.c:2:%d:2000000 && profctl misses", count);
}

Test(miss_command, gets_each_new_miss_as_data_through_a_restart_until_the_watch_is_removed) {
    pid_t daemon = start_daemon();
    run_ok("profctl watch --zone '*' --over 1ms --every 0");
    miss(1);
    pid_t watch = start_watch("--every 0 -- sh -c 'env -0 >env && mv env env$PROFD_MISS'");
    finish(daemon, SIGTERM);
    start_daemon();
    run_ok("exact-zones $'$(touch ran)\\n\"; touch ran':a.c:1:1:2000000");
    wait_until("test -e env2");
    yajl_val row = row_at(ask("misses"), 1);
    const char *const numbers[] = {"watch",         "run",         "pid",    "tid",
                                   "start_unix_ns", "duration_ns", "over_ns"};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        cr_assert_str_eq(run_ok("sed -zn 's/^PROFD_MISS_%s=//Ip' env2", numbers[i]),
                         text("%ld", integer(row, numbers[i])), "%s", numbers[i]);
    const char *const names[] = {"name", "process", "thread"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        cr_assert_str_eq(run_ok("sed -zn 's/^PROFD_MISS_%s=//Ip' env2", names[i]),
                         string(row, names[i]));
    run_ok("profctl watch --remove 1");
    cr_assert_eq(finish(watch, 0), 0);
    run_ok("test ! -e ran -a ! -e env1");
}

Test(miss_command, a_flood_runs_it_once_in_each_period) {
    start_daemon();
    pid_t watch = start_watch("--every 1h -- sh -c 'echo $PROFD_MISS_COUNT >>ran'");
    miss(30);
    run_ok("profctl watch --remove 1");
    finish(watch, 0);
    cr_assert_str_eq(read_file("ran"), "30\n");
}

Test(miss_command, one_that_fails_or_lags_is_reported_and_runs_for_the_newest_misses) {
    start_daemon();
    pid_t watch = start_watch("--every 0 -- sh -c 'echo $PROFD_MISS >>ran; exit 7'");
    miss(30);
    wait_until("grep -q 'miss 30: sh failed with status 7' log");
    cr_assert_eq(finish(watch, SIGTERM), 0);
    cr_assert_str_eq(run_ok("cat ran"), run_ok("seq 21 30"));
    assert_contains(read_file("log"), "not run for 20 of them");
}

Test(miss_command, one_that_hangs_is_ended_with_its_children) {
    start_daemon();
    start_watch("--timeout 300ms -- flock held sleep 1000");
    miss(1);
    wait_until("grep -q 'miss 1: flock was ended at its --timeout' log");
    run_ok("flock held true");
}

Test(miss_command, a_stop_signal_ends_a_running_one) {
    start_daemon();
    pid_t watch = start_watch("-- flock held sh -c 'touch began; sleep 1000'");
    miss(1);
    wait_until("test -e began");
    cr_assert_eq(finish(watch, SIGTERM), 0);
    assert_contains(read_file("log"), "was interrupted");
    run_ok("flock held true");
}

Test(miss_command, a_wrong_one_sets_no_watch) {
    start_daemon();
    assert_contains(run("profctl watch --zone a --over 1ms -- absent").err, "command not found");
    assert_contains(run("profctl watch --over 1ms --zone is true").err, "put -- before");
    assert_contains(run("profctl watch --zone a --over 1ms --timeout 1s").err, "needs a command");
    cr_assert_eq(row_count(ask("watch")), 0);
}
