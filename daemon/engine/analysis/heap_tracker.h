/* heap_tracker.h: pairs allocations with frees, in memory in proportion to the blocks that are
 * live. A block is an address in a pool, and any thread may free it. */
#pragma once

#include "analysis/by_name_map.h"
#include "analysis/state_saver.h"

#define HEAP_EVENTS (EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE))

struct heap_block {
    uint64_t size;
    uint32_t track;                         /* that allocated it */
    uint32_t stack : 24, interval_bits : 8; /* its event's stack and flags */
    void *data;                             /* the sink's own; NULL at first */
};

/* What a block stands for, which is more than itself if it was sampled. */
struct heap_estimate {
    uint64_t bytes, weight; /* see event_weight() */
};

static inline struct heap_estimate heap_block_estimate(const struct heap_block *block) {
    if (G_LIKELY(!block->interval_bits))
        return (struct heap_estimate){block->size, EVENT_WEIGHT_UNIT};
    uint64_t weight = event_weight(block->size, block->interval_bits);
    return (struct heap_estimate){(uint64_t)((__int128)block->size * weight / EVENT_WEIGHT_UNIT),
                                  weight};
}

struct heap_pool {
    struct named_record name;
    GHashTable *blocks;  /* the live ones, by address */
    uint64_t live_bytes; /* estimated for all of them, whatever the filters pick */
    void *data;          /* the sink's own, freed with g_free(); NULL at first */
};

/* In both callbacks, @item is the event that caused the change. A block ends at its own free, at a
 * free of its whole pool, or when its address is allocated again, which shows that its free was not
 * recorded. block_ended may be NULL. */
struct heap_sink {
    void (*block_started)(void *data, struct heap_pool *pool, struct heap_block *block,
                          const struct item *item);
    void (*block_ended)(void *data, struct heap_pool *pool, const struct heap_block *block,
                        uint64_t address, const struct item *item);
};

struct heap_tracker {
    struct by_name_map *pools; /* of struct heap_pool */
    const struct heap_sink *sink;
    void *data;
};

/* What one event did. */
struct heap_change {
    struct heap_pool *pool;
    enum mistake mistake; /* MISTAKES if it was none */
};

/* @sink may be NULL. */
struct heap_tracker *heap_tracker_new(const struct heap_sink *sink, void *data);
void heap_tracker_free(struct heap_tracker *tracker);
DEFINE_CLEANUP(struct heap_tracker *, heap_tracker_free)
struct heap_change heap_tracker_apply(struct heap_tracker *tracker, const struct item *item);
/* Each block's data must be its call site. */
void heap_tracker_save(const struct heap_tracker *tracker, struct state_saver *saver);
