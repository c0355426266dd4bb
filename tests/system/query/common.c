#include "common.h"

const char *play_to(int status, const char *arguments) {
    struct outcome outcome =
        run("ulimit -c 0; profctl record -o run.profd -- scenes %s", arguments);
    cr_assert_eq(outcome.status, status, "status %d:\n%s", outcome.status, outcome.err);
    return outcome.out;
}

static int compare_numbers(gconstpointer a, gconstpointer b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static GArray *read_column(const char *output, const char *label, int column) {
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        if (g_strv_length(words) == 3 && strcmp(words[0], label) == 0)
            g_array_append_vals(numbers, &(int64_t){strtoll(words[column], NULL, 10)}, 1);
    }
    cr_assert_gt(numbers->len, 0, "no '%s' in:\n%s", label, output);
    g_array_sort(numbers, compare_numbers);
    return numbers;
}

struct bounds sum_of(const char *output, const char *label) {
    g_autoptr(GArray) least = read_column(output, label, 1);
    g_autoptr(GArray) most = read_column(output, label, 2);
    struct bounds sum = {0};
    for (guint i = 0; i < least->len; i++) {
        sum.least += g_array_index(least, int64_t, i);
        sum.most += g_array_index(most, int64_t, i);
    }
    return sum;
}

struct bounds ranked(const char *output, const char *label, guint rank) {
    g_autoptr(GArray) least = read_column(output, label, 1);
    g_autoptr(GArray) most = read_column(output, label, 2);
    cr_assert_leq(rank, least->len);
    return (struct bounds){g_array_index(least, int64_t, rank - 1),
                           g_array_index(most, int64_t, rank - 1)};
}

static bool has(yajl_val row, const char *key, const char *value) {
    return !is_null(row, key) && strcmp(string(row, key), value) == 0;
}

yajl_val row_with(yajl_val answer, const char *key, const char *value, const char *other_key,
                  const char *other_value) {
    size_t i = 0;
    while (i < row_count(answer) &&
           !(has(row_at(answer, i), key, value) && has(row_at(answer, i), other_key, other_value)))
        i++;
    cr_assert_lt(i, row_count(answer), "no row has %s '%s' and %s '%s'", key, value, other_key,
                 other_value);
    return row_at(answer, i);
}

const char *joined(yajl_val answer, const char *kind, const char *key) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < row_count(answer); i++)
        if (has(row_at(answer, i), "kind", kind))
            g_string_append_printf(list, "%s%s", list->len ? "|" : "",
                                   string(row_at(answer, i), key));
    return text("%s", list->str);
}

const char *run_in_little_memory(const char *command) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitizer cannot start under a limit on memory");
    return run_ok("ulimit -d 32768; %s", command);
}
