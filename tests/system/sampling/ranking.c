#include "common.h"

SAMPLING_SUITE(ranking);

#define RECORD_FUNCTIONS "profctl record -o run.profd --functions "

/* A host that takes the CPU away adds or drops some samples. */
#define assert_cpu_ms(answer, name, milliseconds)                                                  \
    assert_between(integer(row_named(answer, name), "self_cpu_ns"), (milliseconds)*0.6e6,          \
                   (milliseconds)*1.5e6)

static int64_t sum_of(yajl_val answer, const char *name, const char *key) {
    int64_t sum = 0;
    for (size_t i = 0; i < row_count(answer); i++)
        if (!name || strcmp(string(row_at(answer, i), "name"), name) == 0)
            sum += integer(row_at(answer, i), key);
    return sum;
}

static void assert_has_no_calls(yajl_val row) {
    static const char *const keys[] = {"count", "min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        cr_assert(is_null(row, keys[i]), "%s has %s", string(row, "name"), keys[i]);
}

Test(ranking, samples_split_a_zone_among_the_untraced_functions_inside_it) {
    run_ok(RECORD_FUNCTIONS "-- partly-traced steps outside");
    yajl_val answer = ASK("query --top 0"), step = row_named(answer, "step");
    assert_cpu_ms(answer, "leaf", 120);
    assert_cpu_ms(answer, "middle", 60);
    assert_cpu_ms(answer, "step", 80);
    assert_cpu_ms(answer, "outside", 100);
    cr_assert_str_eq(string(step, "source"), "traced");
    assert_integer(step, "count", 20);
    yajl_val middle = row_named(answer, "middle");
    cr_assert_str_eq(string(middle, "source"), "sampled");
    assert_has_no_calls(middle);
    cr_assert_geq(integer(middle, "total_ns") + 2,
                  sum_of(answer, "middle", "self_ns") + sum_of(answer, "leaf", "self_ns"));

    yajl_val inside = ASK("tree --zone step --top 0");
    int64_t total = integer(step, "total_ns");
    assert_between(sum_of(inside, NULL, "self_ns"), total * 0.97, total + 100);
    assert_integer(row_named(ASK("query --zone leaf"), "leaf"), "self_ns",
                   sum_of(answer, "leaf", "self_ns"));
}

Test(ranking, the_tree_the_flame_graph_and_the_ranking_agree) {
    run_ok(RECORD_FUNCTIONS "-- partly-traced steps nap");
    yajl_val flat = ASK("query --top 0"), tree = ASK("tree --top 0");
    static const char *const names[] = {"main", "step", "middle", "leaf", "nap"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        int64_t self = sum_of(flat, names[i], "self_ns");
        assert_between(sum_of(tree, names[i], "self_ns"), self - 10, self + 10);
    }
    yajl_val middle = row_named(tree, "middle");
    cr_assert_str_eq(string(middle, "source"), "sampled");
    cr_assert(is_null(middle, "count"));
    assert_integer(middle, "depth", 2);
    assert_contains(run_ok("profctl export --format folded --db run.profd"),
                    text("main;step;middle %lld\n", (long long)integer(middle, "self_ns")));
    assert_contains(run_ok("profctl report --db run.profd -o page.html && cat page.html"),
                    ">sampled<");
}

Test(ranking, blocked_time_stays_with_the_zone_and_the_usual_order_leaves_it_out) {
    run_ok(RECORD_FUNCTIONS "-- partly-traced nap outside");
    yajl_val by_cpu = ASK("query"), nap = row_named(by_cpu, "nap");
    cr_assert_str_eq(string(row_at(by_cpu, 0), "name"), "outside");
    cr_assert_geq(integer(nap, "self_ns"), 395e6);
    cr_assert_lt(integer(nap, "self_cpu_ns"), 20e6);
    assert_contains(notes(ASK("query --zone nap")), "--sort self ");
    assert_contains(notes(ASK("query --zone nap --sort self")), "--sort self_cpu");
}

Test(ranking, a_dropped_function_is_one_row_without_a_count) {
    run_ok(RECORD_FUNCTIONS "-- partly-traced tiny && mv run.profd sampled.profd");
    yajl_val answer = ask("query --zone tiny --db sampled.profd");
    cr_assert_eq(row_count(answer), 1);
    cr_assert_str_eq(string(row_at(answer, 0), "source"), "sampled");
    assert_has_no_calls(row_at(answer, 0));

    run_ok(RECORD_FUNCTIONS "--no-sample -- partly-traced tiny");
    yajl_val dropped = row_named(ASK("query"), "tiny");
    assert_has_no_calls(dropped);
    cr_assert(is_null(dropped, "total_ns") && is_null(row_named(ASK("tree"), "tiny"), "count"));
    cr_assert_eq(run("profctl diff run.profd run.profd --zone tiny --fail-if 'count>1%%'").status,
                 3);
}

Test(ranking, a_call_that_a_forked_child_goes_on_in_stays_counted) {
    run_ok(RECORD_FUNCTIONS "-- partly-traced fork steps");
    assert_integer(row_named(ASK("query --top 0"), "main"), "count", 1);
    assert_cpu_ms(ASK("query --top 0"), "leaf", 120);
}

Test(ranking, time_in_the_hooks_is_no_functions_own) {
    run_ok(RECORD "--functions=all -- partly-traced tiny");
    yajl_val answer = ASK("query --top 0");
    cr_assert_lt(sum_of(answer, NULL, "self_cpu_ns"),
                 integer(row_named(answer, "main"), "on_cpu_ns") * 0.6);
    cr_assert_null(find_row(answer, "name", "__cyg_profile_func_enter"));
}

Test(ranking, short_zones_that_are_kept_only_in_sums_are_not_counted_twice) {
    run_ok(RECORD_FUNCTIONS "--min-duration 10s -- partly-traced steps");
    yajl_val answer = ASK("query --top 0");
    assert_cpu_ms(answer, "leaf", 120);
    cr_assert_leq(sum_of(answer, NULL, "self_ns"),
                  integer(row_named(answer, "main"), "total_ns") + 100e6);
    assert_integer(row_named(ASK("tree --top 0"), "middle"), "depth", 2);
}

Test(ranking, zones_placed_by_hand_keep_their_self_time) {
    run_ok(RECORD "-- zoned loose frame");
    yajl_val answer = ASK("query --top 0"), physics = row_named(answer, "physics");
    cr_assert_null(find_row(answer, "source", "sampled"));
    assert_integer(physics, "self_ns", integer(physics, "total_ns"));
    assert_integer(physics, "self_cpu_ns", integer(physics, "on_cpu_ns"));
    yajl_val frame = row_named(answer, "frame");
    assert_integer(frame, "on_cpu_ns", sum_of(answer, NULL, "self_cpu_ns"));
}

Test(ranking, a_run_without_zones_is_ranked_by_its_samples) {
    run_ok(RECORD "-- burner calls");
    yajl_val first = row_at(ASK("query"), 0);
    cr_assert_str_eq(string(first, "name"), "heavy");
    assert_integer(first, "self_ns", integer(row_named(ASK("samples"), "heavy"), "self_ns"));
}

Test(ranking, where_sampling_is_refused_callers_keep_the_time) {
    struct outcome outcome = run("without-perf " RECORD_FUNCTIONS "-- partly-traced steps");
    cr_assert_eq(outcome.status, 0);
    yajl_val answer = ASK("query"), step = row_named(answer, "step");
    cr_assert_null(find_row(answer, "source", "sampled"));
    assert_integer(step, "self_ns", integer(step, "total_ns"));
    cr_assert(is_null(step, "self_cpu_ns"));
    assert_contains(notes(answer), "perf_event_paranoid");
}

Test(ranking, diff_compares_sampled_time_but_no_calls) {
    run_ok(RECORD_FUNCTIONS "-- partly-traced steps && mv run.profd base.profd");
    run_ok(RECORD_FUNCTIONS "-- partly-traced steps leaves leaves");
    yajl_val leaf = row_named(ask("diff base.profd run.profd --top 0"), "leaf");
    cr_assert_str_eq(string(leaf, "source"), "sampled");
    cr_assert_gt(integer(leaf, "new_self_ns"), integer(leaf, "base_self_ns"));
    cr_assert(is_null(leaf, "new_count") && is_null(leaf, "new_p99_ns"));
    cr_assert_eq(run("profctl diff base.profd base.profd --zone leaf --fail-if 'self>90%%'").status,
                 0);
    struct outcome by_count =
        run("profctl diff base.profd run.profd --zone leaf --fail-if 'count>1%%'");
    assert_contains(by_count.out, "CANNOT TELL");
    assert_contains(by_count.out, "not counted");
}
