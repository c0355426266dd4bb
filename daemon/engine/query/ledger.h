/* ledger.h: replays lock events, at a cost that does not grow with the number of waiters. The
 * filters pick acquisitions and waits; whoever made a picked one wait is blamed, picked or not. */
#pragma once

#include "analysis/scope.h"
#include "trace/histogram.h"

#define LEDGER_EVENTS EVENT_BIT(EVENT_LOCK)

enum lock_mode { MODE_EXCLUSIVE, MODE_SHARED, LOCK_MODES };

struct lock_sums {
    int64_t count, shared, recursive, contended, failed;
    int64_t wait, hold, shared_wait, shared_hold;
    int64_t blocking; /* how long others waited meanwhile, added up */
};

struct lock {
    struct process *process;
    uint64_t address;
    const struct origin *origin; /* of its first event */
    uint32_t number;
    struct lock *same_address; /* a ring of the locks that have had this address */
    struct lock_sums sums;
    struct histogram waits, holds;
    int64_t unmatched_unlocks, held, waiting; /* the last two as of ledger_finish() */
    const struct lock_use *worst_use;         /* the one that blocked most, likewise */

    GQueue holders; /* of parties: one exclusive, or any number of shared ones */
    int64_t n_waiters, picked_waiters[LOCK_MODES], turns[LOCK_MODES];
    /* A running total of the blame that a holder has earned, up to @settled. */
    long double blame;
    int64_t settled;
};

/* What one line of source, within one chain of zones, did with a lock. */
struct lock_use {
    struct lock *lock;
    const struct origin *origin;
    struct lock_sums sums;
    uint32_t worst_track; /* whose single hold blocked most */
    int64_t worst_blocking;
};

/* A wait or a hold that has begun. */
struct stint {
    struct lock_use *use; /* NULL if there is none */
    int64_t start;
    enum lock_mode mode;
    bool picked;
};

/* What one thread or fiber did with a lock. */
struct party {
    struct lock *lock;
    uint32_t track;
    struct lock_sums sums;
    struct stint wait, hold;

    GList link;
    int64_t releases_due, turns_at_wait;
    bool found_it_held, is_counted_waiting;
    long double blame_at_hold;
};

struct ledger {
    GPtrArray *locks, *uses, *parties; /* in order of first use */
    GHashTable *addresses;             /* by process, maps to the newest lock at each address */
    GHashTable *uses_by_key, *parties_by_key;
    struct origins *origins;
};

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);
DEFINE_CLEANUP(struct ledger *, ledger_free)
/* Needs every thread's events, in order, from the start. Returns the mistake that the event is,
 * whether or not the filters pick it, or MISTAKES if it is none. */
enum mistake ledger_apply(struct ledger *ledger, const struct item *item);
/* The lock that was last used at @address, or NULL. */
const struct lock *ledger_lock_at(const struct ledger *ledger, const struct process *process,
                                  uint64_t address);
/* Adds unfinished waits and holds as far as they ran, and leaves them in their parties. */
void ledger_finish(struct ledger *ledger);
