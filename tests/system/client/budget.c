#include "checks.h"

SYSTEM_SUITE(budget);

#define UNTRACED "SELECT name, cause, end_ns IS NULL FROM untraced ORDER BY name"

Test(budget, drops_what_is_hot_and_short_in_each_phase_and_keeps_the_rest_whole) {
    start_daemon();
    const char *const clocks[] = {"auto", "monotonic"};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++)
        run_ok("PROFD_CLOCK=%s profctl record -- zones-budget phases", clocks[i]);
    assert_rows(UNTRACED, "early,budget,1; early,budget,1; late,budget,1; late,budget,1");
    assert_rows("SELECT name, sum(count) FROM zone_totals GROUP BY name",
                "early,; interpret,2002; late,; main,2; phases,2; rare,40; slow,100");
    /* Of 8 million calls. */
    cr_assert_lt(sql_number("SELECT count(*) FROM zones"), 2000000);
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
}

Test(budget, all_drops_nothing) {
    start_daemon();
    run_ok("profctl record --functions=all -- zones-budget phases");
    assert_rows(UNTRACED, "");
    assert_equal(count_of(ask_exact(), "late"), 2000000);
    assert_contains(run("profctl record --functions=some -- true").err, "=all");
    assert_contains(run("PROFD_FUNCTIONS=some profctl record -- true").err, "PROFD_FUNCTIONS");
}

Test(budget, zones_that_are_open_when_their_function_is_dropped_end_where_they_should) {
    start_daemon();
    run_ok("profctl record -- zones-budget recursion");
    assert_rows(UNTRACED, "descend,budget,1");
    assert_rows("SELECT name, parent, depth FROM zones WHERE name IN ('marker', 'between')"
                " ORDER BY start_ns",
                "between,descend,2; marker,between,3; marker,descend,2; marker,waiter,1; "
                "between,recursion,2; marker,between,3");
    assert_rows("SELECT DISTINCT state FROM zones", "closed");
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
}

Test(budget, a_tracer_learns_of_a_drop_and_what_it_picked_stays) {
    start_daemon();
    const char *out = run_ok("profctl record -- zones-budget tracer");
    assert_equal(reported(out, "picked"), 500000);
    cr_assert_lt(reported(out, "by_address"), 2000000);
    cr_assert_lt(reported(out, "by_site"), 2000000);
    assert_rows(UNTRACED, "early,budget,1; scripted,budget,1");
    assert_rows("SELECT name, count(*) FROM zones WHERE name != 'main' GROUP BY name",
                text("early,%ld; rare,500007; scripted,%ld", reported(out, "by_address"),
                     reported(out, "by_site")));
}

Test(budget, a_drop_is_in_a_copy_and_in_each_range_after_it) {
    run_ok("profctl record -o run.profd -- zones-budget phases &&"
           " profctl export --db run.profd --format profd -o copy.profd");
    const char *slow = run_ok("profctl sql --db run.profd --format csv \"SELECT max(start_ns) FROM"
                              " zones WHERE name = 'slow'\" | tail -1");
    run_ok("profctl export --db run.profd --until %sns --format profd -o part.profd", slow);
    const char *names = "'SELECT group_concat(name) FROM (SELECT name FROM zone_totals"
                        " WHERE count IS NULL ORDER BY name)'";
    cr_assert_str_eq(run_ok("sqlite3 copy.profd %s", names), "early,late");
    cr_assert_str_eq(run_ok("sqlite3 part.profd %s", names), "early");
    const char *dropped = run_ok("sqlite3 run.profd \"SELECT start_ns - 1 FROM untraced"
                                 " WHERE name = 'late'\"");
    cr_assert_str_eq(
        run_ok("profctl sql --db run.profd --until %sns --format csv %s | tail -1", dropped, names),
        "early");
}
