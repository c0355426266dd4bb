/* Picking and grouping calls by their attributes. */
#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(where);

static void record(const char *scene) {
    run_ok("PROFD_ON_FULL=wait profctl record -o a.profd -- requests %s", scene);
}

static void assert_refused(const char *command, const char *reason) {
    struct outcome outcome = run("profctl %s", command);
    cr_assert_eq(outcome.status, 2, "%s", command);
    assert_contains(outcome.err, reason);
}

Test(where, every_reader_picks_and_groups_as_a_naive_model_does) {
    run_ok("/usr/bin/python3 -B $SOURCE/tests/system/query/where_model.py 1 2");
}

Test(where, explain_finds_the_slow_part_of_a_request_on_any_thread) {
    record("queue");
    yajl_val answer = ask("explain --db a.profd --where id=10");
    cr_assert_str_eq(string(answer, "name"), "request");
    assert_integer(answer, "parts", 2);
    cr_assert_str_eq(string(row_at(answer, 0), "path"), "work > db");
    cr_assert_str_eq(string(row_at(answer, 0), "thread"), "worker");
    assert_between(integer(row_at(answer, 0), "extra_ns"), 2e8, integer(answer, "duration_ns"));

    answer = ask("explain --db a.profd --where id=20");
    cr_assert_str_eq(string(row_at(answer, 0), "cause"), "between_parts");
    answer = ask("explain --db a.profd --zone request --where id=30");
    cr_assert_str_eq(string(row_at(answer, 0), "path"), "store > sync");

    answer = ask("explain --db a.profd --where route=/cart");
    assert_integer(answer, "matching", 20);
    assert_integer(answer, "count", 20);
    cr_assert(boolean(ask("explain --db a.profd --where id=40"), "open"));
}

Test(where, an_open_span_has_the_attributes_that_another_thread_gave_it) {
    record("hung");
    assert_integer(row_named(ask("query --db a.profd --where id=1"), "db"), "count", 1);
    yajl_val top = ask("top --db a.profd --run 1 --where id=1");
    cr_assert_eq(row_count(top), 2);
    assert_integer(row_named(top, "db"), "count", 1);
}

Test(where, a_span_has_no_inside_even_if_the_overlap_comes_after_the_range) {
    g_file_set_contents("a.json",
                        "[{\"ph\":\"b\",\"name\":\"r\",\"id\":1,\"ts\":0,\"args\":{\"n\":1}},"
                        "{\"ph\":\"X\",\"name\":\"db\",\"ts\":1,\"dur\":1},"
                        "{\"ph\":\"b\",\"name\":\"r\",\"id\":2,\"ts\":5},"
                        "{\"ph\":\"e\",\"name\":\"r\",\"id\":1,\"ts\":6}]",
                        -1, NULL);
    run_ok("profctl import a.json -o a.profd");
    yajl_val answer = ask("query --db a.profd --zone db --where n=1 --until 3us");
    cr_assert_eq(row_count(answer), 0);
    assert_contains(notes(answer), "1 matching span changed threads, or overlapped");
}

Test(where, a_mistake_gets_the_keys_that_exist_or_what_was_expected) {
    record("queue");
    const char *keys = "No call has the attribute 'rout'. The calls have: id, route.";
    assert_contains(notes(ask("query --db a.profd --where id=1 --where rout=/cart")), keys);
    assert_contains(notes(ask("query --db a.profd --by attr:rout")), keys);
    assert_contains(run_ok("profctl tail --db a.profd --where rout=1 2>&1"), keys);
    assert_contains(notes(ask("tree --db a.profd --by attr:rout")), keys);
    assert_contains(notes(ask("query --db a.profd --zone db --where route=/cart")),
                    "20 matching spans changed threads, or overlapped");
    assert_refused("query --db a.profd --where rows", "KEY=VALUE, or a comparison in quotes");
    assert_refused("calls --db a.profd --where 'rows>many'", "a number after >");
    assert_refused("query --db a.profd $(printf -- '--where a=%d ' {1..17})", "at most 16");
    assert_refused("export --db a.profd --where id=1 --format profd -o b.profd", "--where");
}

Test(where, too_many_values_leave_the_heaviest_counted_exactly) {
    record("many 120000");
    yajl_val answer = ask("query --db a.profd --by attr:id --top 2");
    assert_integer(row_at(answer, 0), "value", 0);
    assert_integer(row_at(answer, 0), "count", 1200);
    assert_integer(row_at(answer, 1), "value", 60000);
    assert_integer(answer, "rows_available", 10000);
    assert_contains(notes(answer), "108,801 calls with other values are left out");
    cr_assert_not(boolean(answer, "exact"));
    answer = ask("query --db a.profd --zone db --by attr:id --sort max --top 1");
    cr_assert(boolean(answer, "exact"));
    assert_integer(row_at(answer, 0), "value", 60000);
    assert_integer(row_at(answer, 0), "max_ns", 900000);

    cr_assert_str_eq(run_ok("profctl query --db a.profd --zone db --where 'id>100000' --every 10ms"
                            " --format json | jq '[.rows[].count] | add'"),
                     "19800");

    /* Its neighbours begin and end at the very same times. */
    answer = ask("query --db a.profd --where id=70");
    assert_integer(row_named(answer, "request"), "count", 1);
    assert_integer(row_named(answer, "db"), "count", 1);
    cr_assert_str_eq(
        run_ok(
            "profctl export --db a.profd --where id=70 --format chrome -o a &&"
            " jq -r '.traceEvents[] | select(.ph == \"B\" or .ph == \"X\").name' a | sort | xargs"),
        "db request");
    assert_integer(row_at(ask("diff a.profd a.profd --zone db --where id=0"), 0), "new_count",
                   1200);
}

/* Returns once the request's `db` is stored. */
static void serve(const char *route) {
    run_ok(": >served; echo %s >routes", route);
    wait_until("test -s served");
    run_ok("profctl runs");
}

Test(where, watches_and_followers_pick_zones_inside_a_request_that_is_still_open) {
    run_ok(
        "mkdir -p $XDG_CONFIG_HOME/profd; printf '%%s\\n' '[watch carts]' 'zone = db' 'over = 0ns'"
        " 'every = 1ns' 'where = route=/cart' >$XDG_CONFIG_HOME/profd/profd.conf");
    start_daemon();
    run_ok("profctl watch --zone db --where route=/home --where text=again --over 0ns --every 1ns");
    run_ok("mkfifo routes");
    start("requests live <>routes >>served");
    serve("/cart");
    pid_t tail = start("profctl tail --since 0 --zone db --where route=/cart --format json >seen");
    wait_until("test -s seen");
    static const char *const routes[] = {"again", "/home", "again", "/cart", "again"};
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        serve(routes[i]);
    wait_until("test $(wc -l <seen) -ge 4");
    finish(tail, SIGTERM);
    cr_assert_str_eq(run_ok("jq -r .text seen | xargs"), "/cart again /cart again");
    wait_until("profctl watch --format json | jq -e '[.rows[].count] == [4, 1]'");
    cr_assert_str_eq(string(row_at(ask("watch"), 0), "where"), "route=/cart");
    cr_assert_eq(row_count(ask("misses --where route=/home")), 1);
    assert_refused("watch --frames --where a=1 --over 1s", "frames have no attributes");
}
