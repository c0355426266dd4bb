/* Files that are cut, broken, too much, or no trace. */
#include "common.h"

SYSTEM_SUITE(bad_input);

#define EVENT "{\"ph\":\"X\",\"ts\":1,\"dur\":1,\"name\":\"a\"}"

static void check_kept(const char *command, int64_t zones, const char *trouble) {
    run_ok("{ %s; } >trace", command);
    yajl_val summary = ask("import trace -o run.profd");
    cr_assert_eq(integer(row_at(summary, 0), "zones"), zones, "%s", command);
    assert_contains(notes(summary), trouble);
    yajl_val ranking = ask("query --db run.profd");
    cr_assert(!boolean(summary, "exact") && !boolean(ranking, "exact"), "%s", command);
    assert_contains(notes(ranking), trouble);
}

Test(bad_input, a_cut_or_broken_file_keeps_what_came_before_and_says_where) {
    check_kept("printf '[" EVENT ",\\n" EVENT "\\n" EVENT "]'", 2,
               "broken at byte 76, line 3 (parse error");
    check_kept("printf '[" EVENT ",{\"ph\":\"X\",\"na'", 1, "cut short at byte 51, line 1");
    check_kept("printf '{\"traceEvents\":[" EVENT "'", 1, "cut short at byte 52");
    check_kept("printf '[" EVENT ",{\"ph\":}]'", 1, "broken at byte 44");
    check_kept("printf '[" EVENT ",}'", 1, "broken at byte 38");
    check_kept("printf '[" EVENT "] [" EVENT "]'", 1, "trailing garbage");
    check_kept("sample-trace chrome | gzip | head -c -4", 5, "gzip stream is cut short");
    check_kept("sample-trace spall-1 | head -c -3", 3, "cut short in the record at byte 144");
    check_kept("sample-trace spall-3 | head -c -3", 3, "cut short in the record at byte 193");
    check_kept("sample-trace spall-1; printf '\\143'", 3,
               "broken at byte 161: no record has type 99");
    check_kept("sample-trace perfetto | head -c -1", 4, "cut short in the packet at byte");
    check_kept("sample-trace perfetto; printf 'x'", 4, "no packet starts at byte");
    check_kept("sample-trace perfetto; printf '\\12\\4\\222\\3\\1x'", 4,
               "in the compressed packet");
    check_kept("sample-trace perfetto; printf '\\12\\377\\377\\377\\177'", 4,
               "packet of more than 64 MiB");
    check_kept("sample-trace perfetto; printf '\\12\\5\\120\\2\\320\\2\\1'", 4, "lacks packets");
}

#define WITH_METADATA(members) "echo '{\"traceEvents\":[" EVENT "]," members "}'"

Test(bad_input, a_trace_whose_recorder_lost_events_is_inexact) {
    const char *lost = "that were lost while it was recorded";
    check_kept("sample-trace perfetto-session", 11, lost);
    check_kept(WITH_METADATA("\"metadata\":{\"trace_processor_stats\":{"
                             "\"traced_buf\":[{},{\"chunks_discarded\":3}]}}"),
               1, lost);
    check_kept(WITH_METADATA("\"viztracer_metadata\":{\"overflow\":true}"), 1, lost);
    check_kept("echo '[" EVENT ",{\"ph\":\"M\",\"name\":\"trace_buffer_overflowed\"}]'", 1, lost);
    /* An instant on clock 5, which no snapshot has. */
    check_kept("sample-trace perfetto; printf '\\12\\11\\100\\1\\320\\3\\5\\132\\2\\110\\3'", 4,
               "lacks the clock snapshots");
    import_json("{'metadata':{'chunks_discarded':0,'bytes_written':9,'overflow':false},"
                "'otherData':{'overflow':1},"
                "'traceEvents':[{'ph':'X','ts':1,'dur':1,'args':{'overflow':1}}]}");
    cr_assert(boolean(ask("query --db run.profd"), "exact"));
}

static void check_refused(const char *command, const char *why) {
    struct outcome outcome =
        run("{ %s; } 2>/dev/null | profctl import good - -o run.profd", command);
    cr_assert_eq(outcome.status, 2, "%s: %s", command, outcome.out);
    assert_contains(outcome.err, why);
    run_ok("cmp run.profd before.profd");
}

static void make_store(void) {
    run_ok("sample-trace chrome >good && profctl import good -o run.profd && cp run.profd "
           "before.profd");
}

Test(bad_input, what_is_no_trace_is_refused_and_changes_nothing) {
    make_store();
    check_refused("true", "standard input is empty");
    check_refused("echo hello", "is no Chrome JSON, spall or Perfetto trace");
    check_refused("printf '\\nHello,\\nworld\\n'", "is no Chrome JSON, spall or Perfetto trace");
    check_refused("echo '{\"name\":\"package\"}'", "no list named traceEvents");
    check_refused("echo '[]'", "has no events");
    check_refused("echo '[1,[2],{\"name\":3}]'", "3 were skipped");
    check_refused("echo '[section]'", "is no trace");
    check_refused("cat run.profd", "is a database");
    check_refused("iconv -t UTF-16 good", "is UTF-16");
    check_refused("printf '\\15\\360\\255\\13\\0\\0\\0\\0\\2'; head -c 99 /dev/zero",
                  "has spall format 2");
    check_refused("sample-trace spall-3 | head -c 20", "cut short in its spall header");
    assert_contains(run("profctl import absent -o new.profd").err, "cannot read absent");
    assert_contains(run("profctl import . -o new.profd").err, "is a folder");
    assert_contains(run("profctl import good -o good").err, "good is not a profd store");
    cr_assert_str_eq(run_ok("ls; sample-trace chrome | cmp - good"),
                     "before.profd\ngood\nrun.profd");
}

/* Each of these inputs is endless, so it must be refused before it has all been read. */
Test(bad_input, input_past_a_limit_is_refused_at_once) {
    make_store();
    check_refused("printf '[" EVENT ",{\"args\":'; yes [", "nested more than 256 deep");
    check_refused("printf '[" EVENT ",{\"name\":\"'; tr '\\0' x </dev/zero", "of more than 16 MiB");
    check_refused("echo [; seq inf | sed 's/.*/{\"ph\":\"i\",\"ts\":1,\"pid\":&},/'",
                  "more than 16,384 processes");
}

Test(bad_input, long_and_invalid_text_is_cut_and_mended) {
    run_ok("long=$(yes é | head -9000 | tr -d '\\n'); printf "
           "'[{\"ph\":\"X\",\"ts\":0,\"dur\":1,\"name\":\"%%s\","
           "\"args\":{\"k\":\"%%s\"}},{\"ph\":\"X\",\"ts\":2,\"dur\":1,\"name\":\"a\\377\\\\u001b["
           "1m\"}]' $long $long >trace");
    assert_integer(import_trace(), "texts_cut", 2);
    assert_rows("SELECT length(name), length(attributes ->> 'k') FROM zones WHERE start_ns = 0",
                "2048,8183");
    assert_contains(run_ok("profctl query --db run.profd"), "aÿ\\x1b[1m");
}

Test(bad_input, latin1_names_and_texts_stay_distinct_and_readable) {
    write_json("[{'ph':'M','name':'thread_name','args':{'name':'caf\351'}},"
               "{'ph':'X','ts':0,'dur':1,'name':'gr\366\337e','args':{'text':'é \351\\u0000'}},"
               "{'ph':'X','ts':2,'dur':1,'name':'gr\374\337e'}]");
    assert_integer(import_trace(), "latin1", 3);
    assert_rows("SELECT thread, name, text FROM zones ORDER BY start_ns",
                "café,größe,é é\uFFFD\ncafé,grüße,");
}
