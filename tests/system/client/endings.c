#include "checks.h"
#include "kernel.h"

SYSTEM_SUITE(endings);

Test(endings, a_main_with_one_zone_run_1000_times_gives_1000_zones) {
    start_daemon();
    run_ok("profctl record -- sh -c 'for i in $(seq 1000); do zones-once; done'");
    assert_equal(count_of(ask_exact(), "main"), 1000);
    assert_rows("SELECT count(*), state FROM processes GROUP BY state", "1000,exited");
}

/* A program can wait by sleeping or polling, by blocking on a socket, or by spinning. */
Test(endings, a_program_starts_and_exits_without_waiting_for_the_daemon) {
    skip_if_sanitized("makes system calls of its own");
    pid_t daemon = start_daemon();
    freeze(daemon);
    run_ok("for i in $(seq 20); do strace -f -o calls-$i zones-once || exit; done");
    /* Spinning on the clock or on shared memory makes no call, but runs instructions. */
    const char *count = run_ok("valgrind --tool=callgrind --callgrind-out-file=/dev/null "
                               "zones-once 2>&1 | sed -n 's/.*Collected : //p'");
    assert_between(atoll(count), 1, 2000000);
    kill(daemon, SIGCONT);
    assert_equal(count_of(ask_exact(), "main"), 21);
    cr_assert_str_eq(
        run_ok("cat calls-* | sed -nE 's/^[0-9]+ +(\\w+)\\(.*/\\1/p' | sort -u | "
               "sed -nE '/sleep|poll|select|wait|futex|yield|pause|suspend|recv|lock$/p'"),
        "");
    cr_assert_str_eq(run_ok("grep -h ' socket(' calls-* | sed /SOCK_NONBLOCK/d"), "");
    cr_assert_lt(atoi(run_ok("grep -cE ' (connect|sendmsg)\\(' calls-20")), 5);
}

Test(endings, one_zone_is_stored_whether_its_thread_exits_or_sleeps_for_ever) {
    start_daemon();
    start("zones-script threads 1 [ write exited 1 ] "
          "spawn [ write asleep 1 touch written await never ] await never");
    wait_for_file("written");
    /* Reading the file asks the daemon for no commit. */
    wait_until("profctl query --db store.db --format csv | grep -q '^asleep,'");
    assert_rows("SELECT name, state FROM zones ORDER BY name", "asleep,closed; exited,closed");
}

static void assert_survives(const char *death, int status) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    assert_equal(
        run("zones-script spawn [ begin other write work 20000 touch written await never ] "
            "begin main write work 30000 await written begin last die %s",
            death)
            .status,
        status);
    kill(daemon, SIGCONT);
    assert_equal(count_of(ask_exact(), "work"), 50000);
    assert_rows("SELECT name, depth FROM zones WHERE state = 'open' ORDER BY name",
                "last,1; main,0; other,0");
    if (status > 128 && kernel_keeps_exit_status())
        assert_rows(text("SELECT state, cause GLOB 'signal %d *' FROM processes", status - 128),
                    "killed,1");
    else
        assert_rows("SELECT state FROM processes", "no clean exit");
}

Test(endings, sigkill_loses_nothing_and_leaves_the_open_zones_listed) {
    assert_survives("SIGKILL", 128 + SIGKILL);
}

Test(endings, sigsegv_loses_nothing_and_leaves_the_open_zones_listed) {
    assert_survives("SIGSEGV", 128 + SIGSEGV);
}

Test(endings, abort_loses_nothing_and_leaves_the_open_zones_listed) {
    assert_survives("abort", 128 + SIGABRT);
}

Test(endings, underscore_exit_loses_nothing_and_leaves_the_open_zones_listed) {
    assert_survives("_exit", 3);
}

Test(endings, a_query_counts_the_finished_children_of_an_open_main) {
    start_daemon();
    pid_t program = start("zones-script begin main write child 500 touch written await asked end");
    wait_for_file("written");
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "child"), 500);
    assert_integer(row_named(answer, "main"), "open", 1);
    cr_assert_geq(integer(row_named(answer, "main"), "total_ns"),
                  integer(row_named(answer, "child"), "total_ns"));
    run_ok("touch asked");
    assert_equal(finish(program, 0), 0);
    answer = ask_exact();
    assert_integer(row_named(answer, "main"), "open", 0);
    assert_equal(count_of(answer, "main"), 1);
}

Test(endings, a_running_program_joins_a_late_daemon) {
    pid_t program = start("zones-script begin early touch running tick waiting joined "
                          "write after 1000 end write last 1 >out");
    wait_for_file("running");
    start_daemon();
    wait_for_zone("waiting");
    run_ok("touch joined");
    assert_equal(finish(program, 0), 0);
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "after"), 1000);
    assert_equal(count_of(answer, "last"), 1);
    assert_equal(count_of(answer, "early"), 0);
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
}

static void assert_next_daemon_loses_nothing(int signal) {
    pid_t daemon = start_daemon();
    pid_t program = start("zones-script begin main write first 1000 await dead "
                          "write orphan 300000 touch alone tick waiting joined end >out");
    wait_for_zone("first");
    finish(daemon, signal);
    run_ok("touch dead");
    wait_for_file("alone");
    start_daemon();
    wait_for_zone("waiting");
    run_ok("touch joined");
    assert_equal(finish(program, 0), 0);
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "first"), 1000);
    assert_equal(count_of(answer, "orphan"), 300000);
    assert_equal(count_of(answer, "waiting"), reported(read_file("out"), "waiting"));
    assert_rows("SELECT state FROM zones WHERE depth = 0", "closed");
    assert_rows("SELECT state FROM processes", "exited");
}

Test(endings, the_next_daemon_picks_up_a_killed_ones_program_and_nothing_is_lost) {
    assert_next_daemon_loses_nothing(SIGKILL);
}

Test(endings, the_next_daemon_picks_up_a_stopped_ones_program_and_nothing_is_lost) {
    assert_next_daemon_loses_nothing(SIGTERM);
}

Test(endings, a_program_that_slept_through_a_restart_hands_over_at_exit) {
    pid_t daemon = start_daemon();
    pid_t program = start("zones-script write first 1 await dead write orphan 10 touch alone "
                          "await restarted");
    wait_for_zone("first");
    finish(daemon, SIGKILL);
    run_ok("touch dead");
    wait_for_file("alone");
    start_daemon();
    run_ok("touch restarted");
    assert_equal(finish(program, 0), 0);
    assert_equal(count_of(ask_exact(), "orphan"), 10);
}

Test(endings, a_daemon_with_another_store_records_the_program_afresh) {
    pid_t daemon = start_daemon();
    pid_t program = start("zones-script begin main write first 500000 usage old "
                          "threads 2 [ tick waiting joined write after 1000 ] end usage new >out");
    wait_for_zone("waiting");
    finish(daemon, SIGKILL);
    run_ok("rm store.db*");
    start_daemon();
    wait_for_zone("waiting");
    run_ok("touch joined");
    assert_equal(finish(program, 0), 0);
    yajl_val answer = ask_exact();
    assert_equal(count_of(answer, "after"), 2000);
    assert_equal(count_of(answer, "first"), 0);
    const char *out = read_file("out");
    assert_equal(GROWTH(out, "descriptors", "old", "new"), 0);
    cr_assert_lt(reported(out, "new.arena"), reported(out, "old.arena"));
}
