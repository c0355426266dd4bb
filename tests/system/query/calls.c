#include "common.h"

SYSTEM_SUITE(calls);

#define CHECK_AGAINST_SQL "/usr/bin/python3 -B $SOURCE/tests/system/query/calls.py "

/* Each outer zone's child fills it, so every zone starts just as its neighbour ends. */
static void import_touching_zones(void) {
    run_ok("jq -n '[range(4) as $i | (\"Outer\", \"größe\") | {name: ., ph: \"B\", ts: ($i * 10)}]"
           " + [range(4) as $i | (1, 2) | {ph: \"E\", ts: ($i * 10 + 10)}]"
           " | sort_by(.ts, .ph == \"B\") | map(. + {pid: 1, tid: 1})' > trace.json"
           " && profctl import trace.json -o run.profd");
}

Test(calls, are_those_that_sql_lists_whatever_the_order_and_the_options) {
    run_ok("random-store store.db 1 && " CHECK_AGAINST_SQL "store.db 1");
}

Test(calls, that_touch_keep_their_own_parents_and_children) {
    import_touching_zones();
    yajl_val outer = ASK("call --zone Outer --starts-after 10us --sort earliest");
    assert_integer(find_row(outer, "role", "child"), "count", 1);
    assert_integer(find_row(outer, "role", "child"), "total_ns", 10000);
    yajl_val inner = ASK("call --at-depth 1 --starts-after 10us --sort earliest");
    assert_rows(inner, 2);
    assert_integer(find_row(inner, "role", "parent"), "start_ns", 10000);
}

Test(calls, are_searched_by_a_part_of_the_name_or_a_glob_in_any_case) {
    import_touching_zones();
    assert_rows(ASK("calls --search UTE"), 4);
    assert_rows(ASK("calls --search GRÖ"), 4);
    assert_rows(ASK("calls --search 'o*r'"), 4);
    assert_rows(ASK("calls --search 'u*r'"), 0);
    assert_contains(notes(ASK("calls --search '\xff'")), "No calls match");
}

Test(calls, are_found_without_reading_the_chunks_that_cannot_hold_them) {
    run_ok("random-store run.profd 1");
    yajl_val longest = row_at(ASK("calls --top 1"), 0);
    yajl_val latest = row_at(ASK("calls --top 1 --sort latest"), 0);
    run_ok("sqlite3 run.profd \"UPDATE chunk SET data = x'00' WHERE id <= 40\"");
    cr_assert_not(boolean(ASK("calls"), "exact"));
    yajl_val answers[] = {ASK("calls --top 1"), ASK("calls --top 1 --sort latest"),
                          ASK("calls --search absent"), ASK("calls --over 2ms --sort earliest")};
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        cr_assert(boolean(answers[i], "exact"), "%zu: %s", i, notes(answers[i]));
    assert_integer(row_at(answers[0], 0), "start_ns", integer(longest, "start_ns"));
    assert_integer(row_at(answers[1], 0), "start_ns", integer(latest, "start_ns"));
}

Test(calls, have_the_text_value_and_stack_that_sql_gives) {
    run_ok("profctl record -o run.profd -- sh -c 'zone-details notes; zone-details stacks'");
    static const char *const keys[] = {"text", "stack"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        yajl_val zone = row_at(ASK("sql 'SELECT * FROM zones WHERE %s NOT NULL'", keys[i]), 0);
        yajl_val call = ASK("call --zone '%s' --at %lldns", string(zone, "name"),
                            (long long)integer(zone, "start_ns"));
        assert_string(call, keys[i], string(zone, keys[i]));
        assert_contains(notes(call), string(zone, keys[i]));
    }
    yajl_val zone = row_at(ASK("sql 'SELECT * FROM zones WHERE value = 0'"), 0);
    assert_integer(row_at(ASK("calls --zone '%s' --sort earliest", string(zone, "name")), 0),
                   "value", integer(zone, "value"));
}
