#include "checks.h"

#include <errno.h>

SYSTEM_SUITE(limits);

Test(limits, memory_and_mappings_level_off_over_100000_threads_eight_at_a_time) {
    start_daemon();
    const char *out = run_ok("zones-script repeat 6250 [ threads 8 [ write work 1 ] ] usage half "
                             "repeat 6250 [ threads 8 [ write work 1 ] ] usage end");
    assert_equal(count_of(ask_exact(), "work"), 100000);
    assert_equal(sql_number("SELECT count(*) FROM threads"), 100000);
    if (harness_is_sanitized())
        return;
    /* A block for each thread would be 800 MB. The rings follow the daemon's longest delay. */
    cr_assert_lt(GROWTH(out, "rss", "half", "end"), 8192);
    cr_assert_lt(GROWTH(out, "rss", "half", "end") - GROWTH(out, "arena", "half", "end"), 512);
    cr_assert_lt(GROWTH(out, "mappings", "half", "end"), 48);
}

Test(limits, a_thousand_live_threads_fit_the_default_budget_and_the_next_reuse_their_rings) {
    start_daemon();
    const char *out = run_ok("zones-script threads 1000 [ write work 100 meet ] usage first "
                             "threads 1000 [ write work 100 meet ] usage second");
    assert_equal(count_of(ask_exact(), "work"), 200000);
    assert_equal(sql_number("SELECT count(*) FROM threads"), 2000);
    cr_assert_lt(reported(out, "first.arena"), 20 << 10);
    cr_assert_lt(GROWTH(out, "arena", "first", "second"), 1024);
}

Test(limits, threads_past_the_budgets_rings_have_their_zones_counted) {
    start_daemon();
    run_ok("PROFD_MEMORY=256K zones-script threads 20 [ write work 10 meet ]");
    yajl_val answer = ask("query");
    assert_equal(count_of(answer, "work"), 120);
    assert_integer(answer, "lost", 80);
}

Test(limits, threads_with_one_id_stay_distinct_and_keep_their_names) {
    const char *unshare = in_pid_namespace();
    if (run("%s sh -c 'echo 99 >/proc/sys/kernel/ns_last_pid'", unshare).status != 0)
        cr_skip_test("thread ids cannot be chosen here");
    start_daemon();
    run_ok("%s zones-script thread-with-id 100 [ setname old write work 1 ] "
           "thread-with-id 100 [ setname new write work 2 ]",
           unshare);
    assert_rows("SELECT tid, thread, count(*) FROM zones GROUP BY thread_key ORDER BY thread_key",
                "100,old,1; 100,new,2");
}

Test(limits, pthread_setname_np_names_a_thread_before_or_after_its_zones) {
    start_daemon();
    run_ok(
        "zones-script threads 1 [ setname early write a 1 ] threads 1 [ write b 1 setname late ] "
        "spawn [ write c 1 setname running touch named await never ] write d 1 await named");
    assert_rows("SELECT name, thread FROM zones ORDER BY name",
                "a,early; b,late; c,running; d,zones-script");
}

Test(limits, a_million_run_time_names_are_all_kept_in_flat_memory) {
    start_daemon();
    const char *out = run_ok("PROFD_MEMORY=1M profctl record -- zones-script "
                             "names first 200000 usage early names second 800000 usage late");
    cr_assert_lt(GROWTH(out, "rss", "early", "late"), 1536);
    assert_rows("SELECT count(DISTINCT name), sum(name = 'second-799999') FROM sites "
                "WHERE name GLOB '*-[0-9]*'",
                "1000000,1");
    assert_rows("SELECT zones, lost, state FROM processes", "1000000,0,exited");
}

Test(limits, a_ring_starts_small_and_grows_no_further_than_profd_memory) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    const char *out = run_ok("PROFD_MEMORY=4M zones-script write work 1 usage small "
                             "threads 8 [ write work 200000 meet ] usage full");
    kill(daemon, SIGCONT);
    cr_assert_lt(reported(out, "small.arena"), 256);
    assert_between(reported(out, "full.arena"), 3072, 4096 + 128);
    yajl_val answer = ask("query");
    assert_equal(count_of(answer, "work") + integer(answer, "lost"), 1600001);
}

Test(limits, a_thread_asleep_after_a_burst_hoards_no_ring) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    pid_t program = start("PROFD_MEMORY=1M zones-script spawn [ write burst 100000 touch full "
                          "await never ] await go write next 40000");
    wait_for_file("full");
    kill(daemon, SIGCONT);
    wait_for_zone("burst");
    freeze(daemon);
    run_ok("touch go");
    assert_equal(finish(program, 0), 0);
    kill(daemon, SIGCONT);
    assert_equal(count_of(ask("query"), "next"), 40000);
}

#define REAL_TIME_WORK "without-calls [ write work 2000000 leak open 500 names name 100 ]"
enum { REAL_TIME_ZONES = 2000600 };

static void assert_makes_no_call(const char *start_of_command) {
    start_daemon();
    run_ok("%s " REAL_TIME_WORK, start_of_command);
    assert_rows("SELECT zones + lost, zones > 60000 FROM processes",
                text("%d,1", REAL_TIME_ZONES + 1));
}

Test(limits, a_ring_that_is_not_reserved_makes_system_calls) {
    start_daemon();
    assert_equal(run("ulimit -c 0; zones-script write first 1 " REAL_TIME_WORK).status,
                 128 + SIGSYS);
}

Test(limits, a_reserved_ring_makes_no_system_call_and_never_waits) {
    assert_makes_no_call("PROFD_ON_FULL=wait zones-script reserve 1024 write first 1");
}

Test(limits, profd_reserve_does_the_same_for_an_unedited_program) {
    assert_makes_no_call("PROFD_RESERVE=1M,all zones-script write first 1");
}

Test(limits, profd_reserve_picks_out_real_time_threads) {
    if (run("chrt -f 1 true").status != 0)
        cr_skip_test("this user cannot run real-time threads");
    cr_assert_eq(run("PROFD_RESERVE=1M chrt -f 1 zones-script write no-daemon 1").status, 0);
    assert_makes_no_call("PROFD_RESERVE=1M chrt -f 1 zones-script write first 1");
    cr_assert_lt(
        reported(run_ok("PROFD_RESERVE=1M zones-script write a 1 usage usual"), "usual.arena"),
        256);
}

Test(limits, a_reservation_is_resident_at_once_and_holds_what_it_promised) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    const char *out = run_ok("PROFD_MEMORY=4M zones-script reserve 2048 usage reserved "
                             "threads 1 [ write greedy 500000 ] write work 131072");
    kill(daemon, SIGCONT);
    assert_equal(reported(out, "reserve"), 0);
    cr_assert_geq(reported(out, "reserved.arena"), 2048);
    assert_equal(count_of(ask("query"), "work"), 2048 * 1024 / 16);
}

Test(limits, a_reservation_says_why_it_failed_and_then_holds_nothing) {
    assert_equal(reported(run_ok("zones-script reserve 64"), "reserve"), -ENOTCONN);
    pid_t daemon = start_daemon();
    freeze(daemon);
    const char *out = run_ok("PROFD_MEMORY=2M zones-script "
                             "spawn [ reserve 1024 touch first await never ] await first "
                             "spawn [ reserve 1024 touch second await never ] await second "
                             "write work 30000");
    kill(daemon, SIGCONT);
    cr_assert_str_eq(out, text("reserve 0\nreserve %d", -ENOMEM));
    assert_equal(count_of(ask_exact(), "work"), 30000);
}

Test(limits, an_ended_threads_reservation_is_free_for_another) {
    start_daemon();
    cr_assert_str_eq(run_ok("PROFD_MEMORY=2M zones-script write main 1 "
                            "threads 1 [ reserve 1500 ] reserve 1500"),
                     "reserve 0\nreserve 0");
}

Test(limits, a_reserved_ring_that_fills_finds_a_restarted_daemon) {
    pid_t daemon = start_daemon();
    start("zones-script reserve 16 write first 1 await restarted tick waiting never >out");
    wait_for_zone("first");
    finish(daemon, SIGKILL);
    start_daemon();
    run_ok("touch restarted");
    wait_for_zone("waiting");
}

Test(limits, the_fallback_clock_is_named_and_measures_truly) {
    start_daemon();
    const char *out = run_ok("PROFD_CLOCK=monotonic zones-mistakes overlap");
    cr_assert_str_eq(string(row_at(ask("processes"), 0), "clock"), "clock_gettime");
    assert_between(integer(row_named(ask_exact(), "first"), "total_ns"),
                   reported(out, "first.least"), reported(out, "first.most"));
}

Test(limits, a_clock_that_steps_backwards_is_counted_and_gives_no_negative_duration) {
    start_daemon();
    const char *out = run_ok("PROFD_CLOCK=monotonic zones-backwards");
    assert_integer(row_at(ask("processes"), 0), "clock_steps", reported(out, "steps"));
    assert_contains(notes(ask("query")), "jumped 5 times");
    cr_assert_not(boolean(ask("query"), "exact"));
    assert_rows("SELECT count(*), min(duration_ns) >= 0, min(self_ns) >= 0, "
                "max(duration_ns) < 120e9 FROM zones",
                "101,1,1,1");
}
