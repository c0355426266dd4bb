/* The tree of sampled stacks, trees upside down, and comparisons of samples. */
#include "common.h"

SYSTEM_SUITE(callers);
SAMPLING_SUITE(trees);

#define COLUMNS " --db run.profd --format json | jq -r '.rows[] | \"\\(.depth) \\(.name) \\(.count)"
#define WITH_TIMES COLUMNS " \\(.total_ns / 1000) \\(.self_ns / 1000)\"'"

/* main calls a and b. a calls leaf. b calls leaf, which calls itself twice over. */
static void import_calls(void) {
    run_ok(
        "printf '%%s\\n' 'main 0 100' 'a 10 20' 'leaf 12 5' 'b 40 50' 'leaf 45 40' 'leaf 50 22'"
        " 'leaf 55 10' | jq -Rn '[inputs | split(\" \") | {name: .[0], ph: \"X\", pid: 1, tid: 1,"
        " ts: (.[1] | tonumber), dur: (.[2] | tonumber)}]' >trace.json &&"
        " profctl import -o run.profd trace.json");
}

Test(callers, each_chain_has_its_roots_calls_and_recursion_counts_once_in_totals) {
    import_calls();
    cr_assert_str_eq(run_ok("profctl tree --callers --zone leaf" WITH_TIMES), "0 leaf 4 45 45\n"
                                                                              "1 b 1 40 18\n"
                                                                              "2 main 1 40 18\n"
                                                                              "1 leaf 2 22 22\n"
                                                                              "2 b 1 22 12\n"
                                                                              "3 main 1 22 12\n"
                                                                              "2 leaf 1 10 10\n"
                                                                              "3 b 1 10 10\n"
                                                                              "4 main 1 10 10\n"
                                                                              "1 a 1 5 5\n"
                                                                              "2 main 1 5 5");
}

Test(callers, the_roots_are_the_ranking_by_self_time) {
    import_calls();
    cr_assert_str_eq(run_ok("profctl tree --callers --depth 1" WITH_TIMES),
                     "0 leaf 4 45 45\n0 main 1 100 30\n0 a 1 20 15\n0 b 1 50 10");
    assert_contains(notes(ASK("tree --callers --search nothing")), "No name matches");
}

Test(callers, deep_recursion_gives_chains_of_a_bounded_length) {
    run_ok("jq -n '[range(5000) | {name: \"f\", ph: \"X\", pid: 1, tid: 1, ts: ., dur: (10000 - 2 *"
           " .)}]' >trace.json && profctl import -o run.profd trace.json");
    yajl_val answer = ASK("tree --callers");
    cr_assert_eq(row_count(answer), 32);
    assert_contains(notes(answer), "--depth");
    cr_assert_eq(row_count(ASK("tree --callers --depth 40")), 40);
}

Test(trees, sampled_stacks_agree_with_the_ranking_of_samples_both_ways_up) {
    run_ok(RECORD "-- burner calls deep");
    yajl_val ranking = ASK("samples"),
             callers = ASK("tree --samples --callers --depth 1 --sort total");
    const char *names[] = {"heavy", "light", "descend", "main"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        yajl_val ranked = row_named(ranking, names[i]), root = row_named(callers, names[i]);
        assert_integer(root, "count", integer(ranked, "total_samples"));
        assert_integer(root, "total_ns", integer(ranked, "total_ns"));
    }
    cr_assert_str_eq(run_ok("profctl tree --samples --search middle --depth 2" COLUMNS
                            "\"' | cut -d' ' -f1,2 | head -3"),
                     "0 middle\n1 heavy\n1 light");
    cr_assert_str_eq(run_ok("profctl tree --samples --callers --search light --depth 2" COLUMNS
                            "\"' | cut -d' ' -f1,2 | sort"),
                     "0 light\n1 descend\n1 middle");
}

Test(trees, a_zone_picks_the_samples_inside_it) {
    run_ok(RECORD "-- zoned frame");
    yajl_val tree = ASK("tree --samples --zone physics");
    assert_integer(row_named(tree, "solve"), "count",
                   integer(row_named(ASK("samples"), "solve"), "total_samples"));
    cr_assert_null(find_row(tree, "name", "paint"));
}

Test(trees, explain_points_to_the_samples_of_a_run_that_has_nothing_else) {
    run_ok(RECORD "-- burner calls");
    assert_contains(notes(ASK("explain")), "profctl samples");
}

Test(trees, diff_compares_the_samples_of_a_run_with_zones_and_chance_fails_no_gate) {
    run_ok(RECORD "-- zoned frame && mv run.profd base.profd");
    run_ok(RECORD "-- zoned frame && mv run.profd same.profd");
    run_ok(RECORD "-- zoned frame fiber fiber fiber fiber fiber");
    cr_assert_null(find_row(ask("diff base.profd run.profd"), "name", "solve"));
    yajl_val answer = ask("diff base.profd run.profd --samples");
    cr_assert_null(find_row(answer, "name", "physics"));
    assert_contains(run_ok("profctl diff base.profd run.profd --samples"), " functions; run.profd");
    cr_assert_str_eq(string(row_named(answer, "solve"), "verdict"), "slower");
    assert_integer(row_named(answer, "solve"), "new_self_ns",
                   integer(row_named(ASK("samples"), "solve"), "self_ns"));
    cr_assert_eq(run("profctl diff base.profd run.profd --samples --fail-if 'self>50%%'").status,
                 1);
    int status = run("profctl diff base.profd same.profd --samples --fail-if 'self>0%%'").status;
    cr_assert(status == 0 || status == 3, "the status is %d", status);
}
