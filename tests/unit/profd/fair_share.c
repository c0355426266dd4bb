#include "collect/fair_share.h"

#include "base/map.h"

#include <criterion/criterion.h>

#define MS INT64_C(1000000)

/* Every producer always has a backlog, and each of its batches costs what @batch_ns says. */
static void share_time(struct producer *producers, const int64_t *batch_ns, int64_t *spent_ns,
                       int count) {
    struct fair_share *share = fair_share_new();
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (int i = 0; i < count; i++) {
        producers[i].unread = 1;
        g_ptr_array_add(waiting, &producers[i]);
    }
    for (int i = 0; i < 5000; i++) {
        g_autoptr(GPtrArray) round = g_ptr_array_new();
        fair_share_pick(share, waiting, round);
        cr_assert_gt(round->len, 0);
        POINTERS_FOR_EACH(struct producer, producer, round) {
            producer->work_ns = batch_ns[producer - producers];
            spent_ns[producer - producers] += producer->work_ns;
            fair_share_charge(share, producer);
            g_ptr_array_add(waiting, producer);
        }
    }
    fair_share_free(share);
}

static void assert_near(int64_t a, int64_t b) {
    cr_assert_lt(llabs(a - b), b / 20, "%lld and %lld ns", (long long)a, (long long)b);
}

Test(fair_share, a_user_whose_batches_cost_more_gets_no_more_time) {
    struct producer producers[] = {{.uid = 1}, {.uid = 2}};
    int64_t spent_ns[2] = {0};
    share_time(producers, (int64_t[]){2 * MS, 100 * MS}, spent_ns, 2);
    assert_near(spent_ns[0], spent_ns[1]);
}

Test(fair_share, a_user_with_more_processes_gets_no_more_time_and_shares_it_among_them) {
    struct producer producers[] = {{.uid = 1}, {.uid = 2}, {.uid = 2}, {.uid = 2}};
    int64_t spent_ns[4] = {0};
    share_time(producers, (int64_t[]){5 * MS, 2 * MS, 5 * MS, 50 * MS}, spent_ns, 4);
    assert_near(spent_ns[0], spent_ns[1] + spent_ns[2] + spent_ns[3]);
    assert_near(spent_ns[1], spent_ns[3]);
    assert_near(spent_ns[2], spent_ns[3]);
}
