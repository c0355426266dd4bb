/* heap_summary.h: statistics of allocations, by pool and by call site. The filters pick a block by
 * its allocation; its free counts wherever it happens. */
#pragma once

#include "analysis/event_filter.h"
#include "analysis/heap_tracker.h"

/* A program may claim any size, so sums of bytes are wide. */
struct heap_usage {
    __int128 live_bytes, total_bytes;
    int64_t live_blocks, allocations, frees;
};

struct pool_stats {
    const struct named_record *name;
    struct heap_usage usage;
    __int128 peak_bytes;
    int64_t peak_time, unmatched_frees, double_allocations;
};

/* One line of source that allocates, within one chain of zones. */
struct allocator {
    struct heap_usage usage;
    const struct call_site *call_site;
};

struct heap_summary {
    struct heap_tracker *tracker;
    GPtrArray *pools; /* of struct pool_stats, in order of first use */
    struct call_sites *call_sites;
    GHashTable *allocators; /* by the call site's number */
};

struct heap_summary *heap_summary_new(void);
void heap_summary_free(struct heap_summary *summary);
DEFINE_CLEANUP(struct heap_summary *, heap_summary_free)
/* Takes events as the heap tracker does. Returns the event's pool. */
const struct pool_stats *heap_summary_add(struct heap_summary *summary, const struct item *item);
