/* wait_graph.h: finds the deadlocks among the waits and holds that a lock tracker has open at its
 * process's end. A deadlock is a cycle of threads that wait for each other, which may be one thread
 * long, or a wait for a lock whose holder has exited.
 *
 * A wait with a deadline will end, and so is in none. What is in doubt is left out too: a lock that
 * one thread takes and another releases, and a thread that has lost lock events since. */
#pragma once

#include "analysis/lock_tracker.h"

enum deadlock_kind { DEADLOCK_CYCLE, DEADLOCK_SELF, DEADLOCK_ORPHANED };

struct deadlock_link {
    const struct lock_thread *waiter;
    /* Of the same lock. It holds the lock, or else is a writer that keeps later readers out. */
    const struct lock_thread *blocker;
};

static inline bool deadlock_link_is_queued(const struct deadlock_link *link) {
    const struct lock_start *hold = &link->blocker->hold;
    return !hold->call_site ||
           (hold->mode == MODE_SHARED && link->waiter->wait.mode == MODE_SHARED);
}

struct deadlock {
    enum deadlock_kind kind;
    int64_t since;
    GArray *links; /* each one's blocker is the thread of the next one's waiter */
};

/* Of struct deadlock. The caller frees the array, before the tracker. */
GArray *wait_graph_deadlocks(const struct lock_tracker *tracker, struct process *process);
/* A wait that began after this time is in no deadlock yet. */
int64_t wait_graph_latest_request(const struct process *process);
