#include "table/listing.h"

#include <criterion/criterion.h>

Test(listing, it_keeps_the_highest_in_order_and_counts_all_under_any_limit) {
    for (int64_t limit = 0; limit <= 12; limit++) {
        CLEANUP(listing_free) struct listing *listing = listing_new(limit, sizeof(int64_t));
        for (int64_t i = 0; i < 10; i++)
            listing_add(listing, &(int64_t){i * 7 % 10}, i * 7 % 10, 0);
        GPtrArray *rows = listing_rows(listing, NULL);
        cr_assert_eq(listing_count(listing), 10);
        cr_assert_eq(rows->len, MIN(limit, 10));
        for (guint i = 0; i < rows->len; i++)
            cr_assert_eq(*(int64_t *)rows->pdata[i], 9 - i);
    }
}
