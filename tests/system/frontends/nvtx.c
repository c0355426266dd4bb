#include "building.h"

SYSTEM_SUITE(nvtx);

#define PYTHON "$SOURCE/build-oracles/nvtx-python/bin/python -B "

static void record_scene(const char *scene) {
    need_oracle("nvtx");
    build("gcc", NVTX_HEADERS PROGRAMS "nvtx_user.c");
    record("./program %s", scene);
}

static void need_python(void) {
    need_oracle("nvtx-python");
    if (harness_is_sanitized())
        cr_skip_test("Python cannot load a sanitized library");
}

Test(nvtx, ranges_nest_and_each_domain_has_its_own_levels) {
    record_scene("nesting");
    assert_rows("SELECT name, depth, category FROM zones WHERE state = 'closed' ORDER BY start_ns",
                "outer,0, wide \u00e9\u20ac\U0001f600,1, inner,2,first early,0,first");
    assert_rows("SELECT count(*) FROM messages WHERE severity = 'warning'", "1");
    /* It outlived the range of another domain that it began in. */
    assert_rows("SELECT name, start_ns + duration_ns >= "
                "(SELECT time_ns FROM messages WHERE text = 'between') FROM spans",
                "late,1");
    cr_assert_eq(row_count(ask("mistakes --db run.profd")), 0);
    cr_assert_str_eq(run_ok("profctl export --db run.profd --format chrome | jq -j '.traceEvents[]"
                            " | select(.name == \"late\" and .ph == \"B\") | .ph'"),
                     "B");
    /* Levels are the same with no daemon. */
    run_ok("NVTX_INJECTION64_PATH=$BUILD/client/frontends/nvtx/libprofd-nvtx.so ./program nesting");
}

Test(nvtx, categories_colours_payloads_marks_and_locks_are_kept) {
    record_scene("details");
    assert_rows("SELECT name, category, color, value, text FROM zones ORDER BY start_ns",
                "a,app/io,255,-7,null b,app/2,null,4294967295,null "
                "c,app/net,null,-9223372036854775808,null d,app,null,null,18446744073709551615 "
                "e,plain,null,null,0.1 f,,null,null,0.3 "
                "(unnamed),app,null,null,null (unnamed),app,null,null,null");
    assert_rows(
        "SELECT attributes -> 'payload' FROM zones WHERE attributes NOT NULL ORDER BY start_ns",
        "-7 4294967295 -9223372036854775808 \"18446744073709551615\" 0.1 0.3");
    assert_rows("SELECT text, color, category FROM messages ORDER BY time_ns",
                "queued,65280,app wide,null,");
    assert_rows("SELECT name, value FROM plots WHERE name NOT LIKE 'process.%'", "queued,12");
    assert_rows(LOCK_STEPS "WHERE name = 'gate' ORDER BY time_ns",
                "waiting failed waiting acquired released");
    assert_clean();
}

static void record_payloads(const char *scene) {
    need_oracle("nvtx");
    build("gcc", NVTX_HEADERS PROGRAMS "nvtx_payloads.c");
    record("./program %s", scene);
}

Test(nvtx, the_payload_calls_pair_with_each_other_and_with_the_plain_ones) {
    record_payloads("calls");
    assert_rows("SELECT name, depth, state, color, category FROM zones ORDER BY start_ns",
                "outer,0,closed,1,lib/7 plain,1,closed,null,lib (unnamed),1,closed,null,lib "
                "result,1,closed,2,lib");
    assert_rows("SELECT name, state FROM spans ORDER BY start_ns", "request,closed plain,closed");
    assert_rows("SELECT text, color, severity FROM messages ORDER BY time_ns",
                "here,3,info result,2,info NVTX's deferred events are not recorded,null,warning");
    assert_clean();
    /* Levels are the same with no daemon. */
    run_ok("NVTX_INJECTION64_PATH=$BUILD/client/frontends/nvtx/libprofd-nvtx.so ./program calls");
}

Test(nvtx, a_payloads_named_fields_are_attributes) {
    record_payloads("fields");
    assert_rows("SELECT name, attributes, count(*) FROM (SELECT name, attributes FROM zones"
                " UNION ALL SELECT name, attributes FROM spans) GROUP BY 1, 2",
                "call,{\"rank\":-2,\"choice\":3,\"loss\":0.3,\"bytes\":\"18446744073709551615\","
                "\"op\":\"reduce\",\"status\":7},2");
    assert_clean();
}

Test(nvtx, a_payloads_message_is_found_in_any_layout) {
    record_payloads("layouts");
    assert_rows("SELECT text FROM messages ORDER BY time_ns",
                "fixed (unnamed) counted utf16\U0001f600 registered");
}

Test(nvtx, threads_share_strings_end_each_others_ranges_and_take_names) {
    record_scene("threads");
    assert_rows("SELECT thread, count(*), count(DISTINCT name), max(depth) FROM zones "
                "GROUP BY 1 ORDER BY 1",
                "boss,1,1,0 hand,4000,250,0");
    assert_rows("SELECT name, state, thread, count(DISTINCT tid) FROM spans GROUP BY 1, 2, 3",
                "request,closed,hand,4");
    assert_clean();
}

Test(nvtx, a_forked_child_records_with_the_handles_of_its_parent) {
    record_scene("forking");
    assert_rows("SELECT name, count(*), count(DISTINCT pid) FROM zones GROUP BY 1 ORDER BY 1",
                "across,1,1 step,3,2");
    assert_clean();
}

Test(nvtx, two_modules_that_name_one_domain_share_it) {
    need_oracle("nvtx");
    build("g++", NVTX_HEADERS "-shared -fPIC -DAS_LIBRARY " PROGRAMS "nvtx_modules.cpp");
    run_ok("mv program module.so");
    build("g++", NVTX_HEADERS PROGRAMS "nvtx_modules.cpp ./module.so");
    record("./program");
    assert_rows("SELECT name, depth, category, state FROM zones ORDER BY start_ns",
                "main,0,shared,closed handed over,1,shared,closed");
    assert_clean();
}

Test(nvtx, more_colours_than_there_are_sites_are_all_kept) {
    record_scene("colors");
    assert_rows("SELECT name, count(DISTINCT color) FROM zones GROUP BY 1 ORDER BY 1",
                "plain,70000 registered,70000");
}

Test(nvtx, the_python_package_records_every_kind_of_annotation) {
    need_python();
    record(PYTHON PROGRAMS "annotated.py");
    assert_rows("SELECT name, depth, category, color, value, text FROM zones ORDER BY start_ns",
                "batch,0,,255,7,null step,1,model/train,65280,null,null loss,2,model,255,null,1.5");
    assert_rows("SELECT text, zone FROM messages", "seen,loss");
    assert_rows("SELECT name, state FROM spans", "epoch,closed");
    assert_clean();
}

Test(nvtx, an_unedited_python_script_is_ranked_in_flat_memory) {
    need_python();
    /* A small ring, which the first batch fills. A copy of each name would take over 9 MiB. */
    setenv("PROFD_MEMORY", "256K", 1);
    long growth_kib = strtol(record(PYTHON "-m nvtx " PROGRAMS "calls.py 300000"), NULL, 10);
    assert_between(growth_kib, 0, 2048);
    assert_rows("SELECT sum(count) FROM zone_totals WHERE name LIKE '%leaf%'", "330000");
    yajl_val ranking = ask("query --db run.profd --sort count");
    assert_contains(string(row_at(ranking, 0), "name"), "leaf");
    assert_integer(ranking, "lost", 0);
}
