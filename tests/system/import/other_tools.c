/* Traces that other tools wrote, judged by Perfetto's trace processor. */
#include "../export/readers.h"
#include "common.h"

SYSTEM_SUITE(other_tools);

#define REAL "$SOURCE/../shared/real-traces/"

static void need_real_traces(void) {
    if (run("test -d " REAL).status != 0)
        cr_skip_test("../shared/real-traces is absent");
}

/* The processor takes seconds to start, so it reads all files as one, each with its run's number
 * before its names and ids. It counts instants as slices, and keeps clang's totals. */
#define AS_ONE_TRACE                                                                               \
    "jq -sc '[to_entries[] | \"\\(.key + 1):\" as $run | .value | (.traceEvents? // .)[]"          \
    " | select((.ph | test(\"[XBEbe]\")) and (.args[\"avg ms\"] | not))"                           \
    " | .pid = $run + (.pid | tostring) | (.name, .id | select(.)) |= $run + tostring]'"

static void check_totals(const char *files) {
    const char *read = processor();
    run_ok("for file in %1$s; do profctl import $file -o run.profd || exit; done;"
           " zcat -f %1$s | %2$s >all.json",
           files, AS_ONE_TRACE);
    g_auto(GStrv) theirs = g_strsplit(run_ok("%s all.json 'SELECT hex(name), count(*), "
                                             "sum(max(dur, 0)) FROM slice GROUP BY 1 ORDER BY 1'",
                                             read),
                                      "\n", -1);
    g_auto(GStrv) ours = g_strsplit(
        rows_of("SELECT hex(run || ':' || name), count(*), sum(iif(state = 'closed', duration_ns, "
                "0)) FROM"
                " (SELECT run, name, state, duration_ns FROM zones UNION ALL"
                " SELECT run, name, state, duration_ns FROM spans) GROUP BY 1 ORDER BY 1"),
        "\n", -1);
    cr_assert_eq(g_strv_length(ours), g_strv_length(theirs));
    cr_assert_gt(g_strv_length(ours), 20);
    for (guint i = 0; ours[i]; i++) {
        g_auto(GStrv) our = g_strsplit(ours[i], ",", 3);
        g_auto(GStrv) their = g_strsplit(theirs[i], ",", 3);
        /* It reads a time as a double and truncates that, so it can be 1 ns off for each slice. */
        cr_assert(g_str_equal(our[0], their[0]) && g_str_equal(our[1], their[1]) &&
                      llabs(atoll(our[2]) - atoll(their[2])) <= atoll(our[1]),
                  "%s, not %s", ours[i], theirs[i]);
    }
}

Test(other_tools, fresh_traces_of_clang_cmake_node_and_uftrace_have_the_processors_totals) {
    processor();
    if (run("command -v uftrace").status != 0)
        cr_skip_test("uftrace is missing; ./dev oracles installs it");
    run_ok(
        "printf '#include <stdio.h>\\nint fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); "
        "}\\n"
        "int main(void) { return fib(8) != 21; }\\n' >fib.c &&"
        " clang -c -ftime-trace -ftime-trace-granularity=50 fib.c &&"
        " cc -pg fib.c -o fib && uftrace record --no-event ./fib && uftrace dump --chrome "
        ">uftrace.json &&"
        " printf 'cmake_minimum_required(VERSION 3.18)\\nproject(p NONE)\\n' >CMakeLists.txt &&"
        " cmake -B build --profiling-format=google-trace --profiling-output=cmake.json &&"
        " node --trace-event-categories node.async_hooks,node.fs.sync,node.console -e"
        " 'console.time(1); fs.readFileSync(\"fib.c\"); setTimeout(() => console.timeEnd(1), 1)'");
    check_totals("fib.json cmake.json node_trace.1.log uftrace.json");
    assert_integer(row_named(ask("query --db run.profd"), "fib"), "count", 67);
    assert_rows("SELECT count(*) FROM sites WHERE name LIKE 'Total %'", "0");
    assert_rows("SELECT count(*) FROM runs WHERE zones > 2", "4");
}

Test(other_tools, real_traces_have_the_processors_totals) {
    need_real_traces();
    check_totals(REAL "clang19-time-trace.json " REAL "pytorch-rocm.json.gz " REAL
                      "node-trace.log " REAL "speedscope-extra-ends.json " REAL
                      "speedscope-out-of-order.json");
}

Test(other_tools, what_is_peculiar_in_each_real_trace_is_counted) {
    need_real_traces();
    yajl_val summary = ask("import " REAL "* -o run.profd");
    yajl_val clang = row_at(summary, 0), cuik = row_at(summary, 1), node = row_at(summary, 2),
             pytorch = row_at(summary, 3), spall = row_at(summary, 4);
    assert_integer(clang, "zones", 531 - 148);
    assert_integer(clang, "spans", 107);
    assert_integer(clang, "clang_totals", 148);
    assert_integer(cuik, "zones", 5692 - 3);
    assert_contains(string(cuik, "trouble"), "broken at byte 870740, line 5691");
    assert_integer(node, "never_ended", 36);
    assert_integer(pytorch, "zones", 113);
    assert_rows("SELECT max(length(name)) FROM sites", "938");
    assert_integer(spall, "zones", 5600);
    assert_contains(string(spall, "trouble"), "cut short in the record at byte 262122");
    assert_integer(row_at(summary, 5), "surplus_ends", 2);
    assert_integer(row_at(summary, 7), "unclosed", 1);
    assert_integer(row_at(summary, 7), "zones", 4);
    assert_integer(row_at(summary, 7), "abandoned", 1); /* it has no "dur" */
}

Test(other_tools, a_perfetto_traces_slices_counters_and_flows_are_the_processors) {
    const char *read = processor();
    run_ok("sample-trace perfetto-zlib >trace");
    import_trace();
    cr_assert_str_eq(
        run_ok(
            "%s trace 'SELECT name, ts - (SELECT min(ts) FROM slice), dur, depth FROM slice WHERE "
            "dur ORDER BY 2'"
            " 'SELECT ts - (SELECT min(ts) FROM slice), value FROM counter ORDER BY 1'"
            " 'SELECT name FROM flow JOIN slice ON slice.id IN (slice_out, slice_in) ORDER BY ts'",
            read),
        text("%s\n%s\n%s",
             rows_of("SELECT name, start_ns, duration_ns, depth FROM zones UNION ALL"
                     " SELECT name, start_ns, duration_ns, 0 FROM spans ORDER BY 2"),
             rows_of("SELECT time_ns, value FROM plots ORDER BY 1"),
             rows_of("SELECT zone FROM flows ORDER BY time_ns")));
}

Test(other_tools, a_perfetto_sessions_machines_flows_and_losses_are_the_processors) {
    const char *read = processor();
    run_ok("sample-trace perfetto-session >trace");
    yajl_val file = import_trace();
    cr_assert_str_eq(
        run_ok("%s trace 'SELECT thread.name, s.name, ts - (SELECT min(ts) FROM slice), dur FROM "
               "slice s"
               " JOIN thread_track t ON t.id = track_id JOIN thread USING (utid) ORDER BY ts'"
               " 'SELECT count(*) FROM process WHERE pid = 50'"
               " 'SELECT name FROM flow JOIN slice ON slice.id = slice_in ORDER BY ts'"
               " 'SELECT sum(value) FROM stats WHERE name GLOB \"traced_*\" AND name NOT GLOB "
               "\"*bytes*\"'",
               read),
        text("%s\n%s\n%s\n%ld",
             rows_of("SELECT thread, name, start_ns, duration_ns FROM zones ORDER BY 3"),
             rows_of("SELECT count(*) FROM processes WHERE pid = 50"),
             rows_of("SELECT zone FROM flows WHERE step != 'start' ORDER BY time_ns"),
             integer(file, "recorder_losses")));
    assert_rows("SELECT start_ns FROM zones WHERE thread = 'guest'", "250");
    assert_integer(file, "recorder_losses", 511);
}

Test(other_tools, legacy_events_go_to_the_processors_threads) {
    const char *read = processor();
    run_ok("sample-trace perfetto-legacy >trace");
    import_trace();
    cr_assert_str_eq(
        run_ok("%s trace 'SELECT s.name, pid, iif(tid BETWEEN 1 AND 99, tid, 0) FROM slice s"
               " JOIN thread_track t ON t.id = track_id JOIN thread USING (utid)"
               " JOIN process USING (upid) WHERE dur > 0 ORDER BY ts'",
               read),
        rows_of("SELECT name, pid, iif(tid BETWEEN 1 AND 99, tid, 0) FROM zones"
                " WHERE state = 'closed' ORDER BY start_ns"));
    assert_rows("SELECT pid, tid FROM zones WHERE name = 'both'", "60,61");
}
