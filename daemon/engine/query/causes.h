/* causes.h: the call paths in which an instance took longer than its peers do, and why. */
#pragma once

#include "query/breakdown.h"

/* The first are the parts of a call's time that can grow. */
enum cause {
    CAUSE_SLOWER_CALLS = PART_WORK,
    CAUSE_LOCK = PART_LOCK,
    CAUSE_MORE_CALLS = TIME_PARTS
};

struct excess {
    struct path_time own, usual; /* each figure of the second is the peers' median */
    int64_t extra;               /* self time */
    enum cause cause;
};

/* Of struct excess, the largest first. Sets *@n_peers to how many were read: fewer if they are big.
 */
GArray *causes_find(struct breakdown *breakdown, const struct lineup *lineup, unsigned *n_peers);
/* A stable word for programs. */
const char *cause_name(enum cause cause);
/* The cause for people, without the lock's part. The caller frees it. */
char *cause_wording(const struct excess *excess);
