/* flows.h: the arrows between the steps of flows, across threads and processes. */
#pragma once

#include "analysis/flow_tracker.h"

enum { FLOWS_MAX_ARROWS = 2000 };

struct flow_arrow {
    struct flow_point from, to;
    const char *name; /* of the step that it leads to */
};

/* The arrows that touch the range of stored times, as struct flow_arrow, or NULL if there are too
 * many. It reads only so far around the range. So an arrow that spans many thousands of other steps
 * is left out, or leads from its flow's start. The caller frees the array. Errors are left for
 * catalog_check(). */
GArray *flows_find_arrows(struct catalog *catalog, int64_t since, int64_t until);
