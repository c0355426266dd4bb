#include "query/heap_summary.h"

#include "base/map.h"

static struct pool_stats *stats_of(struct heap_summary *summary, struct heap_pool *pool) {
    if (!pool->data) {
        pool->data = g_memdup2(&(struct pool_stats){&pool->name}, sizeof(struct pool_stats));
        g_ptr_array_add(summary->pools, pool->data);
    }
    return pool->data;
}

static void usage_add(struct heap_usage *usage, uint64_t size) {
    usage->live_bytes += size;
    usage->total_bytes += size;
    usage->live_blocks++;
    usage->allocations++;
}

static void usage_remove(struct heap_usage *usage, uint64_t size, bool freed) {
    usage->live_bytes -= size;
    usage->live_blocks--;
    usage->frees += freed;
}

/* A picked block's data is its allocator. */
static void add_block(void *data, struct heap_pool *pool, struct heap_block *block,
                      const struct item *item) {
    struct heap_summary *summary = data;
    if (!event_is_picked(item))
        return;
    const struct call_site *call_site =
        call_sites_find(summary->call_sites, item, item->event.site);
    struct allocator *allocator = block->data =
        map_ensure(summary->allocators, call_site->number, sizeof(*allocator));
    struct pool_stats *stats = stats_of(summary, pool);
    allocator->call_site = call_site;
    usage_add(&allocator->usage, block->size);
    usage_add(&stats->usage, block->size);
    if (stats->usage.live_bytes > stats->peak_bytes || stats->usage.allocations == 1) {
        stats->peak_bytes = stats->usage.live_bytes;
        stats->peak_time = item->event.time;
    }
}

static void remove_block(void *summary, struct heap_pool *pool, const struct heap_block *block,
                         uint64_t address, const struct item *item) {
    (void)address;
    struct allocator *allocator = block->data;
    if (!allocator)
        return;
    bool freed = item->event.type == EVENT_FREE;
    usage_remove(&allocator->usage, block->size, freed);
    usage_remove(&stats_of(summary, pool)->usage, block->size, freed);
}

struct heap_summary *heap_summary_new(void) {
    static const struct heap_sink sink = {add_block, remove_block};
    struct heap_summary *summary = g_new(struct heap_summary, 1);
    *summary = (struct heap_summary){heap_tracker_new(&sink, summary), g_ptr_array_new(),
                                     call_sites_new(), map_new(g_free)};
    return summary;
}

void heap_summary_free(struct heap_summary *summary) {
    if (!summary)
        return;
    heap_tracker_free(summary->tracker);
    g_ptr_array_unref(summary->pools);
    call_sites_free(summary->call_sites);
    g_hash_table_unref(summary->allocators);
    g_free(summary);
}

const struct pool_stats *heap_summary_add(struct heap_summary *summary, const struct item *item) {
    struct heap_change change = heap_tracker_apply(summary->tracker, item);
    struct pool_stats *stats = stats_of(summary, change.pool);
    if (change.mistake != MISTAKES && event_is_picked(item))
        ++*(change.mistake == MISTAKE_DOUBLE_ALLOC ? &stats->double_allocations
                                                   : &stats->unmatched_frees);
    return stats;
}
