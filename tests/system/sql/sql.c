#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(sql);

#define ENDLESS                                                                                    \
    "'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n'"

static const char *rows_of(const char *options, const char *query) {
    return run_ok("profctl sql --format csv %s \"%s\" > rows && tail -n +2 rows", options, query);
}

Test(sql, each_kind_of_event_has_a_view) {
    run_ok("profctl record -o run.profd -- every-kind");
    const char *cases[][2] = {
        {"name, depth, state, parent, category, text, value, color FROM zones ORDER BY start_ns",
         "main,0,open,,,,,\nstep,1,closed,main,game,level 3,42,255\njob,0,closed,,,,,"},
        {"name, state, kind FROM spans ORDER BY name", "download,closed,span\nupload,open,span"},
        {"name, step FROM frames", "frame,mark\naudio,start\naudio,finish"},
        {"name, value, unit FROM plots WHERE tid > 0", "count,9007199254740993,\nheat,0.5,K"},
        {"severity, text, color, zone FROM messages", "warning,3 left,16711680,step"},
        {"name, step, address, size_bytes FROM allocations",
         "meshes,alloc,4096,100\nmeshes,free,4096,"},
        {"name, step, address, shared, zone FROM locks",
         "map,acquired,8192,1,step\nmap,released,8192,1,step"},
        {"name, step, id FROM flows", "request,start,7\nrequest,finish,7"},
        {"name, step, on_tid = pid FROM fiber_switches", "loader,enter,1\nloader,leave,1"},
        {"step FROM pauses", "pause\nresume"},
        {"name, kind FROM threads ORDER BY thread_key", "every-kind,thread\nloader,fiber"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        cr_expect_str_eq(rows_of("--db run.profd", text("SELECT %s", cases[i][0])), cases[i][1]);
}

Test(sql, stock_sqlite3_reads_runs_threads_sites_and_totals_with_no_extension) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    cr_assert_str_eq(
        run_ok("sqlite3 run.profd 'SELECT command, processes, zones, lost FROM runs'"
               " 'SELECT count(*) FROM processes' 'SELECT count(*) FROM threads'"
               " \"SELECT DISTINCT category FROM sites WHERE name = 'round'\""
               " \"SELECT sum(count), sum(total_ns) FROM zone_totals WHERE name = 'descend'\""),
        text("ten-rounds|2|305|0\n2\n4\nwork\n150|%ld",
             integer(row_named(ask("query --db run.profd"), "descend"), "total_ns")));
}

Test(sql, the_extension_and_the_export_give_the_same_rows_as_profctl) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitized extension cannot be loaded into a plain host");
    run_ok("profctl record -o run.profd -- ten-rounds && profctl export --db run.profd --format "
           "sqlite "
           "-o plain.db");
    const char *query = "SELECT pid, tid, name, start_ns, duration_ns, self_ns, depth FROM zones "
                        "ORDER BY 4, 7, 2, 5, 3";
    const char *expected = rows_of("--db run.profd", query);
    cr_assert_str_eq(run_ok("wc -l < rows"), "306");
    cr_assert_str_eq(
        run_ok("sqlite3 -separator , run.profd \".load $BUILD/daemon/engine/sql/profd\" '%s'",
               query),
        expected);
    cr_assert_str_eq(run_ok("sqlite3 -separator , plain.db '%s'", query), expected);
    cr_assert_str_eq(run_ok("/usr/bin/python3 - <<END\n"
                            "import sqlite3\n"
                            "store = sqlite3.connect('run.profd')\n"
                            "store.enable_load_extension(True)\n"
                            "store.load_extension('$BUILD/daemon/engine/sql/profd')\n"
                            "for row in store.execute('%s'):\n"
                            "    print(*row, sep=',')\n"
                            "store.close()\n"
                            "END",
                            query),
                     expected);
}

Test(sql, conditions_that_skip_chunks_change_no_answer) {
    start_daemon();
    run_ok("profctl record -- ten-rounds && profctl record -- ten-rounds");
    const char *middle = rows_of("", "SELECT min(start_ns) FROM zones WHERE name = 'shop 1'");
    const char *tid = rows_of("", "SELECT tid FROM threads WHERE name = 'worker-2'");
    const char *conditions[] = {text("@start_ns < %s", middle),
                                text("@start_ns >= %s", middle),
                                text("@start_ns = %s", middle),
                                text("@start_ns BETWEEN 0.5 AND %s.5", middle),
                                text("@tid = %s", tid),
                                text("@tid = %s OR @start_ns > %s", tid, middle),
                                "@run = 1",
                                "@run IN (1, 2) AND @process_key = 2"};
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        /* A leading + hides a column from the planner. */
        const char *query =
            text("SELECT count(*), sum(duration_ns) FROM zones WHERE %s", conditions[i]);
        const char *hidden = rows_of("", g_strdelimit((char *)text("%s", query), "@", '+'));
        cr_assert_str_neq(hidden, "0,");
        cr_assert_str_eq(rows_of("", g_strdelimit((char *)text("%s", query), "@", ' ')), hidden,
                         "%s", query);
    }
}

Test(sql, a_condition_on_run_thread_or_time_does_not_read_other_chunks) {
    run_ok(
        "profctl record -o run.profd -- sh -c 'odd-names early; ten-rounds' && profctl record -o "
        "run.profd -- ten-rounds &&"
        " sqlite3 run.profd \"UPDATE chunk SET data = substr(data, 1, length(data) - 1) WHERE "
        "process = 1\"");
    const char *late = rows_of("--db run.profd --run 1 --process ten-rounds",
                               "SELECT min(start_ns) FROM zones WHERE name = 'shop 1'");
    const char *tid =
        rows_of("--db run.profd --run 1", "SELECT tid FROM threads WHERE name = 'worker-1'");
    cr_assert_not(boolean(ask("sql --db run.profd --all 'SELECT count(*) FROM zones'"), "exact"));
    const char *conditions[] = {"run = 2", text("tid = %s", tid), text("start_ns > %s", late)};
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        cr_assert(boolean(ask("sql --db run.profd --all 'SELECT count(*) FROM zones WHERE %s'",
                              conditions[i]),
                          "exact"),
                  "%s", conditions[i]);
}

Test(sql, it_sees_the_newest_run_unless_it_is_told_or_names_the_run_column) {
    run_ok("profctl record -o run.profd -- ten-rounds && profctl record -o run.profd -- odd-names "
           "only");
    cr_assert_str_eq(rows_of("--db run.profd", "SELECT count(*) FROM zones"), "1");
    cr_assert_str_eq(rows_of("--db run.profd", "SELECT name FROM zone_totals"), "only");
    cr_assert_str_eq(rows_of("--db run.profd --all", "SELECT count(*) FROM zones"), "306");
    cr_assert_str_eq(
        rows_of("--db run.profd --run 1 --thread child --zone round", "SELECT count(*) FROM zones"),
        "10");
    cr_assert_str_eq(rows_of("--db run.profd", "SELECT run, count(*) FROM zones GROUP BY run"),
                     "1,305\n2,1");
    cr_assert_eq(row_count(ask("sql --db run.profd 'SELECT * FROM zones'")), 1);
    cr_assert_eq(row_count(ask("sql --db run.profd 'SELECT * FROM zones WHERE Run = 1'")), 305);
    assert_contains(notes(ask("sql --db run.profd \"SELECT * FROM zones WHERE name = 'round'\"")),
                    "--all");
}

Test(sql, the_word_run_in_a_string_or_a_comment_does_not_bring_in_other_runs) {
    run_ok("for i in 1 2; do profctl record -o run.profd -- one-zone Physics::run; done");
    const char *const tails[] = {"name = 'Physics::run'", "name LIKE '%run' -- this run",
                                 "1 /* it's the\n run */"};
    for (size_t i = 0; i < G_N_ELEMENTS(tails); i++)
        cr_expect_eq(
            row_count(ask("sql --db run.profd \"SELECT * FROM zones WHERE %s\"", tails[i])), 1,
            "%s", tails[i]);
    cr_assert_eq(row_count(ask("sql --db run.profd 'SELECT \"name\", \"run\" FROM zones'")), 2);
    cr_assert_eq(row_count(ask("sql --db run.profd \"SELECT 'a', run, 'b' FROM zones\"")), 2);
}

Test(sql, zone_totals_are_up_to_date_while_a_program_runs) {
    start_daemon();
    pid_t program = start("one-zone request stay");
    wait_until("profctl query | grep request");
    const char *query = "SELECT name, count, total_ns FROM zone_totals";
    const char *expected = rows_of("", "SELECT name, 1, duration_ns FROM zones");
    cr_assert_str_eq(rows_of("", query), expected);
    run_ok("profctl export --format sqlite -o plain.db");
    cr_assert_str_eq(run_ok("sqlite3 -separator , plain.db '%s'", query), expected);
    /* Until it is reaped, every kernel tells the signal. */
    kill(program, SIGKILL);
    wait_until("profctl processes | grep killed");
    finish(program, 0);
    cr_assert_str_eq(rows_of("", query), expected);
}

Test(sql, zone_totals_follow_the_filters) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    const char *middle =
        rows_of("--db run.profd", "SELECT min(start_ns) FROM zones WHERE name = 'shop 1'");
    const char *const filters[] = {"--thread child", "--zone 'r*'", "--category work",
                                   text("--since %sns", middle), text("--until %sns", middle)};
    const char *query = "SELECT sum(count), sum(self_ns) FROM zone_totals";
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        const char *narrowed = rows_of(text("--db run.profd %s", filters[i]), query);
        cr_expect_str_neq(narrowed, rows_of("--db run.profd", query), "%s", filters[i]);
        cr_expect_str_eq(narrowed,
                         run_ok("profctl query --db run.profd %s --format json | jq -r '.rows |"
                                " [(map(.count) | add), (map(.self_ns) | add)] | @csv'",
                                filters[i]),
                         "%s", filters[i]);
    }
}

Test(sql, it_cannot_write_and_bad_sql_gets_sqlites_message) {
    start_daemon();
    run_ok("profctl record -- ten-rounds");
    const char *cases[][2] = {
        {"DELETE FROM run", "only read"},
        {"DROP VIEW runs", "only read"},
        {"CREATE TEMP TABLE t (x)", "only read"},
        {"PRAGMA user_version = 9", "only read"},
        {"ATTACH '$PWD/made' AS other", "only read"},
        {"VACUUM INTO '$PWD/made'", "only read"},
        {"SELECT load_extension('x')", "only read"},
        {"SELECT 1; SELECT 2", "one statement"},
        {"SELEC 1", "near \"SELEC\": syntax error"},
        {"SELECT speed FROM zones", "no such column: speed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("profctl sql \"%s\"", cases[i][0]);
        cr_assert_eq(outcome.status, 2, "%s", cases[i][0]);
        assert_contains(outcome.err, cases[i][1]);
    }
    run_ok("! test -e made");
    cr_assert_eq(row_count(ask("runs")), 1);
}

Test(sql, it_stops_at_its_deadline_and_when_its_asker_is_interrupted) {
    pid_t daemon = start_daemon();
    run_ok("profctl record -- ten-rounds");
    struct outcome outcome = run("profctl sql --timeout 100ms " ENDLESS);
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "stopped after 100 ms");
    const char *viewers = text("grep -qx viewer /proc/%d/task/*/comm", daemon);
    wait_until("! %s", viewers);
    pid_t asker = start("--default-signal=INT profctl sql --timeout 1h " ENDLESS);
    wait_until("%s", viewers);
    cr_assert_eq(finish(asker, SIGINT), 128 + SIGINT);
    wait_until("! %s", viewers);
}

Test(sql, an_export_replaces_only_an_earlier_export_and_leaves_no_half_file) {
    run_ok("profctl record -o run.profd -- ten-rounds && profctl export --db run.profd --format "
           "sqlite "
           "-o plain.db &&"
           " profctl export --db run.profd --format sqlite -o plain.db --thread child");
    cr_assert_str_eq(run_ok("sqlite3 plain.db 'SELECT count(*) FROM zones'"), "100");
    const char *before = run_ok("sha256sum *");
    assert_contains(run("profctl export --db run.profd --format sqlite -o run.profd").err,
                    "in the way");
    struct outcome cut =
        run("ulimit -f 16; profctl export --db run.profd --format sqlite -o plain.db");
    cr_assert_eq(cut.status, 2);
    assert_contains(cut.err, "cannot write");
    cr_assert_str_eq(run_ok("sha256sum *"), before);
}

Test(sql, a_renamed_zone_has_its_new_name_and_its_old_place_everywhere) {
    run_ok("profctl record -o run.profd -- own-timelines");
    cr_assert_str_eq(rows_of("--db run.profd",
                             "SELECT name, value FROM zones WHERE name LIKE 'load%' ORDER BY 2"),
                     "load,0\nload mesh,1\nload mesh,2");
    yajl_val ranking = ask("query --db run.profd");
    assert_integer(row_named(ranking, "load mesh"), "count", 2);
    assert_integer(row_named(ranking, "load mesh"), "line",
                   integer(row_named(ranking, "load"), "line"));
    assert_integer(row_named(ask("tree --db run.profd --zone 'load mesh'"), "read"), "count", 2);
    cr_assert_str_eq(run_ok("profctl export --db run.profd --format chrome --zone 'load mesh' |"
                            " jq -j '.traceEvents[] | select(.ph != \"M\") | .ph'"),
                     "BEBE");
}

Test(sql, a_programs_own_timelines_keep_their_ids_and_times) {
    run_ok("profctl record -o run.profd -- own-timelines");
    cr_assert_str_eq(rows_of("--db run.profd",
                             "SELECT tid, thread, duration_ns, running_ns, depth FROM zones"
                             " WHERE name = 'job' ORDER BY 1"),
                     "7,dsp,400,400,0\n8,gpu 0,500,500,0");
    cr_assert_str_eq(
        rows_of("--db run.profd",
                "SELECT sum(self_ns) - max(duration_ns) FROM zones WHERE name != 'job'"),
        "0");
    cr_assert_eq(row_count(ask("mistakes --db run.profd")), 0);
}

Test(sql, a_thread_is_back_in_its_fiber_after_a_timeline) {
    run_ok("profctl record -o run.profd -- own-timelines fiber");
    cr_assert_str_eq(
        rows_of("--db run.profd", "SELECT name, thread, depth, state FROM zones ORDER BY start_ns"),
        "kernel,device,0,closed\nkernel,device,0,closed\nwork,task,0,closed\n"
        "after,task,1,closed\noutside,main,0,closed");
    cr_assert_eq(row_count(ask("mistakes --db run.profd")), 0);
}

Test(sql, a_program_may_name_its_run_and_free_a_pool_whole) {
    run_ok("profctl record -o run.profd -- own-timelines");
    cr_assert_str_eq(rows_of("--db run.profd", "SELECT name FROM runs"), "night shift");
    assert_contains(run_ok("profctl query --db run.profd"), "run 1: night shift;");
    yajl_val pool = row_named(ask("memory --db run.profd"), "scratch");
    assert_integer(pool, "peak_bytes", 30);
    assert_integer(pool, "live_bytes", 7);
    cr_assert_str_eq(
        run_ok("profctl export --db run.profd --format chrome |"
               " jq -c '[.traceEvents[] | select(.name == \"memory: scratch\") | .args.value]'"),
        "[10,20,30,0,7]");
}

Test(sql, percentile_interpolates_between_the_sorted_values) {
    run_ok("profctl record -o run.profd -- one-zone");
    const char *ask_sql = "profctl sql --db run.profd --format csv";
    /* The numbers from 0 to 1,008, shuffled, each twice; and NULLs. */
    const char *numbers =
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 2020),"
        " t(x) AS (SELECT iif(i < 2018, i * 389 % 1009, NULL) FROM n)";
    cr_assert_str_eq(run_ok("%s '%s SELECT percentile(x, 0), percentile(x, 50), percentile(x, 100),"
                            " percentile(x, 12.5), percentile(NULL, 50) FROM t' | tail -1",
                            ask_sql, numbers),
                     "0,504,1008,126,");
    cr_assert_str_eq(
        run_ok("%s 'SELECT percentile(column1, 25) FROM (VALUES (30), (10), (20.0), (50))'"
               " | tail -1",
               ask_sql),
        "17.5");
    assert_contains(run("%s 'SELECT percentile(1, 101)'", ask_sql).err, "from 0 to 100");
    assert_contains(run("%s \"SELECT percentile('x', 1)\"", ask_sql).err, "finite number");
}
