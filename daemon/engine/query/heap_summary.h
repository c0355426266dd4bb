/* heap_summary.h: statistics of allocations, by pool and by origin. The filters pick a block by its
 * allocation; its free counts wherever it happens. */
#pragma once

#include "analysis/event_filter.h"
#include "analysis/heap_tracker.h"

/* A program may claim any size, so sums are wide. */
struct heap_amount {
    __int128 bytes;
    __int128 weight; /* the blocks, in units of 1 / EVENT_WEIGHT_UNIT */
};

/* HEAP_PEAK is what was live at the pool's peak. */
#define HEAP_MEASURE_NAMES "live peak allocated"
enum heap_measure { HEAP_LIVE, HEAP_PEAK, HEAP_ALLOCATED, HEAP_FREED, HEAP_MEASURES };

struct heap_usage {
    struct heap_amount of[HEAP_MEASURES];
};

static inline int64_t heap_bytes(const struct heap_usage *usage, enum heap_measure measure) {
    return (int64_t)MIN(usage->of[measure].bytes, INT64_MAX);
}

static inline int64_t heap_blocks(const struct heap_usage *usage, enum heap_measure measure) {
    return (int64_t)MIN((usage->of[measure].weight + EVENT_WEIGHT_UNIT / 2) / EVENT_WEIGHT_UNIT,
                        INT64_MAX);
}

struct pool_stats {
    const struct named_record *name;
    struct heap_usage usage;
    int64_t peaks; /* how often the peak has risen */
    int64_t peak_time, unmatched_frees, double_allocations;
    int64_t samples;        /* the picked blocks that stand for others */
    unsigned interval_bits; /* the largest of any block, picked or not */
};

/* The blocks of one call site and call stack. */
struct heap_origin {
    const struct call_site *call_site;
    uint32_t stack; /* as in the events */
    uint32_t track; /* 0 unless the summary keeps threads apart */
    struct heap_usage usage;
    struct pool_stats *pool;
    int64_t peaks; /* the pool's, when usage.of[HEAP_PEAK] was set */
};

struct heap_summary {
    struct heap_tracker *tracker;
    GPtrArray *pools;   /* of struct pool_stats, in order of first use */
    GPtrArray *origins; /* the same; their HEAP_PEAK is right only after heap_summary_read() */
    GHashTable *origin_set;
    struct call_sites *call_sites;
    bool keeps_threads_apart;
    const struct process *with_unseen_allocator; /* the first such, or NULL */
};

struct heap_summary *heap_summary_new(void);
void heap_summary_free(struct heap_summary *summary);
DEFINE_CLEANUP(struct heap_summary *, heap_summary_free)
/* Takes events as the heap tracker does. Returns the event's pool. */
const struct pool_stats *heap_summary_add(struct heap_summary *summary, const struct item *item);
/* The summary of all that the catalog picks. */
struct heap_summary *heap_summary_read(struct catalog *catalog, bool keeps_threads_apart);
