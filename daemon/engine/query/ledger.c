#include "query/ledger.h"

#include "base/map.h"

/* An address that has had more names than this starts a new lock for each. */
enum { NAMES_SEARCHED = 32 };

static void lock_free(void *data) {
    struct lock *lock = data;
    histogram_clear(&lock->waits);
    histogram_clear(&lock->holds);
    g_free(lock);
}

struct ledger *ledger_new(void) {
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){.locks = g_ptr_array_new_with_free_func(lock_free),
                              .uses = g_ptr_array_new(),
                              .parties = g_ptr_array_new(),
                              .addresses = map_new((GDestroyNotify)g_hash_table_unref),
                              .uses_by_key = map_new(g_free),
                              .parties_by_key = map_new(g_free),
                              .origins = origins_new()};
    return ledger;
}

void ledger_free(struct ledger *ledger) {
    if (!ledger)
        return;
    g_ptr_array_unref(ledger->locks);
    g_ptr_array_unref(ledger->uses);
    g_ptr_array_unref(ledger->parties);
    g_hash_table_unref(ledger->addresses);
    g_hash_table_unref(ledger->uses_by_key);
    g_hash_table_unref(ledger->parties_by_key);
    origins_free(ledger->origins);
    g_free(ledger);
}

/* A site without a name of its own has its function's, which says nothing of the lock. */
static bool may_name(const struct site *site, const struct lock *lock) {
    const struct site *first = lock->origin->site;
    return site == first || strcmp(site->name, first->name) == 0 ||
           strcmp(site->name, site->function) == 0 || strcmp(first->name, first->function) == 0;
}

/* Memory is reused, so an idle lock's address under another name is another lock. */
static struct lock *find_lock(struct ledger *ledger, const struct item *item) {
    GHashTable *addresses = map_get(ledger->addresses, (uint64_t)item->process->id);
    if (!addresses)
        map_set(ledger->addresses, (uint64_t)item->process->id, addresses = map_new(NULL));
    const struct site *site = process_site(item->process, item->event.site);
    struct lock *newest = map_get(addresses, item->event.a), *lock = newest;
    if (lock && (lock->holders.length || lock->n_waiters || may_name(site, lock)))
        return lock;
    for (int tried = 0; lock && !may_name(site, lock); tried++)
        lock = tried < NAMES_SEARCHED && lock->same_address != newest ? lock->same_address : NULL;
    if (!lock) {
        g_ptr_array_add(ledger->locks, lock = g_new(struct lock, 1));
        *lock = (struct lock){.process = item->process,
                              .address = item->event.a,
                              .origin = origins_find(ledger->origins, item, item->event.site),
                              .number = ledger->locks->len,
                              .same_address = newest ? newest->same_address : lock};
        if (newest)
            newest->same_address = lock;
    }
    map_set(addresses, item->event.a, lock);
    return lock;
}

static struct party *find_party(struct ledger *ledger, struct lock *lock, uint32_t track) {
    struct party *party =
        map_ensure(ledger->parties_by_key, map_pair(lock->number, track), sizeof(*party));
    if (!party->lock) {
        *party = (struct party){.lock = lock, .track = track, .link.data = party};
        g_ptr_array_add(ledger->parties, party);
    }
    return party;
}

static struct stint stint_new(struct ledger *ledger, struct lock *lock, const struct item *item) {
    const struct origin *origin = origins_find(ledger->origins, item, item->event.site);
    struct lock_use *use =
        map_ensure(ledger->uses_by_key, map_pair(lock->number, origin->number), sizeof(*use));
    if (!use->lock) {
        *use = (struct lock_use){.lock = lock, .origin = origin};
        g_ptr_array_add(ledger->uses, use);
    }
    return (struct stint){use, item->event.time,
                          item->event.flags & LOCK_SHARED ? MODE_SHARED : MODE_EXCLUSIVE,
                          scope_picks_place(item)};
}

/* Adds to a figure of the lock, the party and the use alike. */
#define ADD(party, use, figure, amount)                                                            \
    do {                                                                                           \
        int64_t amount_ = (amount);                                                                \
        (party)->lock->sums.figure += amount_;                                                     \
        (party)->sums.figure += amount_;                                                           \
        (use)->sums.figure += amount_;                                                             \
    } while (0)

static struct party *first_holder(const struct lock *lock) {
    return lock->holders.head ? lock->holders.head->data : NULL;
}

static bool is_held_against(const struct lock *lock, enum lock_mode mode) {
    const struct party *holder = first_holder(lock);
    return holder && (mode == MODE_EXCLUSIVE || holder->hold.mode == MODE_EXCLUSIVE);
}

static int64_t turns_against(const struct lock *lock, enum lock_mode mode) {
    return lock->turns[MODE_EXCLUSIVE] + (mode == MODE_EXCLUSIVE ? lock->turns[MODE_SHARED] : 0);
}

/* Shared holders split the blame equally. */
static void settle(struct lock *lock, int64_t time) {
    int64_t gap = time - MAX(lock->settled, lock->process->since);
    lock->settled = time;
    for (enum lock_mode mode = 0; mode < LOCK_MODES && gap > 0; mode++)
        if (lock->picked_waiters[mode] && is_held_against(lock, mode))
            lock->blame += (long double)gap * lock->picked_waiters[mode] / lock->holders.length;
}

/* The part of it that the filters pick, or -1 if there is none. */
static int64_t picked_length(const struct stint *stint, int64_t end) {
    int64_t since = stint->use->lock->process->since;
    return stint->picked && end >= since ? MAX(end - MAX(stint->start, since), 0) : -1;
}

static void add_wait(struct party *party, const struct stint *wait, int64_t time) {
    int64_t length = picked_length(wait, time);
    if (length < 0)
        return;
    ADD(party, wait->use, wait, length);
    ADD(party, wait->use, shared_wait, wait->mode == MODE_SHARED ? length : 0);
    histogram_add(&party->lock->waits, length);
}

static void add_hold(struct party *party, int64_t time) {
    const struct stint *hold = &party->hold;
    int64_t length = picked_length(hold, time);
    int64_t blocking =
        (int64_t)MIN(party->lock->blame - party->blame_at_hold + 0.5, TRACE_MAX_TIME);
    ADD(party, hold->use, blocking, blocking);
    if (blocking > hold->use->worst_blocking) {
        hold->use->worst_blocking = blocking;
        hold->use->worst_track = party->track;
    }
    if (length < 0)
        return;
    ADD(party, hold->use, hold, length);
    ADD(party, hold->use, shared_hold, hold->mode == MODE_SHARED ? length : 0);
    histogram_add(&party->lock->holds, length);
}

static void stop_waiting(struct party *party) {
    party->lock->n_waiters -= party->wait.use != NULL;
    party->lock->picked_waiters[party->wait.mode] -= party->is_counted_waiting;
    party->is_counted_waiting = false;
    party->wait.use = NULL;
}

static void start_waiting(struct party *party, struct stint wait) {
    struct lock *lock = party->lock;
    stop_waiting(party);
    party->wait = wait;
    party->turns_at_wait = turns_against(lock, wait.mode);
    /* A holder that asks again waits for the others, if any, and not for itself. */
    bool is_sole_holder = party->hold.use && lock->holders.length == 1;
    party->found_it_held = !is_sole_holder && is_held_against(lock, wait.mode);
    party->is_counted_waiting = !is_sole_holder && wait.picked;
    lock->picked_waiters[wait.mode] += party->is_counted_waiting;
    lock->n_waiters++;
}

static void stop_holding(struct party *party, int64_t time) {
    add_hold(party, time);
    g_queue_unlink(&party->lock->holders, &party->link);
    party->hold.use = NULL;
}

/* Holders that cannot be holding any longer announce their release late, or it was lost. */
static void start_holding(struct party *party, struct stint hold) {
    struct lock *lock = party->lock;
    while (is_held_against(lock, hold.mode))
        stop_holding(first_holder(lock), hold.start);
    party->hold = hold;
    party->releases_due = 1;
    party->blame_at_hold = lock->blame;
    g_queue_push_tail_link(&lock->holders, &party->link);
    lock->turns[hold.mode]++;
}

static void acquire(struct party *party, struct stint hold) {
    bool contended =
        party->wait.use && (party->found_it_held ||
                            turns_against(party->lock, party->wait.mode) != party->turns_at_wait);
    struct stint wait = hold;
    wait.start = party->wait.use ? party->wait.start : hold.start;
    add_wait(party, &wait, hold.start);
    stop_waiting(party);
    if (picked_length(&hold, hold.start) >= 0) {
        ADD(party, hold.use, count, 1);
        ADD(party, hold.use, shared, hold.mode == MODE_SHARED);
        ADD(party, hold.use, recursive, party->hold.use != NULL);
        ADD(party, hold.use, contended, contended);
    }
    if (!party->hold.use) {
        start_holding(party, hold);
    } else if (party->hold.mode == MODE_SHARED && hold.mode == MODE_EXCLUSIVE) {
        int64_t releases_due = party->releases_due;
        start_holding(party, hold);
        party->releases_due += releases_due;
    } else {
        party->releases_due++;
    }
}

static void fail(struct party *party, struct stint attempt) {
    ADD(party, attempt.use, failed, picked_length(&attempt, attempt.start) >= 0);
    if (party->wait.use)
        add_wait(party, &party->wait, attempt.start);
    stop_waiting(party);
}

/* The mode is not looked at, since pthread_rwlock_unlock() does not know it. */
static bool release(struct party *party, int64_t time) {
    /* Like a semaphore, an exclusive lock may be released by a thread that did not take it. */
    if (party->releases_due == 0 && is_held_against(party->lock, MODE_SHARED))
        party = first_holder(party->lock);
    if (party->releases_due == 0)
        return false;
    if (--party->releases_due == 0 && party->hold.use)
        stop_holding(party, time);
    return true;
}

enum mistake ledger_apply(struct ledger *ledger, const struct item *item) {
    struct lock *lock = find_lock(ledger, item);
    struct party *party = find_party(ledger, lock, item->track);
    settle(lock, item->event.time);
    unsigned step = item->event.flags & ~(unsigned)LOCK_SHARED;
    if (step == LOCK_WAITING) {
        start_waiting(party, stint_new(ledger, lock, item));
    } else if (step == LOCK_ACQUIRED) {
        acquire(party, stint_new(ledger, lock, item));
    } else if (step == LOCK_FAILED) {
        fail(party, stint_new(ledger, lock, item));
    } else if (step == LOCK_RELEASED && !release(party, item->event.time)) {
        lock->unmatched_unlocks += scope_picks(item);
        return MISTAKE_UNMATCHED_UNLOCK;
    }
    return MISTAKES;
}

const struct lock *ledger_lock_at(const struct ledger *ledger, const struct process *process,
                                  uint64_t address) {
    GHashTable *addresses = map_get(ledger->addresses, (uint64_t)process->id);
    return addresses ? map_get(addresses, address) : NULL;
}

void ledger_finish(struct ledger *ledger) {
    POINTERS_FOR_EACH(struct party, party, ledger->parties) {
        struct lock *lock = party->lock;
        int64_t end = MAX(scope_end(lock->process), lock->settled);
        settle(lock, end);
        if (party->wait.use) {
            add_wait(party, &party->wait, end);
            lock->waiting += picked_length(&party->wait, end) >= 0;
        }
        if (party->hold.use) {
            add_hold(party, end);
            lock->held += picked_length(&party->hold, end) >= 0;
        }
    }
    POINTERS_FOR_EACH(const struct lock_use, use, ledger->uses) {
        const struct lock_use *worst = use->lock->worst_use;
        if (use->sums.blocking > (worst ? worst->sums.blocking : 0))
            use->lock->worst_use = use;
    }
}
