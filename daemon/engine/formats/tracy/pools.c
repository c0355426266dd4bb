/* Allocations and frees. The filters pick a block by its allocation; its free is sent wherever it
 * happens. */
#include "formats/tracy/state.h"

#include "analysis/scope.h"
#include "base/map.h"

#define LARGEST_BLOCK ((UINT64_C(1) << 47) - 1)

struct block {
    uint64_t size;
    uint32_t track;
    bool is_picked;
};

struct shown_pool {
    struct process *process;
    const char *name;
    uint32_t key; /* 0 until an event is sent */
    int64_t time;
    GHashTable *blocks; /* that are live, by address */
};

static void pool_free(void *data) {
    g_hash_table_unref(((struct shown_pool *)data)->blocks);
    g_free(data);
}

GHashTable *tracy_pools_new(void) {
    return map_new(pool_free);
}

/* @event has the type, time, address and size. */
static void put_event(struct tracy *tracy, struct shown_pool *pool, uint32_t track,
                      struct event event) {
    struct tracy_wire *wire = tracy->wire;
    if (event.time < pool->process->since)
        return;
    uint32_t thread = tracy_thread_id(tracy, pool->process, track, NULL);
    if (!pool->key)
        pool->key = tracy_name_key(tracy->names, timeline_owner(tracy->timeline, pool->process),
                                   pool->name, false);
    tracy_wire_pace(wire);
    tracy_put_item(wire, TRACY_POOL);
    tracy_put(wire, pool->key, 8);
    tracy_put_item(wire, event.type == EVENT_ALLOC ? TRACY_ALLOC : TRACY_FREE);
    tracy_put_delta(wire, &wire->serial_time, tracy_keep_order(tracy, &pool->time, event.time));
    tracy_put(wire, thread, 4);
    tracy_put(wire, event.a, 8);
    tracy_put(wire, MIN(event.b, LARGEST_BLOCK), event.type == EVENT_ALLOC ? 6 : 0);
}

static void put_free(struct tracy *tracy, struct shown_pool *pool, const struct item *item,
                     uint64_t address, const struct block *block) {
    if (block->is_picked)
        put_event(tracy, pool, item->track,
                  (struct event){.type = EVENT_FREE, .time = item->event.time, .a = address});
}

/* One by one, since the oldest Tracy has no item for it. */
static void free_all(struct tracy *tracy, struct shown_pool *pool, const struct item *item) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, pool->blocks);
    for (void *address, *block; g_hash_table_iter_next(&iter, &address, &block);)
        put_free(tracy, pool, item, GPOINTER_TO_SIZE(address), block);
    g_hash_table_remove_all(pool->blocks);
}

void tracy_pools_add(struct tracy *tracy, const struct item *item) {
    const struct event *event = &item->event;
    struct shown_pool *pool =
        map_ensure(tracy->pools, tracy_namesake_key(tracy, item), sizeof(*pool));
    if (!pool->blocks)
        *pool = (struct shown_pool){item->process, process_site(item->process, event->site)->name,
                                    .blocks = map_new(g_free)};
    if (event->type == EVENT_FREE && event->a == FREE_WHOLE_POOL)
        return free_all(tracy, pool, item);
    struct block *block = map_get(pool->blocks, event->a);
    if (block)
        put_free(tracy, pool, item, event->a, block);
    if (event->type == EVENT_FREE) {
        tracy->repairs[REPAIR_UNMATCHED_FREE] += !block && scope_picks(item);
        return map_remove(pool->blocks, event->a);
    }
    tracy->repairs[REPAIR_DOUBLE_ALLOC] += block && scope_picks(item);
    block = map_ensure(pool->blocks, event->a, sizeof(*block));
    *block = (struct block){event->b, item->track, scope_picks_place(item)};
    if (block->is_picked)
        put_event(tracy, pool, item->track, *event);
}

void tracy_pools_catch_up(struct tracy *tracy, struct process *process) {
    MAP_FOR_EACH(struct shown_pool, pool, tracy->pools) {
        GHashTableIter iter;
        g_hash_table_iter_init(&iter, pool->blocks);
        for (void *address, *value;
             pool->process == process && g_hash_table_iter_next(&iter, &address, &value);) {
            const struct block *block = value;
            if (block->is_picked)
                put_event(tracy, pool, block->track,
                          (struct event){.type = EVENT_ALLOC,
                                         .time = process->since,
                                         .a = GPOINTER_TO_SIZE(address),
                                         .b = block->size});
        }
    }
}

void tracy_pools_forget_spent(struct tracy *tracy) {
    MAP_FOR_EACH(const struct shown_pool, pool, tracy->pools)
        if (pool->process->is_spent)
            g_hash_table_iter_remove(&pool_iter);
}
