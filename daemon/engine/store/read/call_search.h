/* call_search.h: finds the first few calls in some order: the longest, say, or the next. A call is
 * one zone or one span. Chunks are decoded best first, and only while their times and their
 * windows' summaries allow a better call than those found, so the cost does not follow the run's
 * length. The catalog's filter picks the processes and threads. */
#pragma once

#include "store/read/catalog.h"
#include "trace/zone_tracker.h"

enum call_order { CALLS_LONGEST, CALLS_SHORTEST, CALLS_EARLIEST, CALLS_LATEST };

/* Both bounds are included. */
struct limits {
    int64_t least, most;
};

#define NO_LIMITS ((struct limits){INT64_MIN, INT64_MAX})

/* Its times count from the start of each process's run. */
struct call_search {
    enum call_order order;
    int64_t limit;
    int64_t process, track; /* ids, or -1 for any */
    struct limits start, end, duration;
    struct limits depth; /* a span's is -1 */
    /* Unless it is set, any name, time and attributes will do, whatever the filter says. */
    bool is_filtered;
    const char *text;  /* for site_matches_search(), or NULL */
    bool is_own_match; /* only what matches_have_own(), even if it is not filtered */
};

struct call {
    struct process *process;
    uint32_t track; /* a span's is the one that it ended on */
    bool is_span;   /* so is a zone that ended out of order, since it has no place in the nesting */
    bool is_late;   /* it is such a zone */
    struct zone zone;          /* it owns its `extras` */
    struct zone_extras extras; /* a view of those, which is empty if they are NULL */
};

/* A search that any call passes. */
struct call_search call_search_of_all(enum call_order order, int64_t limit);
/* Returns struct call, in order. The array owns them. Errors are left for catalog_check(). */
GPtrArray *call_search_run(struct catalog *catalog, const struct call_search *search);

static inline int64_t call_depth(const struct call *call) {
    return call->is_span ? -1 : (int64_t)call->zone.depth;
}
