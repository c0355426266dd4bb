#include "table/top_n.h"

#include <criterion/criterion.h>

Test(top_n, it_keeps_the_highest_in_order_and_counts_all_under_any_limit) {
    for (int64_t limit = 0; limit <= 12; limit++) {
        CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, sizeof(int64_t));
        for (int64_t i = 0; i < 10; i++)
            top_n_add(top_n, &(int64_t){i * 7 % 10}, i * 7 % 10, 0);
        GPtrArray *rows = top_n_rows(top_n, NULL);
        cr_assert_eq(top_n_count(top_n), 10);
        cr_assert_eq(rows->len, MIN(limit, 10));
        for (guint i = 0; i < rows->len; i++)
            cr_assert_eq(*(int64_t *)rows->pdata[i], 9 - i);
    }
}
