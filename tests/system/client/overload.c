#include "checks.h"

SYSTEM_SUITE(overload);

Test(overload, memory_is_flat_without_a_daemon) {
    const char *out = run_ok("zones-script usage warm write idle 1000 usage before "
                             "write idle 20000000 names idle 100000 usage after");
    assert_between(GROWTH(out, "rss", "before", "after"), -1024, 512);
    assert_equal(GROWTH(out, "descriptors", "warm", "after"), 0);
    assert_equal(reported(out, "after.arena"), 0);
}

Test(overload, profd_enable_0_records_nothing) {
    start_daemon();
    run_ok("PROFD_ENABLE=0 zones-script write unwanted 10 && PROFD_ENABLE=0 zones-edges");
    assert_equal(row_count(ask("runs")), 0);
}

static void assert_all_accounted_for(int64_t emitted) {
    yajl_val answer = ask("query");
    int64_t stored = sql_number("SELECT count(*) FROM zones");
    cr_assert_gt(stored, 0);
    cr_assert_gt(integer(answer, "lost"), 0);
    assert_equal(stored + integer(answer, "lost"), emitted);
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "events were lost");
    assert_equal(sql_number("SELECT count(*) FROM zones WHERE state != 'closed'"), 0);
}

Test(overload, a_full_ring_stores_or_counts_every_zone_and_the_answer_says_so) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    run_ok("PROFD_MEMORY=256K zones-script threads 4 [ begin outer write flood 100000 end ]");
    kill(daemon, SIGCONT);
    assert_all_accounted_for(4 * 100001);
}

Test(overload, deep_nesting_in_a_ring_that_fills_and_drains_stays_balanced) {
    start_daemon();
    run_ok("PROFD_MEMORY=256K zones-script threads 3 [ repeat 10 [ "
           "repeat 100 [ nest shallow 70 ] nest deep 3000 nest too-deep 40000 ] ]");
    assert_all_accounted_for(3 * 10 * (100 * 70 + 3000 + 40000));
}

Test(overload, wait_loses_nothing_in_the_smallest_budget) {
    start_daemon();
    run_ok("PROFD_MEMORY=64K profctl record -- zones-script threads 3 [ write flood 100000 ]");
    assert_equal(count_of(ask_exact(), "flood"), 300000);
}

/* A thread that found room may exit while its status is read. */
static int64_t count_sleeps(pid_t program) {
    return atoll(run_ok("{ cat /proc/%d/task/*/status || true; } |"
                        " awk '/^voluntary/ { sum += $2 } END { print sum }'",
                        program));
}

/* One thread wakes every 100 us. */
static bool wakes_seldom(pid_t program) {
    int64_t began_us = g_get_monotonic_time(), before = count_sleeps(program);
    g_usleep(200000);
    int64_t sleeps = count_sleeps(program) - before;
    return sleeps >= 0 && sleeps < (g_get_monotonic_time() - began_us) / 50;
}

Test(overload, many_waiting_threads_wake_no_more_often_than_one) {
    pid_t daemon = start_daemon();
    pid_t program = start("PROFD_MEMORY=8M PROFD_ON_FULL=wait zones-script write first 1 "
                          "touch joined await frozen threads 200 [ write flood 10000 ]");
    wait_for_file("joined");
    ask_exact();
    freeze(daemon);
    run_ok("touch frozen");
    wait_until("test $(ls /proc/%d/task | wc -l) -gt 100", program);
    /* Threads also sleep while they start. */
    for (int tries = 1; !wakes_seldom(program); tries++)
        cr_assert_lt(tries, 20);
    kill(daemon, SIGCONT);
    assert_equal(finish(program, 0), 0);
    assert_equal(count_of(ask_exact(), "flood"), 2000000);
}

Test(overload, wait_loses_nothing_under_deep_nesting) {
    start_daemon();
    run_ok("PROFD_MEMORY=256K profctl record -- zones-script threads 3 [ repeat 10 [ "
           "nest deep 5000 repeat 50 [ nest deep 100 ] ] ]");
    assert_equal(count_of(ask_exact(), "deep"), 300000);
    assert_rows("SELECT max(depth), count(DISTINCT state) FROM zones", "4999,1");
}

Test(overload, wait_does_not_hang_on_a_stack_whose_ends_could_never_fit) {
    start_daemon();
    run_ok("PROFD_MEMORY=64K profctl record -- zones-script nest deep 30000 write later 10");
    assert_all_accounted_for(30010);
    assert_equal(count_of(ask("query"), "later"), 10);
}

Test(overload, wait_gives_up_on_a_stopped_daemon_once_for_all_threads) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    /* Ten seconds for each thread would run past the time-out. */
    run_ok("PROFD_MEMORY=64K PROFD_ON_FULL=wait zones-script "
           "repeat 20 [ threads 1 [ write flood 10000 ] ]");
    kill(daemon, SIGCONT);
    assert_all_accounted_for(200000);
}

Test(overload, a_stopped_daemon_never_holds_the_program_and_recording_resumes) {
    pid_t daemon = start_daemon();
    pid_t program = start("PROFD_MEMORY=256K zones-script write before 100 await stopped "
                          "write flood 200000 begin loop touch flooded await continued "
                          "write after 100 end");
    wait_for_zone("before");
    freeze(daemon);
    run_ok("touch stopped");
    wait_for_file("flooded");
    kill(daemon, SIGCONT);
    wait_for_zone("flood");
    run_ok("touch continued");
    assert_equal(finish(program, 0), 0);
    assert_all_accounted_for(200201);
    /* The loop's begin found no room, and was written when there was. */
    assert_rows("SELECT count(*), parent, depth FROM zones WHERE name = 'after'", "100,loop,1");
}

static void assert_unharmed(const char *limit) {
    struct outcome outcome = run("prlimit %s zones-script write first 10 nest deep 300 names n 10 "
                                 "write flood 200000 say done | cat",
                                 limit);
    cr_assert(strcmp(outcome.out, "done 1\n") == 0 && !outcome.err[0], "under %s: %s%s", limit,
              outcome.out, outcome.err);
    assert_equal(run("prlimit %s zones-script write flood 1000 exit 7", limit).status, 7);
}

static int64_t count_unstarted(void) {
    return sql_number("SELECT count(*) FROM processes WHERE state = 'incomplete'"
                      " AND cause GLOB '*could not start recording*'");
}

Test(overload, a_low_file_size_limit_shrinks_the_arena_or_does_without) {
    start_daemon();
    assert_unharmed("--fsize=0");
    assert_unharmed("--fsize=100000");
    assert_equal(count_unstarted(), 4);
    assert_unharmed("--fsize=1000000");
    assert_equal(count_of(ask("query --all"), "first"), 10);
}

Test(overload, a_low_descriptor_limit_leaves_the_program_unharmed) {
    skip_if_sanitized("needs descriptors of its own");
    start_daemon();
    for (int limit = 4; limit <= 6; limit++)
        assert_unharmed(text("--nofile=%d", limit));
    assert_equal(count_of(ask("query --all"), "first"), 20);
    assert_equal(count_unstarted(), 2);
    const char *out =
        run_ok("prlimit --nofile=32 zones-script usage before write work 100000 usage after");
    assert_equal(GROWTH(out, "descriptors", "before", "after"), 0);
    assert_equal(count_of(ask("query"), "work"), 100000);
    cr_assert(boolean(ask("query"), "exact"));
}

Test(overload, a_low_address_space_limit_leaves_the_program_unharmed) {
    skip_if_sanitized("reserves terabytes of addresses");
    start_daemon();
    int least_kib = 1024;
    while (
        run("PROFD_ENABLE=0 prlimit --as=%d zones-script nest deep 300 say done", least_kib << 10)
            .status != 0)
        cr_assert_lt(least_kib += 256, 1 << 16);
    /* From no room for an arena, through each mapping that can fail, to room for all. */
    for (int extra_kib = 256; extra_kib <= 8192; extra_kib += extra_kib < 3072 ? 256 : 1024)
        assert_unharmed(text("--as=%d", (least_kib + extra_kib) << 10));
    yajl_val answer = ask("query --all");
    cr_assert_gt(count_of(answer, "first"), 0);
    cr_assert_gt(integer(answer, "lost"), 0);
    assert_equal(sql_number("SELECT count(*) FROM processes WHERE state != 'exited'"),
                 count_unstarted());
}
