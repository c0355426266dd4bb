/* holder.h: who held a lock during one wait for it, found without replaying the whole process. */
#pragma once

#include "query/explain/breakdown.h"

struct holder {
    const struct track_info *track; /* NULL if nobody was seen to hold it */
    const char *zone;               /* that it took the lock in, or NULL */
};

/* Of several, the one that held it for the most of the wait. */
struct holder holder_during(const struct instance *waiter, const struct lock_wait *wait);
