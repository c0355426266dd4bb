#include "checks.h"

SYSTEM_SUITE(attributes);

#define BOTH                                                                                       \
    "(SELECT name, state, text, value, attributes FROM zones UNION ALL"                            \
    " SELECT name, state, text, value, attributes FROM spans)"
#define EVERY_TYPE                                                                                 \
    "{\"int\":\"again\",\"size\":16,\"hash\":\"18446744073709551615\",\"real\":2.0,"               \
    "\"nan\":\"NaN\",\"bool\":true,\"string\":\"a \\\"quoted\\\"\\nword\",\"empty\":\"\","         \
    "\"state\":\"open\",\"a\":0.1,\"sized\":\"abcdefghijk\"}"

static void assert_every_type(const char *db) {
    g_file_set_contents("query",
                        "SELECT group_concat(name) AS names FROM (SELECT name FROM " BOTH
                        " WHERE attributes = '" EVERY_TYPE "' AND value = 0"
                        " AND text = 'one' || char(10) || 'two' ORDER BY 1)",
                        -1, NULL);
    cr_assert_str_eq(string(row_at(ask("sql %s \"$(cat query)\"", db), 0), "names"),
                     "inner,inner,left open,left open,outer,outer,span,span");
}

Test(attributes, zones_and_spans_keep_each_type_and_the_last_value_of_a_key) {
    start_daemon();
    /* Rules switch off zones, and not the keys that have their names. */
    run_ok("PROFD_OFF=size zones-attributes types");
    assert_every_type("");
    assert_rows("SELECT DISTINCT attributes IS NULL FROM zones WHERE name = 'plain'", "1");
    assert_equal(sql_number("SELECT count(*) FROM mistake"), 0);
    run_ok("profctl export --format profd --since 1ns -o part.profd");
    assert_every_type("--db part.profd");
}

Test(attributes, questions_and_tail_show_them) {
    start_daemon();
    run_ok("zones-attributes types");
    const char *const questions[] = {"call --zone inner", "call --zone span",
                                     "explain --zone inner", "explain --zone span"};
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        cr_expect_str_eq(string(ask("%s", questions[i]), "attributes"), EVERY_TYPE, "%s",
                         questions[i]);
        assert_contains(run_ok("profctl %s", questions[i]), "int=\"again\" size=16");
    }
    cr_assert_str_eq(run_ok("profctl tail --db store.db --format json | jq -j 'select(.attributes)"
                            " | .name + (.attributes | fromjson | .size | tostring) + \" \"'"),
                     "span16 inner16 outer16 span16 inner16 outer16 left open16 ");
}

Test(attributes, what_passes_a_limit_is_counted) {
    start_daemon();
    run_ok("zones-attributes limits");
    assert_rows("SELECT count(*), sum(j.value) FROM " BOTH ", json_each(attributes) j"
                " WHERE name = 'many'",
                "256,16254");
    assert_rows("SELECT key, length(j.value), count(*) FROM " BOTH ", json_each(attributes) j"
                " WHERE name = 'large' GROUP BY 1, 2",
                "cut,8192,2; kept,1,2");
    cr_assert_str_eq(run_ok("profctl mistakes --format json | jq -j '.rows | group_by(.kind)[]"
                            " | \"\\(.[0].kind) \\(map(.count) | add); \"'"),
                     "invalid_utf8 2; note_without_zone 1; null_text 2; text_cut 2; "
                     "too_many_notes 6; ");
    cr_assert_str_eq(run_ok("for flag in --top=9 --where=k129=129 --by=attr:k129; do"
                            " profctl query $flag --format json | jq -j '.exact, \" \"'; done"),
                     "true false false ");
}

Test(attributes, a_span_has_those_of_every_thread_in_the_order_that_they_were_set) {
    pid_t daemon = start_daemon();
    run_ok("zones-attributes relay");
    freeze(daemon);
    run_ok("zones-attributes relay");
    kill(daemon, SIGCONT);
    ask_exact();
    assert_equal(
        sql_number(
            "SELECT count(*) FROM (SELECT attributes, attributes ->> 'id' AS id FROM spans)"
            " WHERE attributes = json_object('id', id, 'last', 3, '1', id, '2', id, '3', id)"),
        12000);
}

Test(attributes, a_zone_that_ends_out_of_order_keeps_them) {
    start_daemon();
    run_ok("zones-attributes late");
    assert_rows("SELECT name, attributes ->> 'id' FROM spans ORDER BY 1", "moved,2; outliving,1");
}

Test(attributes, those_that_the_daemon_has_no_room_for_are_counted) {
    start_daemon();
    run_ok("PROFD_ON_FULL=wait zones-attributes forgotten");
    yajl_val answer = ask("messages --where large=x");
    cr_assert_not(boolean(answer, "exact"));
    yajl_val bare = ask("sql 'SELECT name, count(*) AS n FROM spans WHERE attributes IS NULL"
                        " GROUP BY 1'");
    int64_t spans = integer(row_named(bare, "span"), "n");
    int64_t zones = integer(row_named(bare, "abandoned"), "n");
    assert_between(spans, 1, 1000);
    assert_between(zones, 1, 25);
    assert_integer(answer, "lost", spans + zones);
}

Test(attributes, they_outlast_a_killed_daemon) {
    pid_t daemon = start_daemon();
    pid_t program = start("zones-attributes interrupted");
    wait_for_zone("ready");
    finish(daemon, SIGKILL);
    start_daemon();
    run_ok("touch go");
    finish(program, 0);
    wait_until("profctl sql --format csv 'SELECT state FROM spans' | grep closed");
    assert_rows("SELECT name, (attributes ->> 'before') + (attributes ->> 'after') FROM " BOTH
                " WHERE name != 'ready' ORDER BY 1",
                "request,3; work,3");
}

Test(attributes, a_killed_programs_open_zones_and_spans_show_them) {
    start_daemon();
    pid_t program = start("zones-attributes interrupted");
    wait_for_zone("ready");
    finish(program, SIGKILL);
    wait_until("profctl postmortem | grep 'in span request \\[before=1\\]'");
    assert_contains(run_ok("profctl postmortem"), "in work [before=1]");
}

Test(attributes, a_full_ring_counts_those_that_it_drops) {
    pid_t daemon = start_daemon();
    freeze(daemon);
    run_ok("PROFD_MEMORY=256K zones-attributes flood");
    kill(daemon, SIGCONT);
    int64_t lost = integer(ask("query"), "lost");
    int64_t zones = sql_number("SELECT count(attributes) FROM zones");
    assert_between(zones, 100, 5000);
    /* Each request is a span, its end and its attribute, and a zone and its attribute. */
    assert_between(lost, 3 * (10000 - zones - 1), 3 * (10000 - zones + 1));
    assert_equal(sql_number("SELECT count(*) FROM " BOTH " WHERE attributes IS NULL") <= 2, 1);
}

static int64_t heap_kib(pid_t pid) {
    return strtol(run_ok("awk '/^RssAnon/ {print $2}' /proc/%d/status", pid), NULL, 10);
}

Test(attributes, distinct_values_cost_no_memory) {
    skip_if_sanitized("keeps freed memory");
    pid_t daemon = start_daemon();
    pid_t program = start("env PROFD_MEMORY=2M PROFD_ON_FULL=wait zones-attributes distinct >out");
    wait_for_file("few");
    int64_t before = heap_kib(daemon);
    run_ok("touch go");
    wait_for_file("many");
    /* A million more values, which would take over 16 MiB in any table. The indexer takes some. */
    assert_between(heap_kib(daemon) - before, -65536, 12288);
    run_ok("touch done");
    finish(program, 0);
    assert_between(GROWTH(read_file("out"), "rss", "few", "many"), -1024, 2048);
    assert_equal(count_of(ask_exact(), "request"), 550000);
}

Test(attributes, a_reserved_thread_makes_no_system_call_for_them) {
    skip_if_sanitized("makes calls of its own");
    start_daemon();
    run_ok("zones-attributes real-time");
    cr_assert_gt(sql_number("SELECT count(attributes) FROM spans"), 1000);
}
