#include "analysis/heap_tracker.h"

#include "base/map.h"

static void pool_free(void *data) {
    struct heap_pool *pool = data;
    g_hash_table_unref(pool->blocks);
    g_free(pool->data);
    g_free(pool);
}

struct heap_tracker *heap_tracker_new(const struct heap_sink *sink, void *data) {
    struct heap_tracker *tracker = g_new(struct heap_tracker, 1);
    *tracker =
        (struct heap_tracker){by_name_map_new(sizeof(struct heap_pool), pool_free), sink, data};
    return tracker;
}

void heap_tracker_free(struct heap_tracker *tracker) {
    if (tracker)
        by_name_map_free(tracker->pools);
    g_free(tracker);
}

static void end_block(struct heap_tracker *tracker, struct heap_pool *pool,
                      const struct heap_block *block, uint64_t address, const struct item *item) {
    pool->live_bytes -= heap_block_estimate(block).bytes;
    if (tracker->sink && tracker->sink->block_ended)
        tracker->sink->block_ended(tracker->data, pool, block, address, item);
}

static void free_whole_pool(struct heap_tracker *tracker, struct heap_pool *pool,
                            const struct item *item) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, pool->blocks);
    for (void *address, *block; g_hash_table_iter_next(&iter, &address, &block);)
        end_block(tracker, pool, block, GPOINTER_TO_SIZE(address), item);
    g_hash_table_remove_all(pool->blocks);
}

struct heap_change heap_tracker_apply(struct heap_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    struct heap_pool *pool = by_name_map_get(tracker->pools, item->process, event->site);
    if (!pool->blocks)
        pool->blocks = map_new(g_free);
    if (event->type == EVENT_FREE && event->a == FREE_WHOLE_POOL) {
        free_whole_pool(tracker, pool, item);
        return (struct heap_change){pool, MISTAKES};
    }
    struct heap_block *block = map_get(pool->blocks, event->a);
    bool was_live = block != NULL;
    if (was_live)
        end_block(tracker, pool, block, event->a, item);
    if (event->type == EVENT_FREE) {
        map_remove(pool->blocks, event->a);
        return (struct heap_change){pool, was_live ? MISTAKES : MISTAKE_UNMATCHED_FREE};
    }
    if (!was_live)
        map_set(pool->blocks, event->a, block = g_new(struct heap_block, 1));
    *block = (struct heap_block){event->b, item->track, event->stack, event->flags};
    pool->live_bytes += heap_block_estimate(block).bytes;
    if (tracker->sink)
        tracker->sink->block_started(tracker->data, pool, block, item);
    return (struct heap_change){pool, was_live ? MISTAKE_DOUBLE_ALLOC : MISTAKES};
}

void heap_tracker_save(const struct heap_tracker *tracker, struct state_saver *saver) {
    POINTERS_FOR_EACH(const struct heap_pool, pool, tracker->pools->records) {
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, pool->blocks);
        for (void *address, *value; g_hash_table_iter_next(&iter, &address, &value);) {
            const struct heap_block *block = value;
            const struct call_site *call_site = block->data;
            /* The true time is not kept. This one sorts the blocks by call site, which saves room.
             */
            int64_t time = MAX(saver->time - call_site->number, 0);
            state_saver_add(saver, block->track, call_site,
                            (struct event){time, EVENT_ALLOC, .site = call_site->site->id,
                                           GPOINTER_TO_SIZE(address), block->size,
                                           .flags = block->interval_bits, .stack = block->stack});
        }
    }
}
