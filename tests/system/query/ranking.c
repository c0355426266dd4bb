#include "harness.h"

SYSTEM_SUITE(ranking);

struct brackets {
    GArray *least, *most; /* sorted */
    int64_t least_sum, most_sum;
};

static int compare_numbers(gconstpointer a, gconstpointer b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static struct brackets read_brackets(const char *output, const char *name) {
    struct brackets brackets = {g_array_new(FALSE, FALSE, 8), g_array_new(FALSE, FALSE, 8), 0, 0};
    for (const char *at = output; (at = strstr(at, name));) {
        char *end;
        int64_t least = strtoll(at + strlen(name), &end, 10), most = strtoll(end, &end, 10);
        g_array_append_val(brackets.least, least);
        g_array_append_val(brackets.most, most);
        brackets.least_sum += least;
        brackets.most_sum += most;
        at = end;
    }
    g_array_sort(brackets.least, compare_numbers);
    g_array_sort(brackets.most, compare_numbers);
    return brackets;
}

static void assert_figures(yajl_val row, const char *output, const char *name,
                           const char *self_name) {
    struct brackets all = read_brackets(output, name), self = read_brackets(output, self_name);
    assert_integer(row, "count", all.least->len);
    /* The two clocks may differ by a few parts in a million. */
    assert_between(integer(row, "total_ns"), all.least_sum * 0.9999, all.most_sum * 1.0001);
    assert_between(integer(row, "self_ns"), self.least_sum * 0.9999, self.most_sum * 1.0001);
    static const struct {
        const char *key;
        unsigned percent;
    } ranks[] = {{"min_ns", 0}, {"p50_ns", 50}, {"p90_ns", 90}, {"p99_ns", 99}, {"max_ns", 100}};
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++) {
        guint place = MAX((all.least->len * ranks[i].percent + 99) / 100, 1) - 1;
        assert_between(integer(row, ranks[i].key), g_array_index(all.least, int64_t, place) * 0.99,
                       g_array_index(all.most, int64_t, place) * 1.01);
    }
    GArray *arrays[] = {all.least, all.most, self.least, self.most};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
}

Test(ranking, four_threads_of_nested_sleeps_give_the_right_counts_totals_and_percentiles) {
    const char *output = run_ok("profctl record -o run.profd -- sleepers");
    yajl_val answer = ask("query --db run.profd");
    assert_integer(answer, "lost", 0);
    cr_assert_eq(row_count(answer), 2);
    assert_integer(row_named(answer, "outer"), "count", 100);
    assert_figures(row_named(answer, "inner"), output, "inner", "inner");
    assert_figures(row_named(answer, "outer"), output, "outer", "self");
}

static int64_t count_of(const char *name, const char *filters) {
    yajl_val row = find_row(ask("query --db run.profd %s", filters), "name", name);
    return row ? integer(row, "count") : 0;
}

Test(ranking, filters_pick_processes_threads_zones_and_categories) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    cr_assert_eq(count_of("round", ""), 30);
    cr_assert_eq(count_of("round", "--thread worker-1"), 10);
    cr_assert_eq(count_of("round", "--thread 'worker*'"), 20);
    yajl_val child = find_row(ask("query --db run.profd --by thread"), "thread", "child");
    cr_assert_eq(count_of("round", text("--process %ld", integer(child, "pid"))), 10);
    cr_assert_eq(count_of("round", text("--thread %ld", integer(child, "tid"))), 10);
    cr_assert_eq(count_of("round", "--process 'te*'"), 30);
    cr_assert_eq(count_of("shop 1", ""), 2);
    cr_assert_eq(row_count(ask("query --db run.profd --category work")), 1);
    cr_assert_eq(row_count(ask("query --db run.profd --zone 'operator*'")), 2);
    cr_assert_eq(row_count(ask("query --db run.profd --top 3")), 3);
}

Test(ranking, any_top_is_the_head_of_the_whole_ranking) {
    run_ok("profctl record -o run.profd -- odd-names $(seq 300) $(seq 1 7 300)");
    run_ok("for key in self count; do profctl query --db run.profd --sort $key --format csv >all;"
           " for top in 1 2 20 149 150 151 300 301; do head -n $((top + 1)) all >head;"
           " profctl query --db run.profd --sort $key --format csv --top $top | cmp - head || exit;"
           " done; done; test $(wc -l <all) = 301");
}

Test(ranking, an_exact_name_wins_over_a_glob) {
    run_ok("profctl record -o run.profd -- odd-names 'a*' ab 'operator[]'");
    cr_assert_eq(row_count(ask("query --db run.profd --zone 'a*'")), 1);
    cr_assert_eq(row_count(ask("query --db run.profd --zone 'a?'")), 2);
    cr_assert_eq(count_of("operator[]", "--zone 'operator[]'"), 1);
}

Test(ranking, each_sort_key_orders_the_rows) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    const char *keys[][2] = {{"", "self_ns"},
                             {"--sort total", "total_ns"},
                             {"--sort count", "count"},
                             {"--sort p99", "p99_ns"},
                             {"--sort max", "max_ns"}};
    for (size_t key = 0; key < G_N_ELEMENTS(keys); key++) {
        yajl_val answer = ask("query --db run.profd %s", keys[key][0]);
        cr_assert_eq(row_count(answer), 7);
        for (size_t i = 1; i < row_count(answer); i++)
            cr_assert_geq(integer(row_at(answer, i - 1), keys[key][1]),
                          integer(row_at(answer, i), keys[key][1]));
    }
}

static int64_t sql_number(const char *query) {
    return integer(row_at(ask("sql --db run.profd \"SELECT (%s) AS n\"", query), 0), "n");
}

Test(ranking, recursion_adds_to_the_total_once) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    yajl_val row = row_named(ask("query --db run.profd"), "descend");
    assert_integer(row, "count", 150);
    assert_integer(
        row, "total_ns",
        sql_number("SELECT sum(duration_ns) FROM zones WHERE name = 'descend' AND depth = 1"));
    assert_integer(row, "self_ns", integer(row, "total_ns"));
}

Test(ranking, zones_that_cross_the_edges_of_a_range_are_clipped) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    int64_t start = sql_number("SELECT min(start_ns) FROM zones WHERE name = 'shop 1'");
    yajl_val answer =
        ask("query --db run.profd --since %ldns --until %ldns", start + 1000000, start + 6000000);
    cr_assert_eq(row_count(answer), 2);
    assert_integer(row_named(answer, "shop 1"), "total_ns", 5000000);
    assert_integer(row_named(answer, "day"), "total_ns", 5000000);
    assert_integer(row_named(answer, "day"), "self_ns", 0);
    cr_assert_eq(count_of("round", "--since -10ms --thread 'worker*'"), 0);
}

Test(ranking, the_tree_gives_each_call_path_with_its_depth) {
    run_ok("profctl record -o run.profd -- ten-rounds");
    yajl_val tree = ask("tree --db run.profd --zone round");
    cr_assert_eq(row_count(tree), 8);
    cr_assert_str_eq(string(row_at(tree, 0), "name"), "round");
    assert_integer(row_named(tree, "operator[]"), "count", 90);
    assert_integer(row_named(tree, "operator[]"), "depth", 1);
    int64_t self = 0, deepest = 0;
    for (size_t i = 0; i < row_count(tree); i++) {
        self += integer(row_at(tree, i), "self_ns");
        deepest = MAX(deepest, integer(row_at(tree, i), "depth"));
    }
    cr_assert_eq(deepest, 5);
    assert_integer(row_at(tree, 0), "total_ns", self);
    cr_assert_eq(row_count(ask("tree --db run.profd --zone round --depth 2")), 4);
}
