#include "queries.h"

SYSTEM_SUITE(zone_details);

Test(zone_details, colour_category_text_and_value_reach_the_zone_that_they_name) {
    record("-- zone-details notes");
    assert_rows("SELECT name, nullif(category, ''), printf('%x', color), text, value FROM zones "
                "ORDER BY depth",
                "plain,null,0,null,null outer,render,112233,from inside,0 "
                "inner,disk,abcdef,first\nsecond,-9223372036854775808");
    assert_clean();
}

Test(zone_details, a_call_stack_starts_at_the_zones_function_and_stops_at_its_depth) {
    record("-- zone-details stacks");
    g_auto(GStrv) shallow =
        g_strsplit(rows("SELECT stack FROM zones WHERE name = 'shallow'"), "\n", 0);
    cr_assert_eq(g_strv_length(shallow), 2);
    cr_assert(g_str_has_prefix(shallow[0], "callee"), "%s", shallow[0]);
    cr_assert(g_str_has_prefix(shallow[1], "caller"), "%s", shallow[1]);
    assert_contains(shallow[1],
                    text("zone_details.c:%s)",
                         run_ok("grep -n ' callee(depth);' "
                                "$SOURCE/tests/programs/api/zone_details.c | cut -d: -f1")));
    assert_contains(rows("SELECT stack FROM zones WHERE name = 'deep'"), "\nmain");
}

Test(zone_details, the_callers_times_are_the_zones_times) {
    record("-- zone-details given-times");
    assert_rows("SELECT name, depth, duration_ns, self_ns, start_ns - min(start_ns) OVER () FROM "
                "zones ORDER BY depth",
                "outer,0,10000000,7000000,0 inner,1,3000000,3000000,2000000");
    assert_clean();
}

Test(zone_details, pushes_nest_and_a_surplus_pop_is_counted_and_harms_nothing) {
    record("-- zone-details pushes");
    assert_rows("SELECT name, depth, state FROM zones ORDER BY start_ns",
                "first,0,closed second,1,closed third,1,closed after,0,closed");
    assert_rows("SELECT sum(count) FROM mistake", "1");
}

Test(zone_details, pushes_return_their_levels_with_no_daemon_too) {
    run_ok("zone-details pushes && PROFD_ENABLE=0 zone-details pushes");
}

static void assert_totals(yajl_val row, int64_t count, int64_t total_ns, int64_t self_ns) {
    assert_integer(row, "count", count);
    assert_integer(row, "total_ns", total_ns);
    assert_integer(row, "self_ns", self_ns);
}

Test(zone_details, a_minimum_duration_keeps_long_zones_singly_and_totals_for_all) {
    record("--min-duration 1ms -- zone-details long-and-short");
    assert_rows("SELECT name, depth, duration_ns, self_ns, count(*) FROM zones GROUP BY 1, 2, 3, 4",
                "long,1,3000000,2000000,3 round,0,10000000,5000000,3");
    yajl_val answer = ask("query --db run.profd");
    assert_integer(answer, "lost", 0);
    assert_totals(row_named(answer, "short"), 900, 9000000, 9000000);
    assert_totals(row_named(answer, "long"), 3, 9000000, 6000000);
    assert_totals(row_named(answer, "round"), 3, 30000000, 15000000);
}
