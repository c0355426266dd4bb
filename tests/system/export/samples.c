/* Samples in the exports: each reader counts as many in a function as the store does. */
#include "../sampling/common.h"
#include "serving.h"

SAMPLING_SUITE(exported_samples);

/* Returns how many samples were in solve(), and not in the loader's resolve_map(). */
static int64_t record_zoned(void) {
    run_ok(RECORD "-- zoned frame");
    int64_t samples =
        strtol(sql_cell("--db run.profd", "SELECT count(*) FROM samples WHERE instr(char(10) ||"
                                          " stack, char(10) || 'solve (')"),
               NULL, 10);
    cr_assert_gt(samples, 0);
    return samples;
}

Test(exported_samples, perfetto_has_them_on_the_thread_of_its_zones_with_their_callers) {
    const char *read = processor();
    int64_t samples = record_zoned();
    run_ok("profctl export --db run.profd --format perfetto -o trace");
    cr_assert_str_eq(
        run_ok(
            "%s trace " CLEAN_STATS " \"WITH RECURSIVE inside(id) AS (SELECT c.id FROM"
            " stack_profile_callsite c JOIN stack_profile_frame f ON f.id = frame_id"
            " WHERE f.name = 'solve' AND depth > 0 UNION SELECT c.id FROM stack_profile_callsite c"
            " JOIN inside ON inside.id = parent_id) SELECT count(*), min(EXISTS (SELECT 1 FROM"
            " slice s JOIN thread_track t ON t.id = track_id WHERE s.name = 'physics' AND"
            " t.utid = p.utid AND p.ts BETWEEN s.ts AND s.ts + dur))"
            " FROM perf_sample p WHERE callsite_id IN inside\"",
            read),
        text("%ld,1", samples));
}

Test(exported_samples, tracy_has_them_on_the_thread_of_its_zones_with_their_callers) {
    int64_t samples = record_zoned();
    for (int protocol = 76; protocol <= 82; protocol += 6) {
        view_in_tracy(protocol, "");
        cr_assert_str_eq(seen("sample", "2,3 | grep -c '^game\t.*main;.*;solve'"),
                         text("%ld", samples));
        cr_assert_str_eq(seen("thread", "2"), "game");
    }
}

/* Returns how often and for how long the store has threads on a CPU, and how often they blocked. */
static const char *record_switches(void) {
    run_ok(RECORD "-- burner family family");
    return sql_cell(
        "--db run.profd",
        "SELECT count(*) || ',' || sum(until - time_ns) || ',' || sum(next = 'blocked')"
        " FROM (SELECT state, time_ns, lead(time_ns) OVER thread until, lead(state) OVER"
        " thread next FROM context_switches WINDOW thread AS (PARTITION BY pid, tid"
        " ORDER BY time_ns)) WHERE state = 'running'");
}

Test(exported_samples, perfetto_has_the_context_switches) {
    const char *read = processor(), *stored = record_switches();
    run_ok("profctl export --db run.profd --format perfetto -o trace");
    cr_assert_str_eq(run_ok("%s trace " CLEAN_STATS " \"SELECT count(*), sum(dur), sum(end_state ="
                            " 'S') FROM sched JOIN thread USING (utid) JOIN process USING (upid)"
                            " WHERE process.name = 'burner'\"",
                            read),
                     stored);
}

Test(exported_samples, tracy_has_the_context_switches) {
    const char *stored = record_switches();
    const int protocols[] = {69, 74, 76, 82};
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        view_in_tracy(protocols[i], "");
        cr_assert_str_eq(run_ok("awk -F '\t' '$1 == \"run\" && $3 == \"burner\" { n++; ns += $5;"
                                " blocked += $6 == 104 } END { printf \"%%d,%%.0f,%%d\", n, ns,"
                                " blocked }' seen"),
                         stored);
    }
    assert_contains(seen("run", "2"), "/helper");
}

Test(exported_samples, a_range_with_no_switch_in_it_has_the_thread_that_was_running) {
    run_ok(RECORD "-- burner calls");
    int64_t time = strtol(sql_cell("--db run.profd", "SELECT time_ns FROM samples WHERE name ="
                                                     " 'heavy' LIMIT 1"),
                          NULL, 10);
    view_in_tracy(82, text("--since %ldns --until %ldns", time - 10, time + 10));
    cr_assert_str_eq(seen("run", "3,5"), "burner,20");
}

Test(exported_samples, sums_have_them_on_request_where_there_are_zones) {
    const char *top = pprof_top();
    int64_t samples = record_zoned();
    assert_contains(run("profctl export --db run.profd --format folded").err, "--samples exports");
    run_ok("profctl export --db run.profd --format pprof --samples -o profile");
    assert_contains(run_ok("%s -sample_index=samples profile | awk '{ print \"\", $4, $6 }'", top),
                    text(" %ld solve", samples));
}

Test(exported_samples, sums_have_them_unasked_where_there_are_no_zones) {
    const char *script = flamegraph_pl(), *read = speedscope();
    run_ok(RECORD "-- burner calls");
    const char *total = sql_cell("--db run.profd", "SELECT sum(cpu_ns) FROM samples");
    assert_contains(
        run_ok("profctl export --db run.profd --format folded | perl %s --countname ns |"
               " grep -o '<title>all[^<]*' | tr -d ,",
               script),
        text("all (%s ns", total));
    run_ok("profctl export --db run.profd --format speedscope -o profile.json");
    cr_assert_str_eq(run_ok("jq '[.profiles[].weights[]] | add' profile.json"), total);
    assert_contains(run_ok("%s profile.json", read), "|main|");
}

Test(exported_samples, a_report_has_a_flame_graph_of_the_zones_and_one_of_the_samples) {
    need_chromium();
    record_zoned();
    run_ok("/usr/bin/python3 -B $SOURCE/tests/system/report/visit.py samples");
}

Test(exported_samples, a_flame_graph_takes_a_sampled_run_as_its_base) {
    run_ok(RECORD "-- burner calls && mv run.profd base.profd");
    run_ok(RECORD "-- burner calls");
    const char *picture = run_ok("profctl export --db run.profd --base base.profd --format svg");
    assert_contains(picture, "than in base.profd");
    assert_contains(picture, ">main");
}
