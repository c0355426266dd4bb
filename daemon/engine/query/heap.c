#include "query/heap.h"

#include "base/map.h"

struct block {
    uint64_t size;
    struct allocator *allocator; /* NULL if the filters left the block out */
};

static void pool_free(void *data) {
    struct pool *pool = data;
    g_hash_table_unref(pool->blocks);
    g_free(pool);
}

struct heap *heap_new(void) {
    struct heap *heap = g_new(struct heap, 1);
    *heap = (struct heap){namesakes_new(sizeof(struct pool), pool_free), origins_new(),
                          map_new(g_free)};
    return heap;
}

void heap_free(struct heap *heap) {
    if (!heap)
        return;
    namesakes_free(heap->pools);
    origins_free(heap->origins);
    g_hash_table_unref(heap->allocators);
    g_free(heap);
}

static void usage_add(struct usage *usage, uint64_t size) {
    usage->live_bytes += size;
    usage->total_bytes += size;
    usage->live_blocks++;
    usage->allocations++;
}

static void usage_remove(struct usage *usage, uint64_t size, bool freed) {
    usage->live_bytes -= size;
    usage->live_blocks--;
    usage->frees += freed;
}

static void allocate(struct heap *heap, struct pool *pool, struct block *block,
                     const struct item *item) {
    *block = (struct block){.size = item->event.b};
    if (!scope_picks(item))
        return;
    const struct origin *origin = origins_find(heap->origins, item, item->event.site);
    block->allocator = map_ensure(heap->allocators, origin->number, sizeof(struct allocator));
    block->allocator->origin = origin;
    usage_add(&block->allocator->usage, block->size);
    usage_add(&pool->usage, block->size);
    if (pool->usage.live_bytes > pool->peak_bytes || pool->usage.allocations == 1) {
        pool->peak_bytes = pool->usage.live_bytes;
        pool->peak_time = item->event.time;
    }
}

static void release(struct pool *pool, const struct block *block, bool freed) {
    if (!block->allocator)
        return;
    usage_remove(&block->allocator->usage, block->size, freed);
    usage_remove(&pool->usage, block->size, freed);
}

enum mistake heap_apply(struct heap *heap, const struct item *item) {
    const struct event *event = &item->event;
    struct pool *pool = namesakes_get(heap->pools, item->process, event->site);
    if (!pool->blocks)
        pool->blocks = map_new(g_free);
    bool frees = event->type == EVENT_FREE;
    if (frees && event->a == FREE_WHOLE_POOL) {
        MAP_FOR_EACH(const struct block, each, pool->blocks)
            release(pool, each, true);
        g_hash_table_remove_all(pool->blocks);
        return MISTAKES;
    }
    struct block *block = map_get(pool->blocks, event->a);
    /* If its address is given out again, the block must have been freed unseen. */
    if (block)
        release(pool, block, frees);
    if (frees && block) {
        map_remove(pool->blocks, event->a);
        return MISTAKES;
    }
    if (frees) {
        pool->unmatched_frees += scope_picks(item);
        return MISTAKE_UNMATCHED_FREE;
    }
    if (block) {
        allocate(heap, pool, block, item);
        pool->double_allocations += block->allocator != NULL;
        return MISTAKE_DOUBLE_ALLOC;
    }
    map_set(pool->blocks, event->a, block = g_new(struct block, 1));
    allocate(heap, pool, block, item);
    return MISTAKES;
}
