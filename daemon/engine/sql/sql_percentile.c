/* The aggregate percentile(X, P). It means what SQLite's own optional function of that name does.
 */
#include "sql/sql_views.h"

#include <math.h>

struct percentile {
    double *values;
    size_t count, capacity;
    double percent;
};

static bool is_number(sqlite3_value *value) {
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

static void add_value(sqlite3_context *out, int argc, sqlite3_value **argv) {
    (void)argc;
    struct percentile *state = sqlite3_aggregate_context(out, sizeof(*state));
    if (!state)
        return sqlite3_result_error_nomem(out);
    double percent = sqlite3_value_double(argv[1]), value = sqlite3_value_double(argv[0]);
    if (!is_number(argv[1]) || percent < 0 || percent > 100 ||
        (state->count && percent != state->percent))
        return sqlite3_result_error(
            out, "percentile(X, P) needs one P, from 0 to 100, for all rows", -1);
    if (sqlite3_value_type(argv[0]) == SQLITE_NULL)
        return;
    if (!is_number(argv[0]) || !isfinite(value))
        return sqlite3_result_error(
            out, "percentile(X, P) needs each X to be a finite number or NULL", -1);
    if (state->count == state->capacity) {
        /* From SQLite's allocator, so that the limit on a statement's memory applies. */
        size_t capacity = MAX(state->capacity + state->capacity / 2, 16);
        double *values = sqlite3_realloc64(state->values, capacity * sizeof(*values));
        if (!values)
            return sqlite3_result_error_nomem(out);
        state->values = values;
        state->capacity = capacity;
    }
    state->percent = percent;
    state->values[state->count++] = value;
}

/* Quickselect: puts the value of @rank in its sorted place, with none smaller after it. */
static double select_rank(double *values, size_t count, ssize_t rank) {
    for (ssize_t low = 0, high = (ssize_t)count - 1; low < high;) {
        double pivot = values[low + g_random_int() % (high - low + 1)];
        ssize_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left > right)
                break;
            double swapped = values[left];
            values[left++] = values[right];
            values[right--] = swapped;
        }
        if (right < rank)
            low = left;
        if (rank < left)
            high = right;
    }
    return values[rank];
}

static void give_result(sqlite3_context *out) {
    struct percentile *state = sqlite3_aggregate_context(out, 0);
    if (!state || state->count == 0)
        return;
    double place = state->percent * (double)(state->count - 1) / 100;
    size_t rank = (size_t)place;
    double result = select_rank(state->values, state->count, (ssize_t)rank);
    if (place > (double)rank)
        result += (place - (double)rank) *
                  (select_rank(state->values + rank + 1, state->count - rank - 1, 0) - result);
    sqlite3_result_double(out, result);
    sqlite3_free(state->values);
}

int sql_percentile_register(sqlite3 *handle) {
    return sqlite3_create_function(handle, "percentile", 2,
                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, NULL,
                                   NULL, add_value, give_result);
}
