/* periods.h: the calls of a catalog's processes, period by period. Each call counts once, whole, in
 * the period in which it ends. Times here are ns since 1970, so that runs share them.
 *
 * It adds up the largest windows that fit in a period, and decodes the events of those that cross
 * an edge. If those events are gone, it divides the window's sums among its periods by time. */
#pragma once

#include "store/read/scan.h"
#include "trace/summary.h"

struct periods {
    int64_t origin, length; /* the origin is no later than periods_span()'s start */
};

struct period {
    int64_t start, end; /* without the time before the first process, and after the last */
    bool is_whole;      /* none of it was cut off */
    int64_t coarsest;   /* the length of the longest window that was divided; 0 if none was */
    bool has_gap;       /* retention has taken even the summaries of a part of it */
};

struct period_visitor {
    /* Some calls of the present period, on the picked threads, of any site. The histograms of a
     * divided window have all of its calls. */
    void (*add)(void *data, struct process *process, const struct site_stats *stats);
    void (*end_period)(void *data, const struct period *period);
    void *data;
    /* Saves the work of reading other sites, though add() may still get some. NULL for all. */
    bool (*wants_site)(void *data, struct process *process, uint32_t site);
};

/* The picked time in which there was a process. */
struct time_range periods_span(const struct catalog *catalog);
/* How many periods have a process. */
int64_t periods_count(const struct catalog *catalog, struct periods periods);
/* Visits those periods, oldest first, and returns whether any has a gap. Errors are left for
 * catalog_check(). */
bool periods_read(struct catalog *catalog, struct periods periods,
                  const struct period_visitor *visitor);
