/* flows.h: the arrows between the steps of flows, across threads and processes. */
#pragma once

#include "analysis/flow_tracker.h"

enum { FLOWS_MAX_ARROWS = 2000 };

struct flow_arrow {
    struct flow_point from, to;
    const char *name; /* of the step that it leads to */
};

enum flows_found {
    FLOWS_ALL,
    FLOWS_SOME, /* others may be missing, since it reads only so far around the range */
    FLOWS_TOO_MANY,
};

/* Appends to @arrows those that touch the range of stored times, as struct flow_arrow; or none, if
 * there are too many. Errors are left for catalog_check(). */
enum flows_found flows_find_arrows(struct catalog *catalog, int64_t since, int64_t until,
                                   GArray *arrows);
