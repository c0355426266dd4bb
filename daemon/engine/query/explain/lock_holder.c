#include "query/explain/lock_holder.h"

#include "analysis/lock_tracker.h"
#include "base/map.h"
#include "store/read/cursor.h"

enum { FIRST_LOOK_BACK_NS = 10000000, LOOK_BACK_GROWTH = 16 };

struct blame {
    struct holder holder;
    int64_t time;
};

struct holder_search {
    const struct instance *waiter;
    const struct lock_wait *wait;
    GHashTable *blames; /* by track and zone */
    struct blame worst;
    int64_t settled;
};

static void blame_holders(struct holder_search *search, const struct lock *lock, int64_t until) {
    int64_t gap = until - search->settled;
    for (const GList *link = lock && gap > 0 ? lock->holders.head : NULL; link; link = link->next) {
        const struct lock_thread *thread = link->data;
        const struct call_site *call_site = lock_start_call_site(&thread->hold);
        if (thread->key.track == search->waiter->track)
            continue;
        struct blame *blame = map_ensure(
            search->blames, map_pair(thread->key.track, call_site->number), sizeof(*blame));
        struct stretch hold = {MAX(thread->hold.time, search->wait->time.start), until};
        if (stretch_length(hold) > stretch_length(blame->holder.time))
            blame->holder = (struct holder){process_track(lock->process, thread->key.track),
                                            lock_place_of_start(&thread->hold), hold};
        if ((blame->time += gap) > search->worst.time)
            search->worst = *blame;
    }
    search->settled = MAX(search->settled, until);
}

/* Returns whether the lock may have been taken before @since, by a holder that has not been seen
 * yet. */
static bool replay(struct holder_search *search, int64_t since) {
    const struct lock_wait *wait = search->wait;
    struct process *process = search->waiter->process;
    CLEANUP(lock_tracker_free) struct lock_tracker *locks = lock_tracker_new(NULL, NULL);
    struct scan_range range = {process, since, wait->time.end};
    struct scan scan = {&range, 1, LOCK_EVENTS, CURSOR_ALL_THREADS};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(process->catalog, &scan);
    bool has_unseen_holder = false;
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (item->event.a != wait->address)
            continue;
        blame_holders(search, lock_tracker_find(locks, process, wait->address), item->event.time);
        has_unseen_holder |= lock_tracker_apply(locks, item).mistake != MISTAKES &&
                             item->event.time >= wait->time.start;
    }
    blame_holders(search, lock_tracker_find(locks, process, wait->address), wait->time.end);
    /* A shorter wait, with no sign of a holder, is just the cost of taking the lock. */
    enum { REAL_WAIT_NS = 10000 };
    return has_unseen_holder || (!search->worst.time && stretch_length(wait->time) > REAL_WAIT_NS);
}

struct holder holder_during(const struct instance *waiter, const struct lock_wait *wait) {
    for (int64_t back = FIRST_LOOK_BACK_NS;; back *= LOOK_BACK_GROWTH) {
        g_autoptr(GHashTable) blames = map_new(g_free);
        struct holder_search search = {waiter, wait, blames, .settled = wait->time.start};
        int64_t since = wait->time.start - back;
        if (!replay(&search, since) || since <= waiter->process->start)
            return search.worst.holder;
    }
}
