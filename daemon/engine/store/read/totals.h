/* totals.h: a process's summary over the selected threads and time. It adds up whole windows and
 * decodes only the edges, so its cost does not grow with the number of events. */
#pragma once

#include "store/read/scan.h"
#include "trace/summary.h"

enum totals_options {
    TOTALS_TREE = 1,     /* the call tree, in place of site_stats */
    TOTALS_BY_TRACK = 2, /* else all picked tracks count as track 0 */
    TOTALS_OF_ENDS = 4,  /* for grouped_totals.h: the calls that end in the range, each whole */
};

struct totals {
    struct summary *summary;
    bool counts_from_reset;
    /* An edge of the range fell where short zones are not stored individually. */
    bool misses_short_zones;
    /* What retention has left of the range, in absolute times: */
    struct time_range summarised; /* counted from summaries alone, which may reach past the range */
    bool reaches_past_range;
    struct time_range forgotten; /* not counted at all */
};

/* The caller frees the summary. Errors are left in @status. */
struct totals totals_of_range(struct scan_status *status, const struct scan_range *range,
                              unsigned options);
/* Over totals_usual_range(), with the catalog's own status. Only this one applies --where. */
struct totals totals_read(struct process *process, unsigned options);
/* The time that the filter picks. Without --since, that starts at the program's last reset. */
struct scan_range totals_usual_range(struct process *process);
/* The zones that ended in the chunks after @chunk, on any thread and at any time. */
struct summary *totals_read_ended_after(struct process *process, int64_t chunk);
