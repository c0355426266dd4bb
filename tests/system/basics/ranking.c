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
