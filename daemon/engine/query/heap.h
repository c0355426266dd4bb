/* heap.h: replays allocations and frees, in memory in proportion to the blocks that are live. The
 * filters pick blocks by their allocation; a free counts wherever it happens. */
#pragma once

#include "analysis/namesakes.h"
#include "analysis/scope.h"

#define HEAP_EVENTS (EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE))

/* A program may claim any size, so sums of bytes are wide. */
struct usage {
    __int128 live_bytes, total_bytes;
    int64_t live_blocks, allocations, frees;
};

struct pool {
    struct namesake name;
    struct usage usage;
    __int128 peak_bytes;
    int64_t peak_time, unmatched_frees, double_allocations;
    GHashTable *blocks; /* by address */
};

/* One line of source that allocates, within one chain of zones. */
struct allocator {
    struct usage usage;
    const struct origin *origin;
};

struct heap {
    struct namesakes *pools;
    struct origins *origins;
    GHashTable *allocators; /* by the origin's number */
};

struct heap *heap_new(void);
void heap_free(struct heap *heap);
DEFINE_CLEANUP(struct heap *, heap_free)
/* Needs every thread's events, in order, from the start. Returns the mistake that the event is,
 * whether or not the filters pick it, or MISTAKES if it is none. */
enum mistake heap_apply(struct heap *heap, const struct item *item);
