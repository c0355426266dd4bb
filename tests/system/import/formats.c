/* What each format's events become. */
#include "common.h"

SYSTEM_SUITE(formats);

#define X(name, ts, dur) "{'ph':'X','pid':1,'tid':1,'name':'" name "','ts':" #ts ",'dur':" #dur "}"
#define B(name, ts) "{'ph':'B','pid':1,'tid':1,'name':'" name "','ts':" #ts "}"
#define E(name, ts) "{'ph':'E','pid':1,'tid':1,'name':'" name "','ts':" #ts "}"

/* In a form that CSV does not quote. */
#define ATTRIBUTES                                                                                 \
    "replace(replace(substr(attributes, 2, length(attributes) - 2), char(34), ''), ',', '|')"

Test(formats, every_kind_of_json_event_arrives) {
    run_ok("sample-trace chrome >trace");
    yajl_val file = import_trace();
    assert_integer(file, "other_kinds", 1);
    assert_integer(file, "skipped", 1);
    assert_integer(file, "repaired", 0);
    assert_rows("SELECT name, start_ns, duration_ns, depth, category, value, " ATTRIBUTES
                " FROM zones WHERE thread = 'loop' ORDER BY depth",
                "main,0,25000,0,,,\nouter,0,20000,1,work,,file:a.c|result:true\n"
                "inner,2000,3500,2,,7,a:x|z:[1| {a=null| b=2}]");
    assert_rows("SELECT name, start_ns, duration_ns FROM spans ORDER BY 2",
                "fetch,1000,20000\nfetch,2000,8000");
    assert_rows("SELECT name, time_ns, value FROM plots ORDER BY 1",
                "heap free,4000,2.5\nheap used,4000,5\nqueue,5000,3");
    assert_rows("SELECT text, zone FROM messages", "hello to=you,inner");
    assert_rows("SELECT pid, name, state FROM processes ORDER BY 1",
                "1,server,imported\n4,trace,imported");
    yajl_val flows = ask("flows --db run.profd");
    assert_integer(row_named(flows, "job"), "total_ns", 9500);
    assert_integer(row_named(flows, "send"), "total_ns", 4000);
    cr_assert(boolean(ask("query --db run.profd"), "exact"));
}

Test(formats, the_way_that_json_is_saved_does_not_matter) {
    const char *ways[] = {
        "cat",
        "gzip",
        "{ printf '\\357\\273\\277'; cat; }",
        "sed 's/$/\\r/'",
        "{ echo; jq --tab .; }",
        "jq -c 'walk(if type == \"object\" then to_entries | reverse | from_entries else . end)'",
        "jq '.traceEvents |= reverse | .traceEvents'",
        "sed 's/}}/,},}/; s/^]}/,],}/'",
        "sed '1s/.*/[/; $d'",
    };
    const char *expected = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        run_ok("rm -f run.profd; sample-trace chrome | %s >named.spall", ways[i]);
        cr_assert(boolean(ask("import - <named.spall -o run.profd"), "exact"), "%s", ways[i]);
        const char *got = rows_of(
            "SELECT tid, name, start_ns, duration_ns, attributes FROM zones UNION ALL SELECT tid, "
            "name,"
            " start_ns, duration_ns, '' FROM spans UNION ALL SELECT tid, name, time_ns, value, '' "
            "FROM"
            " plots UNION ALL SELECT tid, name, time_ns, id, step FROM flows ORDER BY 1, 2, 3");
        cr_assert_str_eq(got, expected = expected ? expected : got, "%s gave\n%s", ways[i], got);
    }
    assert_contains(expected, "2,outer,0,20000");
}

Test(formats, numbers_are_read_as_python_writes_them) {
    yajl_val file = import_json(
        "[{'ph':'X','pid':1.0,'tid':1.0,'ts':0.0,'dur':9,'name':'a','args':{'loss': NaN,"
        "'range':[-Infinity, Infinity]}}," X("b", 1, 1) "," X("c", NaN, 1) "]");
    assert_integer(file, "non_numbers", 4);
    assert_integer(file, "malformed", 1);
    assert_rows("SELECT name, depth, " ATTRIBUTES " FROM zones ORDER BY 1",
                "a,0,loss:NaN|range:[-Infinity| Infinity]\nb,1,");
}

Test(formats, arguments_keep_their_types_on_zones_and_on_spans) {
    import_json("[{'ph':'X','ts':0,'dur':5,'name':'zone','args':{'i':-3,'r':2.0,'s':'7','b':false,"
                "'big':18446744073709551615,'value':'no number'}},"
                "{'ph':'b','ts':1,'id':1,'name':'async','args':{'a':1,'k':1,'text':'one'}},"
                "{'ph':'e','ts':2,'id':1,'name':'async','args':{'k':2,'value':9,'text':'two'}},"
                "{'ph':'b','ts':3,'id':2,'name':'endless','args':{'a':3}},"
                "{'ph':'X','ts':2,'dur':9,'name':'overlap','args':{'a':4}},"
                "{'ph':'X','ts':20,'dur':1,'name':'pairs','args':'id=7, path=/a size=1.5'},"
                "{'ph':'X','ts':22,'dur':1,'name':'words','args':'a=1 and so on'}]");
    assert_rows("SELECT name, key, type, atom FROM zones, json_each(attributes) ORDER BY 1, 2",
                "pairs,id,integer,7\npairs,path,text,/a\npairs,size,real,1.5\n"
                "zone,b,false,0\nzone,big,text,18446744073709551615\nzone,i,integer,-3\n"
                "zone,r,real,2\nzone,s,text,7\nzone,value,text,no number");
    assert_rows("SELECT text FROM zones WHERE name = 'words'", "a=1 and so on");
    assert_rows("SELECT name, value, replace(text, char(10), '|'), " ATTRIBUTES
                " FROM spans ORDER BY 1",
                "async,9,one|two,a:1|k:2\nendless,,,a:3\noverlap,,,a:4");
}

Test(formats, times_keep_their_nanoseconds) {
    import_json(
        "[" X("a", -5.001, 1e1) "," X("b", -2.5e-1, 0.0015) ",{'ph':'X','pid':1,'tid':1,'name':'c',"
                                                            "'ts':'7.25','dur':'2E+3'}]");
    assert_rows(ZONES, "a,0,10000,0\nb,4751,2,1\nc,12251,2000000,0");
    import_json(
        "[" X("a", 1766735500123456.789, 0.003) "," X("b", 1.76673550012345679e15, 0.001) "]");
    assert_rows(ZONES, "a,0,3,0\nb,1,1,1");
    import_json("[" X("a", 1766735500123456789, 5) "," X("b", 1766735500123456780, 1) "]");
    assert_rows(ZONES, "b,0,1000,0\na,9000,5000,0");
    yajl_val file = import_json("[" X("stray", 0, 1) "," X("a", 1766735500000000, 2) "," X(
        "b", 1766735500000005, 1) "," X("c", 1e40, 1) "]");
    assert_integer(file, "stray_times", 1);
    assert_integer(file, "malformed", 1);
    assert_rows(ZONES, "a,0,2000,0\nb,5000,1000,0");
}

Test(formats, any_pid_or_tid_names_its_own_thread) {
    import_json("[{'ph':'X','pid':'GPU','tid':'stream 1','ts':0,'dur':1,'name':'a'},"
                "{'ph':'X','pid':'7','tid':140737488355328,'ts':0,'dur':1,'name':'b'},"
                "{'ph':'X','pid':7,'tid':18446744073709551615,'ts':0,'dur':1,'name':'c'},"
                "{'ph':'X','pid':7,'tid':18446744073709551614,'ts':0,'dur':1,'name':'d'},"
                "{'ph':'X','pid':7,'ts':0,'dur':1,'name':'e'}]");
    assert_rows("SELECT z.name, p.name, iif(thread = '', tid, thread), depth"
                " FROM zones z JOIN processes p USING (process_key) ORDER BY 1",
                "a,GPU,stream 1,0\nb,trace,140737488355328,0\nc,trace,18446744073709551615,0\n"
                "d,trace,18446744073709551614,0\ne,trace,7,0");
    assert_rows("SELECT count(*) FROM processes", "2");
}

Test(formats, zones_that_begin_together_nest_as_they_were_written) {
    import_json(
        "[" X("leaf", 1, 1) "," X("inner", 0, 5) "," X("outer", 0, 5) "," X("next", 5, 1) "]");
    assert_rows(ZONES, "outer,0,5000,0\ninner,0,5000,1\nleaf,1000,1000,2\nnext,5000,1000,0");
    import_json("[" X("outer", 0, 5) "," X("inner", 0, 5) "," X("leaf", 1, 1) "]");
    assert_rows(ZONES, "outer,0,5000,0\ninner,0,5000,1\nleaf,1000,1000,2");
    import_json("[" B("inner", 0) "," E("inner", 2) "," B("outer", 0) "," E("outer", 9) "]");
    assert_rows(ZONES, "outer,0,9000,0\ninner,0,2000,1");
    import_json("[" B("a", 0) "," E("", 0) "," B("b", 0) "," B("c", 3) "," E("", 3) "," E(
        "", 3) "," B("d", 3) "," E("", 3) "]");
    assert_rows(ZONES, "a,0,0,0\nb,0,3000,0\nd,3000,0,0\nc,3000,0,1");
}

Test(formats, what_does_not_nest_or_end_is_repaired_and_counted) {
    yajl_val file =
        import_json("[" E("", 0) "," B("main", 0) "," X("a", 1, 4) "," X("b", 3, 4) "," B(
            "c", 10) "," B("lost", 11) "," E("other", 12) "," E("c", 13) "," X("", 20, 1) "]");
    assert_integer(file, "surplus_ends", 2);
    assert_integer(file, "overlaps", 1);
    assert_integer(file, "abandoned", 1);
    assert_integer(file, "never_ended", 1);
    assert_integer(file, "nameless", 1);
    assert_rows("SELECT name, duration_ns, state FROM zones ORDER BY start_ns",
                "main,21000,open\na,4000,closed\nc,3000,closed\nlost,2000,abandoned\n(no "
                "name),1000,closed");
    assert_rows("SELECT name, start_ns, duration_ns FROM spans", "b,3000,4000");
}

Test(formats, a_slice_that_rounding_ends_late_still_nests) {
    yajl_val file = import_json("[" X("parent", 0, 50) "," X("child", 1, 49.001) "]");
    assert_integer(file, "ends_trimmed", 1);
    assert_rows(ZONES, "parent,0,50000,0\nchild,1000,49000,1");
    file = import_json("[" X("first", 0, 11) "," X("leaf", 5, 6) "," X("second", 10, 9) "]");
    assert_integer(file, "ends_trimmed", 2);
    assert_rows(ZONES, "first,0,10000,0\nleaf,5000,5000,1\nsecond,10000,9000,0");
    import_json("[" B("parent", 0) "," X("child", 1, 9) "," E("parent", 9) "]");
    assert_rows(ZONES, "parent,0,9000,0\nchild,1000,8000,1");
}

Test(formats, an_overlap_that_rounding_cannot_explain_keeps_its_times) {
    import_json("[" X("a", 0, 50) "," X("b", 1, 50.001) "]");
    assert_rows("SELECT name, duration_ns FROM spans WHERE" NEWEST, "b,50001");
    import_json("[" B("a", 0) "," B("b", 1) "," E("a", 2) "," E("b", 3) "]");
    assert_rows("SELECT name, duration_ns FROM spans WHERE" NEWEST, "b,2000");
}

Test(formats, a_complete_event_without_a_duration_is_open) {
    import_json("[{'ph':'X','pid':1,'tid':1,'name':'task','ts':0}," X("step", 1, 2) "]");
    assert_rows("SELECT name, state, depth FROM zones ORDER BY 3", "task,open,0\nstep,closed,1");
    run_ok("rm run.profd; sample-trace perfetto-legacy >trace");
    import_trace();
    assert_rows("SELECT name FROM zones WHERE state = 'open' ORDER BY 1", "minus one\nnone");
}

Test(formats, both_versions_of_spall_are_read) {
    for (int version = 1; version <= 3; version += 2) {
        run_ok("rm -f run.profd; sample-trace spall-%d >trace", version);
        cr_assert_str_eq(string(import_trace(), "format"), "spall");
        assert_rows(
            "SELECT pid, tid, name, start_ns, duration_ns, depth, text FROM zones ORDER BY 4",
            "7,8,frame,0,10000,0,\n7,8,mesh,250,750,1,id 4\n7,9,audio,500,2000,0,");
    }
    assert_rows(
        "SELECT p.name, t.name FROM threads t JOIN processes p USING (process_key) WHERE tid = 8",
        "game,draw");
}

Test(formats, perfetto_is_read_however_it_is_packed) {
    const char *ways[] = {"perfetto", "perfetto-zlib", "perfetto-zstd", "perfetto | gzip"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        run_ok("rm -f run.profd; sample-trace %s >trace", ways[i]);
        yajl_val file = import_trace();
        assert_integer(file, "other_packets", 1);
        assert_integer(file, "skipped", 1);
        assert_rows("SELECT thread, name, start_ns, duration_ns FROM zones ORDER BY 3",
                    "main,step,0,10000\nmain,along,2000,5000\nworker,write,5000,1000\n"
                    "main,finish,20000,4000");
        assert_rows("SELECT thread, name, start_ns, duration_ns FROM spans ORDER BY 3",
                    "disk,sync,5500,3500\nworker,request,10000,700");
    }
    assert_rows("SELECT pid, file, line, category, " ATTRIBUTES " FROM zones WHERE name = 'step'",
                "50,step.cc,12,physics,tracks:[-1| {hot=true}]");
    assert_rows(
        "SELECT name, value, unit FROM plots ORDER BY time_ns",
        "thread_time (tid 51),50,ns\ndepth,3,bytes\ndepth,1.5,bytes\nthread_time (tid 51),70,ns");
    assert_rows("SELECT severity, text FROM messages", "warning,too slow");
    assert_rows("SELECT name, step, zone FROM flows ORDER BY time_ns",
                "step,start,step\nstep,finish,write");
}

Test(formats, a_perfetto_flow_without_a_terminating_id_finishes_at_its_last_event) {
    run_ok("sample-trace perfetto-session >trace");
    import_trace();
    assert_rows("SELECT zone, name, step FROM flows ORDER BY time_ns",
                "ask,ask,start\nrelay,ask,pass\nanswer,ask,finish\nalone,alone,start\n"
                "open,open,start\nclose,open,finish\nreopen,reopen,start\nuse,reopen,finish\n"
                "post,post,start\nrun,post,finish");
    assert_integer(row_named(ask("flows --db run.profd"), "ask"), "total_ns", 3000);
}

Test(formats, an_unfinished_flow_stays_so_through_export_and_import) {
    import_json("[{'ph':'s','ts':0,'id':1,'name':'job'},{'ph':'t','ts':1,'id':1,'name':'job'}]");
    run_ok("profctl export --db run.profd --format perfetto -o trace && rm run.profd");
    import_trace();
    assert_rows("SELECT step FROM flows ORDER BY time_ns", "start\npass");
}

Test(formats, a_remote_machine_is_labelled_and_counted_if_it_has_no_clock_sync) {
    run_ok("sample-trace perfetto-session >trace");
    assert_integer(import_trace(), "unsynced_machines", 0);
    cr_assert_str_eq(string(row_at(ask("processes --db run.profd"), 1), "labels"), "machine=7");
    /* The first packet is the sync, and its second byte its length. */
    run_ok("tail -c +$((3 + $(od -An -tu1 -j1 -N1 trace))) trace >rest && mv rest trace");
    assert_integer(import_trace(), "unsynced_machines", 1);
}

Test(formats, several_files_make_one_run_on_one_timeline) {
    write_json("[" X("late", 30, 1) "]");
    run_ok("mv trace late; sample-trace chrome >early");
    write_json("[" X("epoch", 1766735500000000, 1) "]");
    yajl_val summary = ask("import late early trace -o run.profd");
    assert_integer(row_at(summary, 2), "moved", 1);
    assert_rows("SELECT run, name, start_ns, depth FROM zones WHERE name IN ('late', 'main', "
                "'epoch') ORDER BY 2",
                "1,epoch,0,0\n1,late,20000,0\n1,main,0,0");
}

#define FROM_FIRST(time) time " - (SELECT min(start_ns) FROM zones)"

static void check_round_trip(const char *program, const char *format, const char *query) {
    const char *expected = rows_of(query);
    cr_assert_gt(strlen(expected), 10, "%s has nothing for %s", program, query);
    run_ok("mv run.profd first.profd && profctl export --db first.profd --format %s -o trace",
           format);
    yajl_val file = import_trace();
    cr_assert_eq(integer(file, "skipped") + integer(file, "overlaps"), 0, "%s as %s", program,
                 format);
    cr_assert_str_eq(rows_of(query), expected, "%s as %s:\n%s\nnot\n%s", program, format,
                     rows_of(query), expected);
    run_ok("mv first.profd run.profd");
}

Test(formats, zones_survive_export_and_import) {
    const char *formats[] = {"chrome", "perfetto", "spall"},
               *program = "sh -c 'ten-rounds; equal-times'";
    run_ok("profctl record -o run.profd -- %s", program);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        check_round_trip(program, formats[i],
                         "SELECT pid, tid, thread, name, " FROM_FIRST(
                             "start_ns") ", duration_ns, self_ns, depth, parent FROM zones ORDER "
                                         "BY 2, 5, 8, 6, 4");
}

Test(formats, details_plots_messages_and_flows_survive_export_and_import) {
    run_ok("profctl record -o run.profd -- every-kind");
    for (int perfetto = 0; perfetto < 2; perfetto++)
        check_round_trip(
            "every-kind", perfetto ? "perfetto" : "chrome",
            "SELECT name, category, text, value, color FROM zones WHERE name = 'step' UNION ALL"
            " SELECT name, " FROM_FIRST(
                "time_ns") ", value, 0, 0 FROM plots WHERE name = 'heat' UNION ALL"
                           " SELECT text, " FROM_FIRST(
                               "time_ns") ", severity, zone, 0 FROM messages UNION ALL"
                                          " SELECT name, " FROM_FIRST(
                                              "time_ns") ", step, id, tid FROM flows ORDER BY 1, "
                                                         "2");
}

Test(formats, attributes_survive_export_and_import) {
    run_ok("profctl record -o run.profd -- zones-attributes types");
    for (int perfetto = 0; perfetto < 2; perfetto++)
        check_round_trip(
            "zones-attributes", perfetto ? "perfetto" : "chrome",
            "SELECT name, text, e.value, key, type, atom FROM (SELECT name, text, value, attributes"
            " FROM zones UNION ALL SELECT name, text, value, attributes FROM spans) e,"
            " json_each(attributes) ORDER BY 1, 4");
}

Test(formats, spans_survive_export_to_perfetto_and_import) {
    run_ok("profctl record -o run.profd -- every-kind");
    check_round_trip(
        "every-kind", "perfetto",
        "SELECT name, " FROM_FIRST("start_ns") ", duration_ns FROM spans WHERE name = 'upload'");
}

Test(formats, losses_and_unfinished_zones_survive_export_and_import) {
    import_json("[" B("main", 0) "," B("c", 1) "," B("lost", 2) "," E(
        "c", 3) ",{'ph':'i','pid':1,'tid':1,"
                "'ts':9,'cat':'loss','name':'12 lost: zones'}]");
    assert_integer(ask("query --db run.profd"), "lost", 12);
    for (int perfetto = 0; perfetto < 2; perfetto++)
        check_round_trip(
            "a lossy trace", perfetto ? "perfetto" : "chrome",
            "SELECT name, duration_ns, state, lost FROM zones, (SELECT lost FROM runs) ORDER BY 1");
}
