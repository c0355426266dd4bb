/* Without the counter, events take a path of their own. */
#include "checks.h"

SYSTEM_SUITE(clocks);

Test(clocks, both_record_the_same_events) {
    const char *const clocks[] = {"auto", "monotonic"}, *rows[2];
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
        run_ok("PROFD_CLOCK=%1$s PROFD_OFF=off profctl record -o %1$s -- zones-script repeat 50 [ "
               "begin outer write inner 100 names named 3 begin off write kept 2 end end ]",
               clocks[i]);
        run_ok("PROFD_CLOCK=%1$s PROFD_FUNCTIONS=all profctl record -o %1$s -- zones-ordinary",
               clocks[i]);
        rows[i] = run_ok("profctl sql --db %s --all --format csv \"SELECT name, parent, depth, "
                         "state, count(*) FROM zones GROUP BY 1, 2, 3, 4 UNION ALL SELECT name, "
                         "min(value), max(value), 0, count(*) FROM plots WHERE name = 'level'\"",
                         clocks[i]);
    }
    cr_assert_str_eq(rows[0], rows[1]);
    assert_contains(rows[1], "kept,outer,1,closed,100\n");
    assert_contains(rows[1], "leaf,pushed,2,closed,3000\n");
    assert_contains(rows[1], "level,0,0,0,3000");
}
