/* Programs that lock their memory, and threads that must take no page fault. */
#include "checks.h"

SYSTEM_SUITE(locked);

/* Returns a command prefix: the usual limit, which then binds root too. */
static const char *under_usual_limit(void) {
    skip_if_sanitized("ignores mlockall");
    const char *prefix =
        text("prlimit --memlock=8388608 %s",
             geteuid() ? "" : "setpriv --bounding-set -ipc_lock --inh-caps -ipc_lock");
    if (run("%s true", prefix).status != 0)
        cr_skip_test("RLIMIT_MEMLOCK cannot be set to 8 MiB here");
    return prefix;
}

Test(locked, after_mlockall_no_event_takes_any_of_the_programs_limit) {
    const char *limited = under_usual_limit();
    pid_t daemon = start_daemon();
    freeze(daemon);
    const char *out = run_ok("%s zones-script mlockall usage alone everything 100 names name 9000 "
                             "write work 1000000 usage joined",
                             limited);
    kill(daemon, SIGCONT);
    assert_equal(GROWTH(out, "locked", "alone", "joined"), 0);
    assert_equal(count_of(ask("query --top 0"), "work"), 1000000);
}

Test(locked, a_program_that_has_used_nearly_all_of_its_limit_is_recorded) {
    const char *limited = under_usual_limit();
    start_daemon();
    run_ok("%s zones-script mlockall lock-all-but 64 everything 100 spans 20000", limited);
    assert_rows("SELECT name, count(*) FROM spans WHERE name IN ('left open', 'span') GROUP BY 1",
                "left open,20000; span,100");
    assert_rows("SELECT lost FROM processes", "0");
}

Test(locked, a_later_mlockall_finds_little_to_lock) {
    const char *limited = under_usual_limit();
    const char *script = "zones-script write work 1 mlockall usage zone";
    const char *more = "zones-script everything 1 mlockall usage zone";
    int64_t alone = reported(run_ok("%s %s", limited, script), "zone.locked");
    start_daemon();
    assert_between(reported(run_ok("%s %s", limited, script), "zone.locked") - alone, 1, 448);
    assert_between(reported(run_ok("%s %s", limited, more), "zone.locked") - alone, 1, 1536);
    assert_equal(reported(run_ok("%s zones-script reserve 1024 mlockall", limited), "reserve"), 0);
}

Test(locked, a_reservation_locks_its_ring_and_little_else) {
    const char *limited = under_usual_limit();
    start_daemon();
    const char *out =
        run_ok("%s zones-script mlockall usage alone reserve 64 usage reserved", limited);
    assert_equal(reported(out, "reserve"), 0);
    assert_between(GROWTH(out, "locked", "alone", "reserved"), 64, 320);
}

Test(locked, one_larger_than_the_limit_works_and_leaves_half_of_the_rest) {
    const char *limited = under_usual_limit();
    start_daemon();
    const char *out =
        run_ok("%s zones-script mlockall usage alone reserve 16384 usage reserved", limited);
    assert_equal(reported(out, "reserve"), 0);
    int64_t half = (8192 - reported(out, "alone.locked")) / 2;
    assert_between(GROWTH(out, "locked", "alone", "reserved"), 1024, half);
}

/* mlockall() keeps the program's own pages out of the count. */
Test(locked, a_reserved_thread_takes_no_page_fault_on_any_kind_of_event) {
    const char *limited = under_usual_limit();
    start_daemon();
    const char *out = run_ok(
        "%s zones-script mlockall reserve 2048 count-faults [ everything 4000 leak deep 1000 ]",
        limited);
    assert_equal(reported(out, "faults"), 0);
    assert_equal(count_of(ask("query --top 0"), "everything"), 4000);
}

Test(locked, nor_on_any_number_of_open_spans_if_its_ring_is_large) {
    const char *limited = under_usual_limit();
    start_daemon();
    const char *out =
        run_ok("%s zones-script mlockall reserve 4096 count-faults [ spans 100000 ]", limited);
    assert_equal(reported(out, "faults"), 0);
    assert_equal(sql_number("SELECT count(*) FROM spans"), 100000);
}

/* A module's first call stack sends its file to the daemon. */
Test(locked, nor_does_it_make_a_system_call) {
    start_daemon();
    run_ok("zones-script reserve 1024 everything 1 without-calls [ everything 20000 spans 3000 ]");
}
