/* lock_tracker.h: turns lock events into waits and holds. An event's cost does not grow with the
 * number of waiters, and locks that nobody holds or waits for are soon forgotten.
 *
 * A recursive hold is one interval, from its first acquisition to its last release. Like a
 * semaphore, an exclusive lock may be released by a thread that did not take it. */
#pragma once

#include "analysis/interval.h"
#include "analysis/state_saver.h"

#define LOCK_EVENTS EVENT_BIT(EVENT_LOCK)

enum lock_mode { MODE_EXCLUSIVE, MODE_SHARED, LOCK_MODES };

struct lock {
    struct process *process;
    uint64_t address;
    uint32_t site;  /* of the first event since it was last idle, which names it */
    uint32_t id;    /* cached by lock_ids_get(); 0 whenever @site changes */
    GQueue holders; /* of struct lock_thread: one exclusive, or any number of shared ones */
    /* It has been released by a thread that did not take it. Such a lock is never forgotten. */
    bool is_handed_over;

    int64_t n_threads, n_waiters, picked_waiters[LOCK_MODES], turns[LOCK_MODES];
    /* The total waiting, up to @settled, that a thread would be blamed for if it had held the lock
     * all along. A hold's blame is the rise in this figure during the hold. */
    long double blame;
    int64_t settled;
};

/* The start of a wait or a hold. */
struct lock_start {
    const struct call_site *call_site; /* NULL if there is no such wait or hold */
    int64_t time;
    enum lock_mode mode;
    bool is_picked;               /* by --thread, --zone and --category */
    uint32_t stack;               /* the event's */
    const struct call_site *mark; /* of a hold's LOCK_MARK, or NULL */
    bool is_timed;                /* a wait that has a deadline */
};

/* The nearest that a wait or a hold has to the line that asked for the lock, short of its stack. */
static inline const struct call_site *lock_start_call_site(const struct lock_start *start) {
    return start->mark ? start->mark : start->call_site;
}

/* What one thread or fiber is doing with one lock. */
struct lock_thread {
    struct lock_key {
        struct process *process;
        uint64_t address;
        uint32_t track;
    } key;
    struct lock *lock;
    struct lock_start wait, hold;

    GList link; /* in lock.holders */
    int64_t releases_due, turns_at_wait;
    bool found_it_held, is_counted_waiting;
    long double blame_at_hold;
};

enum lock_interval_flags {
    LOCK_IS_HOLD = 1 << 0,
    LOCK_IS_SHARED = 1 << 1,
    LOCK_IS_PICKED = 1 << 2, /* by --thread, --zone and --category */
    /* Every acquisition and every failed try ends a wait. Without this flag, the wait has zero
     * length. */
    LOCK_WAS_WAITING = 1 << 3,
    LOCK_WAS_ACQUIRED = 1 << 4,
    LOCK_WAS_CONTENDED =
        1 << 5, /* another thread held it during the wait, or the wait never ended */
    LOCK_WAS_RECURSIVE = 1 << 6, /* its thread held the lock already */
    LOCK_HAS_FAILED = 1 << 7,
};

/* A wait or a hold. Its track is the one that waited or held, whichever released the lock. */
struct lock_interval {
    struct interval interval;
    struct lock *lock;
    /* Of a hold's mark, of the acquisition or the failure, or else of the wait. */
    const struct call_site *call_site;
    unsigned flags;
    /* How long the picked threads waited during this hold, within the range. Shared holders divide
     * that time among them. */
    int64_t blocking;
    uint32_t stack;
};

typedef void lock_sink(void *data, const struct lock_interval *interval);

struct lock_tracker {
    GPtrArray *threads; /* of struct lock_thread, oldest first; some are idle */
    struct call_sites *call_sites;

    GHashTable *threads_by_key, *locks;
    guint drop_idle_at; /* idle threads are dropped when @threads reaches this length */
    lock_sink *sink;
    void *data;
};

/* What one event did. */
struct lock_change {
    struct lock_thread *thread; /* the event's own; once idle, it lasts only until the next event */
    enum mistake mistake;       /* MISTAKES if it was none */
};

/* @sink, unless NULL, is given each wait and hold as it ends. */
struct lock_tracker *lock_tracker_new(lock_sink *sink, void *data);
void lock_tracker_free(struct lock_tracker *tracker);
DEFINE_CLEANUP(struct lock_tracker *, lock_tracker_free)
struct lock_change lock_tracker_apply(struct lock_tracker *tracker, const struct item *item);
/* May return NULL if nobody holds the lock or waits for it. */
const struct lock *lock_tracker_find(const struct lock_tracker *tracker, struct process *process,
                                     uint64_t address);
/* Gives the sink the waits and holds that have not ended. */
void lock_tracker_finish(struct lock_tracker *tracker);
void lock_tracker_save(const struct lock_tracker *tracker, struct state_saver *saver);
