#include "model.h"

#include "base/cleanup.h"

#include <criterion/criterion.h>

static int64_t random_duration(GRand *random, int bits) {
    uint64_t value = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return (int64_t)(value >> (64 - g_rand_int_range(random, 1, bits + 1)));
}

Test(histogram, every_percentile_is_within_one_percent_after_merging_saving_and_loading) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int bits = 1; bits <= 63; bits++) {
        g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(int64_t));
        struct histogram parts[3] = {0}, all = {0};
        for (int left = g_rand_int_range(random, 1, 300); left > 0; left--) {
            int64_t value = random_duration(random, bits);
            g_array_append_val(values, value);
            histogram_add(&parts[left % 2], value);
        }
        CLEANUP(bytes_clear) struct bytes saved = {0};
        histogram_merge(&all, &parts[0]);
        histogram_save(&parts[1], &saved);
        histogram_save(&parts[2], &saved);
        struct reader in = reader_of(saved.data, saved.length);
        histogram_load(&all, &in);
        histogram_load(&all, &in);
        cr_assert(!in.broken && reader_left(&in) == 0);
        for (unsigned percent = 0; percent <= 100; percent++) {
            int64_t truth = model_percentile(values, percent);
            cr_assert_leq(llabs(histogram_percentile(&all, percent) - truth),
                          percent % 100 ? truth / 100 : 0, "p%u of %d bits", percent, bits);
        }
        histogram_clear(&parts[0]);
        histogram_clear(&parts[1]);
        histogram_clear(&all);
    }
}

Test(histogram, an_empty_one_has_percentiles_of_zero) {
    cr_assert_eq(histogram_percentile(&(struct histogram){0}, 50), 0);
}

Test(histogram, skipping_a_saved_one_stops_at_its_end) {
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int calls = 0; calls < 1000; calls += 1 + calls / 8) {
        struct histogram histogram = {0};
        int32_t spread = 1 << g_rand_int_range(random, 1, 20);
        for (int call = 0; call < calls; call++)
            histogram_add(&histogram, 1000 + g_rand_int_range(random, 0, spread));
        CLEANUP(bytes_clear) struct bytes saved = {0};
        histogram_save(&histogram, &saved);
        histogram_clear(&histogram);
        static const uint8_t next[16] = {0};
        bytes_add(&saved, next, sizeof(next));
        struct reader in = reader_of(saved.data, saved.length);
        histogram_load(NULL, &in);
        cr_assert(!in.broken && reader_left(&in) == sizeof(next), "%d calls", calls);
    }
}
