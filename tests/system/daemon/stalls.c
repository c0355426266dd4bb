/* What becomes of programs that start, run and end while the daemon is not running its loop. */
#include "load.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

SYSTEM_SUITE(stalls);

/* Linux lets root leave any number of descriptors in a socket, and counts the others' by user. */
static const char *as_limited_user(int uid) {
    if (geteuid() != 0)
        cr_skip_test("only root can run a program as another user");
    run_ok("chmod 777 .");
    return text("setpriv --reuid %d --regid %d --clear-groups --inh-caps +dac_override "
                "--ambient-caps +dac_override prlimit --nofile=256",
                uid, uid);
}

static void stall(pid_t daemon) {
    kill(daemon, SIGSTOP);
    wait_until("! grep -L 'T (stopped)' /proc/%d/task/*/status | grep .", daemon);
}

Test(stalls, record_loses_no_process) {
    const char *user = as_limited_user(61011);
    pid_t daemon = start_daemon();
    pid_t record = start("profctl record -- %s zones-script touch began await go repeat 150 [ fork "
                         "[ write job 1 ] ] touch piled repeat 250 [ fork [ write job 1 ] ]",
                         user);
    wait_until("test -e began");
    stall(daemon);
    run_ok("touch go");
    wait_until("test -e piled");
    run_ok("sleep 1");
    kill(daemon, SIGCONT);
    cr_assert_eq(finish(record, 0), 0);
    yajl_val answer = ask("query");
    assert_integer(row_named(answer, "job"), "count", 400);
    cr_assert(boolean(answer, "exact"), "%s", notes(answer));
}

Test(stalls, a_process_that_could_not_send_its_events_is_listed_and_answers_say_so) {
    const char *user = as_limited_user(61012);
    pid_t daemon = start_daemon();
    stall(daemon);
    run_ok("%s zones-script repeat 400 [ fork [ write job 1 ] ]", user);
    kill(daemon, SIGCONT);
    yajl_val answer = ask("query --all");
    int64_t recorded = integer(row_named(answer, "job"), "count");
    assert_between(recorded, 100, 399);
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "could not send its events");
    cr_assert_eq(number_from("sqlite3 store.db \"SELECT count(*) FROM processes"
                             " WHERE state = 'incomplete'\""),
                 400 - recorded);
    assert_integer(ask("status"), "refused", 400 - recorded);
}

Test(stalls, the_users_other_programs_can_still_pass_descriptors) {
    const char *user = as_limited_user(61013);
    stall(start_daemon());
    run_ok("%s zones-script repeat 400 [ fork [ write job 1 ] ]", user);
    run_ok("%s /usr/bin/python3 -c 'import socket; ends = socket.socketpair(); "
           "[socket.send_fds(ends[0], [b\"x\"], [0]) for _ in range(50)]'",
           user);
}

Test(stalls, a_program_that_could_not_send_at_first_is_recorded_whole_later) {
    const char *user = as_limited_user(61014);
    pid_t daemon = start_daemon();
    stall(daemon);
    run_ok("%s zones-script repeat 200 [ fork [ write job 1 ] ]", user);
    pid_t program = start("%s zones-script write early 7 touch wrote await go write late 3", user);
    wait_until("test -e wrote");
    kill(daemon, SIGCONT);
    const char *options = text("--all --process %d", program);
    cr_assert_str_eq(string(row_at(ask("processes %s", options), 0), "state"), "incomplete");
    run_ok("touch go");
    cr_assert_eq(finish(program, 0), 0);
    yajl_val answer = ask("query %s", options);
    assert_integer(row_named(answer, "early"), "count", 7);
    assert_integer(row_named(answer, "late"), "count", 3);
    cr_assert(boolean(answer, "exact"), "%s", notes(answer));
}

Test(stalls, a_process_that_ends_meanwhile_does_not_last_until_the_daemon_goes_on) {
    pid_t daemon = start_daemon();
    int64_t before = g_get_monotonic_time();
    pid_t exits = start("zones-script write work 1 touch first await go exit 0");
    pid_t dies = start("zones-script begin work touch second await go die SIGKILL");
    wait_until("test -e first -a -e second && profctl status");
    stall(daemon);
    run_ok("touch go && zones-script write work 1 exit 0");
    finish(exits, 0);
    finish(dies, 0);
    int64_t most_ns = (g_get_monotonic_time() - before) * 1000;
    run_ok("sleep 1.5");
    kill(daemon, SIGCONT);
    yajl_val processes = ask("processes --all");
    cr_assert_eq(row_count(processes), 3);
    for (size_t i = 0; i < 3; i++)
        assert_between(integer(row_at(processes, i), "duration_ns"), 1, most_ns);
}

/* @woke_us is the date at which the machine woke, after at least two seconds of sleep. */
static void assert_dates_count_the_sleep(int64_t woke_us, int64_t rounds) {
    int64_t now = g_get_real_time() * 1000, woke = woke_us * 1000;
    const char *since = text("--since @%.6f", (double)woke_us / 1e6);
    int64_t late_rounds = integer(row_named(ask("query %s", since), "round"), "count");
    assert_between(late_rounds, 1, rounds);
    assert_between(integer(row_at(ask("runs"), 0), "end_unix_ns"), woke, now);

    yajl_val periods = ask("query --zone round --every 100ms");
    int64_t counted = 0, last_start = 0, longest_step = 0;
    for (size_t i = 0; i < row_count(periods); i++) {
        int64_t start = integer(row_at(periods, i), "start_unix_ns");
        longest_step = MAX(longest_step, start - (last_start ?: start));
        last_start = start;
        counted += integer(row_at(periods, i), "count");
    }
    cr_assert_eq(counted, rounds);
    cr_assert_geq(longest_step, 2000000000);
    assert_between(last_start, woke - 100000000, now);

    const char *clock = run_ok("profctl tail --since 0 --until 1h --zone round | tail -1");
    assert_contains(run_ok("profctl tail %s --until %.15s --zone round", since, clock), clock);

    run_ok("profctl export --format profd -o copy.profd");
    cr_assert_eq(integer(row_named(ask("query --db copy.profd %s", since), "round"), "count"),
                 late_rounds);
    const char *count = "sqlite3 -cmd '.timeout 9000' store.db 'SELECT count(*) FROM suspend'";
    cr_assert_eq(number_from(count), 1);
    run_ok("profctl rm 1");
    cr_assert_eq(number_from(count), 0);
}

Test(stalls, times_are_right_across_a_suspend) {
    const char *preload = "ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
                          "LD_PRELOAD=$BUILD/tests/programs/daemon/suspend.so";
    run_ok("head -c 8 /dev/zero >slept");
    int64_t before = g_get_monotonic_time();
    pid_t daemon = start_daemon_with(preload);
    pid_t program = load_start(preload, "1 0 10000");
    wait_until("profctl query --zone round --every 1h --format csv | grep -q ,round,");
    stall(program);
    run_ok("profctl status");
    stall(daemon);
    int64_t slept_ns = -g_get_monotonic_time() * 1000;
    run_ok("sleep 3");
    slept_ns += g_get_monotonic_time() * 1000;
    int64_t woke_us = g_get_real_time();
    FILE *slept = fopen("slept", "r+");
    cr_assert(fwrite(&slept_ns, sizeof(slept_ns), 1, slept) == 1 && fclose(slept) == 0);
    kill(program, SIGCONT);
    kill(daemon, SIGCONT);
    run_ok("sleep 0.5");
    int64_t rounds = load_stop(program);
    int64_t awake_ns = (g_get_monotonic_time() - before) * 1000 - slept_ns;
    assert_rounds_stored("", rounds);
    assert_between(integer(row_named(ask("query"), "life"), "total_ns"), 500000000, awake_ns);
    /* Every hundredth round sleeps 10 ms; the one that the suspend cut short is left out. */
    yajl_val long_rounds =
        ask("sql \"SELECT count(*) AS n FROM zones WHERE name = 'round' AND duration_ns > 9e6\"");
    cr_assert_geq(integer(row_at(long_rounds, 0), "n"), (rounds + 99) / 100 - 1);
    assert_dates_count_the_sleep(woke_us, rounds);
}

Test(stalls, a_program_that_cannot_start_recording_is_listed_with_the_cause) {
    start_daemon();
    run_ok("zones-script deny memfd_create write work 5");
    yajl_val process = row_at(ask("processes"), 0);
    cr_assert_str_eq(string(process, "state"), "incomplete");
    assert_contains(string(process, "cause"), "could not start recording");
    cr_assert_not(boolean(ask("query"), "exact"));
}
