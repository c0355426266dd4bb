/* Timeline exports, judged by Perfetto's trace processor. */
#include "readers.h"

SYSTEM_SUITE(timelines);

static const char *const formats[] = {"perfetto", "chrome"};

Test(timelines, every_slices_start_duration_and_depth_equal_the_stores) {
    const char *read = processor();
    run_ok("profctl record -o run.profd -- sh -c 'ten-rounds; equal-times'");
    const char *expected = stored_slices(0, INT64_MAX / 2);
    cr_assert_str_eq(run_ok("wc -l <rows"), "311");
    run_ok("profctl export --db run.profd --format perfetto -o trace.gz && gzip -t trace.gz");
    cr_assert_str_eq(run_ok("%s trace.gz " CLEAN_STATS " " THREAD_SLICES, read), expected);
}

Test(timelines, a_window_clips_the_zones_that_cross_its_edges) {
    const char *read = processor();
    run_ok("profctl record -o run.profd -- ten-rounds");
    yajl_val edges = row_at(ask("sql --db run.profd \"SELECT min(start_ns) + 1000 AS since, "
                                "max(start_ns) + 1000 AS until"
                                " FROM zones WHERE name = 'shop 0'\""),
                            0);
    int64_t since = integer(edges, "since"), until = integer(edges, "until");
    struct outcome outcome =
        run("profctl export --db run.profd --format perfetto --since %ldns --until %ldns >trace",
            since, until);
    assert_contains(outcome.err, "never ended: 3.");
    cr_assert_str_eq(run_ok("%s trace " CLEAN_STATS " " THREAD_SLICES, read),
                     stored_slices(since, until));
}

Test(timelines, chrome_json_has_the_same_slices) {
    const char *read = processor();
    run_ok("profctl record -o run.profd -- sh -c 'ten-rounds; equal-times' && profctl export --db "
           "run.profd --format chrome >trace.json");
    cr_assert_str_eq(run_ok("%s trace.json " CLEAN_STATS " " THREAD_SLICES, read),
                     stored_slices(0, INT64_MAX / 2));
}

Test(timelines, attributes_arrive_as_typed_arguments) {
    const char *read = processor();
    run_ok("profctl record -o run.profd -- zones-attributes types");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        run_ok("profctl export --db run.profd --format %s -o trace", formats[i]);
        cr_assert_str_eq(
            run_ok(
                "%s trace " CLEAN_STATS
                " \"SELECT substr(key, instr(key, '.') + 1) AS k, value_type,"
                " coalesce(int_value, real_value, string_value), count(*) FROM slice JOIN args"
                " USING (arg_set_id) WHERE k IN ('size', 'a', 'bool', 'sized') GROUP BY 1, 2, 3\"",
                read),
            "a,real,0.1,8\nbool,bool,1,8\nsize,int,16,8\nsized,string,abcdefghijk,8", "in %s",
            formats[i]);
    }
}

Test(timelines, counters_flows_messages_and_details_arrive) {
    const char *read = processor();
    run_ok("profctl record -o run.profd -- every-kind");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        run_ok("profctl export --db run.profd --format %s -o trace", formats[i]);
        cr_assert_str_eq(
            run_ok("%s trace " CLEAN_STATS " \"SELECT replace(name, ' value', ''), value FROM "
                   "counter JOIN counter_track t ON t.id = track_id"
                   "   WHERE name LIKE 'heat%%' OR name LIKE 'memory%%' ORDER BY ts\""
                   " \"SELECT a.name, b.name, a.ts < b.ts FROM flow JOIN slice a ON a.id = "
                   "slice_out JOIN slice b ON b.id = slice_in\""
                   " \"SELECT a.name, b.name FROM slice a JOIN slice b ON b.id = a.parent_id WHERE "
                   "a.category = 'message'\""
                   " \"SELECT category, display_value FROM slice JOIN args USING (arg_set_id)"
                   "   WHERE name = 'step' AND (key LIKE '%%.text' OR key LIKE '%%.value') ORDER "
                   "BY key\""
                   " \"SELECT group_concat(name, ' ') FROM (SELECT name FROM slice WHERE depth = 0 "
                   "AND dur > 0 ORDER BY 1)\"",
                   read),
            "heat,0.5\nmemory: meshes,100\nmemory: meshes,0\nrequest,request,1\n3 "
            "left,step\ngame,level 3\ngame,42\n"
            "audio download job loader main map upload",
            "in %s", formats[i]);
    }
}

Test(timelines, zones_too_deep_for_perfetto_are_folded_and_said_to_be) {
    const char *read = processor();
    run_ok("profctl record -o run.profd -- equal-times 300");
    assert_contains(run("profctl export --db run.profd --format perfetto -o trace").err,
                    "250 deep: 50.");
    cr_assert_str_eq(run_ok("%s trace " CLEAN_STATS
                            " 'SELECT count(*), max(depth), min(dur) > 0 FROM slice'",
                            read),
                     "250,249,1");
}

Test(timelines, a_running_program_is_exported_through_its_daemon_with_odd_names_whole) {
    start_daemon();
    run_ok("odd-names 'say \"hi\"' \"$(printf 'two\\nlines')\" 物理");
    cr_assert_str_eq(run_ok("profctl export --format chrome | jq -c '[.traceEvents[] | select(.ph "
                            "== \"B\") | .name]'"),
                     "[\"say \\\"hi\\\"\",\"two\\nlines\",\"物理\"]");
    start("ten-rounds wait >out");
    wait_until("grep -q waiting out");
    cr_assert_str_eq(
        run_ok("profctl export --format chrome | jq -r '.traceEvents[] | .args.state // empty'"),
        "open");
}

Test(timelines, a_failure_leaves_no_half_file_and_a_closed_pipe_is_no_error) {
    run_ok("profctl record -o run.profd -- equal-times 5000 && echo old > trace");
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        struct outcome cut =
            run("ulimit -f 2; profctl export --db run.profd --format %s -o trace", formats[i]);
        cr_assert_eq(cut.status, 2);
        assert_contains(cut.err, "File too large");
        cr_assert_str_eq(run_ok("ls; cat trace"), "run.profd\ntrace\nold");
    }
    const char *pipeable[] = {"perfetto", "chrome", "spall", "folded", "speedscope", "pprof"};
    for (size_t i = 0; i < G_N_ELEMENTS(pipeable); i++) {
        struct outcome piped =
            run("rm -f closed; { until test -e closed; do sleep 0.01; done; profctl export"
                " --db run.profd --format %s; echo $? >&2; } | { exec <&-; touch closed; }",
                pipeable[i]);
        cr_assert_str_eq(piped.err, "0\n", "%s said %s", pipeable[i], piped.err);
    }
}

Test(timelines, a_spall_file_has_the_same_slices) {
    run_ok("profctl record -o run.profd -- sh -c 'ten-rounds; equal-times; equal-times 20000' &&"
           " profctl export --db run.profd --format spall -o trace");
    const char *expected = stored_slices(0, INT64_MAX / 2);
    const char *read = run_ok(
        "/usr/bin/python3 - <<'END'\n"
        "import struct\n"
        "data = open('trace', 'rb').read()\n"
        "assert struct.unpack_from('<QQdQ', data) == (0x0BADF00D, 3, 1.0, 0)\n"
        "at, stacks, slices = 32, {}, []\n"
        "while at < len(data):\n"
        "    size, tid = struct.unpack_from('<II', data, at)\n"
        "    at, end, stack = at + 20, at + 20 + size, stacks.setdefault(tid, [])\n"
        "    while at < end:\n"
        "        if data[at] == 3:\n"
        "            time, length, extra = struct.unpack_from('<QBB', data, at + 1)\n"
        "            stack.append((time, data[at + 11:at + 11 + length].decode()))\n"
        "            at += 11 + length + extra\n"
        "        elif data[at] == 4:\n"
        "            (start, name), (time,) = stack.pop(), struct.unpack_from('<Q', data, at + 1)\n"
        "            slices.append((tid, start, len(stack), time - start, name))\n"
        "            at += 9\n"
        "        else:\n"
        "            assert data[at] in (8, 9)\n"
        "            at += 2 + data[at + 1]\n"
        "    assert at == end\n"
        "first = min(slice[1] for slice in slices)\n"
        "for tid, start, depth, duration, name in sorted(slices):\n"
        "    print(tid, name, start - first, duration, depth, sep=',')\n"
        "END");
    cr_assert(strcmp(read, expected) == 0);
}

Test(timelines, steps_that_do_not_exist_make_no_frame_flow_or_lock) {
    run_ok("profctl record -o run.profd -- scenes unknown_steps");
    run_ok("profctl report --db run.profd -o run.html");
    const char *trace = run_ok("profctl export --db run.profd --format chrome");
    assert_contains(trace, "known");
    cr_assert_null(strstr(trace, "odd "), "%s", trace);
}
