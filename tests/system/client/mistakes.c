#include "checks.h"

#include "proto/arena.h"
#include "proto/record.h"

#define SHAPE "SELECT name, depth, state, count(*) FROM zones GROUP BY name, depth, state"

SYSTEM_SUITE(mistakes);

static int64_t count_mistakes(enum record_mistake kind) {
    return sql_number(text("SELECT ifnull(sum(count), 0) FROM mistake WHERE kind = %d", kind));
}

static void assert_skipped_zones_are_abandoned(const char *scenario) {
    start_daemon();
    run_ok("zones-mistakes %s", scenario);
    assert_rows(SHAPE, "catcher,1,closed,100; later,1,closed,100; root,0,closed,1; "
                       "skipped,2,abandoned,100; skipped too,3,abandoned,100");
    assert_integer(row_named(ask_exact(), "skipped"), "abandoned", 100);
}

Test(mistakes, longjmp_abandons_zones_and_later_depths_are_right) {
    assert_skipped_zones_are_abandoned("longjmp");
}

Test(mistakes, an_early_return_abandons_zones_and_later_depths_are_right) {
    assert_skipped_zones_are_abandoned("early-return");
}

Test(mistakes, longjmp_over_an_instrumented_recursion_ends_the_right_call) {
    start_daemon();
    run_ok("PROFD_FUNCTIONS=all zones-functions longjmp");
    assert_rows(SHAPE, "jump,1,closed,1; later,3,closed,100; later,4,closed,100; main,0,closed,1; "
                       "recurse,2,closed,100; recurse,3,closed,100; recurse,4,closed,100; "
                       "recurse,5,abandoned,100; recurse,6,abandoned,100; "
                       "recurse,7,abandoned,100; recurse,8,abandoned,100");
}

static void assert_true_duration(yajl_val answer, const char *out, const char *name) {
    assert_equal(count_of(answer, name), 1);
    /* The daemon's first estimate of the counter's rate is good to a part in a thousand. */
    assert_between(integer(row_named(answer, name), "total_ns"),
                   reported(out, text("%s.least", name)) * 0.999,
                   reported(out, text("%s.most", name)) * 1.001);
}

static void assert_coroutine_is_timed(const char *scenario) {
    start_daemon();
    const char *out = run_ok("zones-mistakes %s", scenario);
    yajl_val answer = ask_exact();
    assert_true_duration(answer, out, "request");
    assert_contains(notes(answer), "'request' ended out of order or on another thread");
    assert_rows("SELECT name, depth, state FROM zones WHERE name != 'request' ORDER BY name",
                "first thread,0,closed; later,0,closed; second thread,0,closed");
}

Test(mistakes, a_coroutine_that_resumes_on_another_thread_keeps_its_duration) {
    assert_coroutine_is_timed("coroutine-inside-a-zone");
}

Test(mistakes, so_does_one_that_outlives_the_zone_it_began_in) {
    assert_coroutine_is_timed("coroutine-outliving-a-zone");
}

Test(mistakes, zones_that_another_thread_always_ends_do_not_pile_up) {
    start_daemon();
    const char *out = run_ok("zones-mistakes pipeline");
    yajl_val job = row_named(ask_exact(), "job");
    assert_integer(job, "count", reported(out, "jobs"));
    assert_integer(job, "abandoned", 0);
    assert_integer(job, "open", 0);
    cr_assert_lt(sql_number("SELECT max(depth) FROM zones"), 300);
    assert_rows("SELECT state FROM zones WHERE name = 'root'", "closed");
}

Test(mistakes, overlapping_ranges_each_keep_their_duration) {
    start_daemon();
    const char *out = run_ok("zones-mistakes overlap");
    yajl_val answer = ask_exact();
    assert_true_duration(answer, out, "first");
    assert_true_duration(answer, out, "second");
    assert_rows("SELECT depth FROM zones WHERE name = 'later'", "0");
}

Test(mistakes, a_surplus_pop_is_negative_and_counted_and_ends_nothing) {
    run_ok("zones-mistakes surplus-pop");
    start_daemon();
    run_ok("zones-mistakes surplus-pop");
    assert_rows(SHAPE, "later,1,closed,1; pushed,1,closed,1; root,0,closed,1");
    assert_equal(count_mistakes(RECORD_SURPLUS_END), 3);
}

Test(mistakes, a_second_end_is_counted_and_ends_nothing) {
    start_daemon();
    run_ok("zones-mistakes double-end");
    assert_rows(SHAPE, "later,1,closed,1; root,0,closed,1; twice,1,closed,1");
    assert_equal(count_mistakes(RECORD_SURPLUS_END), 1);
}

Test(mistakes, zones_that_are_never_ended_do_not_stop_the_recording) {
    enum { MOST_OPEN = ARENA_MAX_DEPTH - 1 };
    start_daemon();
    run_ok("zones-script leak forgotten %d write later 10", 2 * MOST_OPEN + 5);
    assert_rows("SELECT name, state, count(*), max(depth) FROM zones GROUP BY name, state",
                text("forgotten,abandoned,%d,%d; forgotten,open,5,4; later,closed,10,5",
                     2 * MOST_OPEN, MOST_OPEN - 1));
    assert_equal(count_mistakes(RECORD_TOO_DEEP), 2);
}
