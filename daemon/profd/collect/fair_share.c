#include "collect/fair_share.h"

#include "base/map.h"

/* How far ahead a producer may be and still be picked. This covers several plain batches, so that
 * similar producers keep being read in parallel. */
#define ALLOWED_LEAD_NS INT64_C(15000000)

struct user {
    int64_t lead_ns; /* how much more time it has had than the user who had least */
    int64_t least_producer_lead_ns;
    int waiting, picked;
};

struct fair_share {
    GHashTable *users; /* by uid */
};

struct fair_share *fair_share_new(void) {
    struct fair_share *share = g_new(struct fair_share, 1);
    share->users = map_new(g_free);
    return share;
}

void fair_share_free(struct fair_share *share) {
    g_hash_table_unref(share->users);
    g_free(share);
}

static gboolean has_nothing_waiting(void *uid, void *user, void *data) {
    (void)uid, (void)data;
    return ((const struct user *)user)->waiting == 0;
}

/* Afterwards the least lead among the users is 0. */
static void count_waiting(struct fair_share *share, GPtrArray *waiting) {
    MAP_FOR_EACH(struct user, user, share->users)
        user->waiting = user->picked = 0;
    int64_t least_ns = INT64_MAX;
    POINTERS_FOR_EACH(const struct producer, producer, waiting) {
        struct user *user = map_ensure(share->users, producer->uid, sizeof(*user));
        if (user->waiting++ == 0 || producer->lead_ns < user->least_producer_lead_ns)
            user->least_producer_lead_ns = producer->lead_ns;
        least_ns = MIN(least_ns, user->lead_ns);
    }
    g_hash_table_foreach_remove(share->users, has_nothing_waiting, NULL);
    MAP_FOR_EACH(struct user, user, share->users)
        user->lead_ns -= least_ns;
}

void fair_share_pick(struct fair_share *share, GPtrArray *waiting, GPtrArray *round) {
    count_waiting(share, waiting);
    int kept = 0;
    POINTERS_FOR_EACH(struct producer, producer, waiting) {
        struct user *user = map_get(share->users, producer->uid);
        producer->lead_ns -= user->least_producer_lead_ns;
        if (user->lead_ns <= ALLOWED_LEAD_NS && producer->lead_ns <= ALLOWED_LEAD_NS &&
            user->picked++ < FAIR_SHARE_PICKS_PER_USER)
            g_ptr_array_add(round, producer);
        else
            waiting->pdata[kept++] = producer;
    }
    g_ptr_array_set_size(waiting, kept);
}

void fair_share_charge(struct fair_share *share, struct producer *producer) {
    struct user *user = map_get(share->users, producer->uid);
    user->lead_ns += producer->work_ns;
    producer->lead_ns = producer->unread ? producer->lead_ns + producer->work_ns : 0;
    producer->work_ns = 0;
}
