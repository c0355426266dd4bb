/* Exports of self time by call path, judged by the tools that they are for. */
#include "readers.h"

SYSTEM_SUITE(call_paths);

static yajl_val record_and_rank(void) {
    run_ok("profctl record -o run.profd -- sh -c \"ten-rounds; odd-names 'semi;colon'\"");
    return ask("query --db run.profd");
}

Test(call_paths, flamegraph_pl_shows_each_zones_total) {
    const char *script = flamegraph_pl();
    yajl_val ranking = record_and_rank();
    const char *titles = run_ok(
        "profctl export --db run.profd --format folded | perl %s --minwidth 0 --countname ns |"
        " grep -o '<title>[^<]*' | sed -E ':again; s/([0-9]),([0-9])/\\1\\2/; t again'",
        script);
    const char *names[][2] = {
        {"day", "day"}, {"round", "round"}, {"shop 1", "shop_1"}, {"semi;colon", "semi,colon"}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_contains(titles, text(">%s (%ld ns", names[i][1],
                                     integer(row_named(ranking, names[i][0]), "total_ns")));
}

Test(call_paths, go_tool_pprof_shows_each_zones_self_time_total_and_count) {
    const char *top = pprof_top();
    yajl_val ranking = record_and_rank();
    run_ok("profctl export --db run.profd --format pprof -o profile");
    const char *times = run_ok("%s -unit=ns profile | awk '{ print $1, $4, $6 }'", top);
    const char *counts =
        run_ok("%s -sample_index=calls profile | awk '{ print \"\", $1, $6 }'", top);
    const char *names[] = {"day", "round", "descend", "operator[]"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        yajl_val row = row_named(ranking, names[i]);
        assert_contains(times, text("\n%ldns %ldns %s", integer(row, "self_ns"),
                                    integer(row, "total_ns"), names[i]));
        assert_contains(counts, text(" %ld %s", integer(row, "count"), names[i]));
    }
}

Test(call_paths, speedscope_has_a_profile_for_each_thread_whose_weights_add_up) {
    yajl_val ranking = record_and_rank();
    run_ok("profctl export --db run.profd --format speedscope -o profile.json");
    cr_assert_str_eq(
        run_ok("jq -r '[.profiles[].name | split(\" \")[0]] | sort | join(\" \")' profile.json"),
        "child odd-names ten-rounds worker-1 worker-2");
    for (size_t i = 0; i < row_count(ranking); i++)
        cr_assert_str_eq(run_ok("jq --arg name '%s' '.shared.frames as $frames | [.profiles[] | "
                                "[.samples, .weights] |"
                                " transpose[] | select($frames[.[0][-1]].name == $name) | .[1]] | "
                                "add' profile.json",
                                string(row_at(ranking, i), "name")),
                         text("%ld", integer(row_at(ranking, i), "self_ns")));
}

Test(call_paths, speedscope_shows_each_zones_total_and_self_time) {
    const char *read = speedscope();
    run_ok("profctl record -o run.profd -- equal-times && profctl export --db run.profd --format "
           "speedscope -o profile.json");
    const char *rows = run_ok("%s profile.json | sed 's/ ([^)]*)//g'", read);
    const char *wanted[] = {"|303.00ns|0.00ns|parent|", "|202.00ns|202.00ns|last|",
                            "|101.00ns|101.00ns|first|", "|1.00ns|1.00ns|next|"};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        assert_contains(rows, wanted[i]);
}
