/* Allocations and frees. The filters pick a block by its allocation; its free is sent wherever it
 * happens. A picked block's data is its pool. */
#include "export/tracy/state.h"

#include "analysis/event_filter.h"
#include "analysis/heap_tracker.h"
#include "base/map.h"

#define LARGEST_BLOCK ((UINT64_C(1) << 47) - 1)

struct shown_pool {
    uint32_t key;
    int64_t time;
};

GHashTable *tracy_pools_new(void) {
    return map_new((GDestroyNotify)heap_tracker_free);
}

/* @event has the type, time, address and size. */
static void put_event(struct tracy *tracy, struct heap_pool *pool, uint32_t track,
                      struct event event) {
    struct tracy_wire *wire = tracy->wire;
    struct process *process = pool->name.process;
    if (event.time < process->since)
        return;
    uint32_t thread = tracy_thread_id(tracy, process, track, NULL);
    struct shown_pool *shown = pool->data;
    if (!shown) {
        shown = pool->data = g_new0(struct shown_pool, 1);
        shown->key = tracy_name_key(tracy->names, timeline_owner(tracy->timeline, process),
                                    pool->name.site->name, false);
    }
    tracy_wire_pace(wire);
    tracy_put_item(wire, TRACY_POOL);
    tracy_put(wire, shown->key, 8);
    tracy_put_item(wire, event.type == EVENT_ALLOC ? TRACY_ALLOC : TRACY_FREE);
    tracy_put_delta(wire, &wire->serial_time, tracy_keep_order(tracy, &shown->time, event.time));
    tracy_put(wire, thread, 4);
    tracy_put(wire, event.a, 8);
    tracy_put(wire, event.b, event.type == EVENT_ALLOC ? 6 : 0);
}

static void put_block(struct tracy *tracy, struct heap_pool *pool, const struct heap_block *block,
                      uint64_t address, int64_t time) {
    tracy->repairs[REPAIR_SAMPLED_BLOCK] +=
        block->interval_bits && time >= pool->name.process->since;
    uint64_t bytes = (uint64_t)MIN(heap_block_estimate(block).bytes, LARGEST_BLOCK);
    put_event(tracy, pool, block->track,
              (struct event){.type = EVENT_ALLOC, .time = time, .a = address, .b = bytes});
}

static void put_allocation(void *tracy, struct heap_pool *pool, struct heap_block *block,
                           const struct item *item) {
    block->data = event_place_is_picked(item) ? pool : NULL;
    if (block->data)
        put_block(tracy, pool, block, item->event.a, item->event.time);
}

/* A whole pool is freed block by block, since the oldest Tracy has no item for that. */
static void put_free(void *tracy, struct heap_pool *pool, const struct heap_block *block,
                     uint64_t address, const struct item *item) {
    if (block->data)
        put_event(tracy, pool, item->track,
                  (struct event){.type = EVENT_FREE, .time = item->event.time, .a = address});
}

void tracy_pools_add(struct tracy *tracy, const struct item *item) {
    static const struct heap_sink sink = {put_allocation, put_free};
    struct heap_tracker *tracker = map_get(tracy->pools, (uint64_t)item->process->id);
    if (!tracker)
        map_set(tracy->pools, (uint64_t)item->process->id,
                tracker = heap_tracker_new(&sink, tracy));
    enum mistake mistake = heap_tracker_apply(tracker, item).mistake;
    if (mistake != MISTAKES && event_is_picked(item))
        tracy->repairs[mistake == MISTAKE_DOUBLE_ALLOC ? REPAIR_DOUBLE_ALLOC
                                                       : REPAIR_UNMATCHED_FREE]++;
}

void tracy_pools_catch_up(struct tracy *tracy, struct process *process) {
    const struct heap_tracker *tracker = map_get(tracy->pools, (uint64_t)process->id);
    if (!tracker)
        return;
    POINTERS_FOR_EACH(struct heap_pool, pool, tracker->pools->records) {
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, pool->blocks);
        for (void *address, *value; g_hash_table_iter_next(&iter, &address, &value);) {
            const struct heap_block *block = value;
            if (block->data)
                put_block(tracy, pool, block, GPOINTER_TO_SIZE(address), process->since);
        }
    }
}
