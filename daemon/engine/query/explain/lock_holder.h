/* lock_holder.h: who held a lock during one wait for it, found without replaying the whole process.
 */
#pragma once

#include "query/explain/breakdown.h"
#include "query/locks/lock_place.h"

struct holder {
    const struct track_info *track; /* NULL if nobody was seen to hold it */
    struct lock_place place;        /* where it took the lock */
    struct stretch time;            /* its longest hold, clipped to the wait */
};

/* If there were several holders, returns the one that held the lock for the largest part of the
 * wait. */
struct holder holder_during(const struct instance *waiter, const struct lock_wait *wait);
