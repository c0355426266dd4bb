/* grouped_totals.h: a summary of some of a process's calls, added up from their events. It has
 * groups in place of tracks, and a group's tree begins at its outermost calls. */
#pragma once

#include "store/read/totals.h"
#include "store/where/scopes.h"

#define NO_GROUP UINT32_MAX

struct call_grouping {
    /* @is_inside says whether a zone around the call has a group. */
    uint32_t (*group_of)(void *data, const struct position *position, bool is_inside);
    void *data;
    const struct scopes *within; /* no call outside these has a group */
};

/* As totals_of_range(), but the summary has both its site_stats and its tree. */
struct totals totals_of_groups(struct scan_status *status, const struct scan_range *range,
                               const struct call_grouping *grouping, unsigned options);
/* As totals_of_range(), for the calls that --where picks. */
struct totals totals_of_matches(struct scan_status *status, const struct scan_range *range,
                                unsigned options);
