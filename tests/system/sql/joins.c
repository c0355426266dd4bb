#include "harness.h"

SYSTEM_SUITE(joins);

Test(joins, an_outer_join_gives_each_zone_once_whether_or_not_it_matched) {
    run_ok("profctl record --repeat 2 -o run.profd -- ten-rounds");
    yajl_val zones = row_at(
        ask("sql --db run.profd 'SELECT count(*) AS n, sum(run = 2) AS second FROM zones'"), 0);
    const char *const others[][2] = {{"runs", "n"}, {"(SELECT 2 AS run)", "second"}};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        yajl_val joined = row_at(ask("sql --db run.profd 'SELECT count(*) AS n, count(r.run) AS"
                                     " matched FROM %s r RIGHT JOIN zones z ON z.run = r.run'",
                                     others[i][0]),
                                 0);
        assert_integer(joined, "n", integer(zones, "n"));
        assert_integer(joined, "matched", integer(zones, others[i][1]));
    }
}
