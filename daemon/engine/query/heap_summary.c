#include "query/heap_summary.h"

#include "base/map.h"
#include "proto/heap.h"

static struct pool_stats *stats_of(struct heap_summary *summary, struct heap_pool *pool) {
    if (!pool->data) {
        pool->data = g_memdup2(&(struct pool_stats){&pool->name}, sizeof(struct pool_stats));
        if (strcmp(pool->name.site->name, HEAP_UNSEEN_POOL) != 0)
            g_ptr_array_add(summary->pools, pool->data);
        else if (!summary->with_unseen_allocator)
            summary->with_unseen_allocator = pool->name.process;
    }
    return pool->data;
}

static guint hash_origin(gconstpointer key) {
    const struct heap_origin *origin = key;
    return origin->stack + (origin->call_site->number * 31 + origin->track) * 0x9e3779b1U;
}

static gboolean origins_are_equal(gconstpointer left, gconstpointer right) {
    const struct heap_origin *a = left, *b = right;
    return a->call_site == b->call_site && a->stack == b->stack && a->track == b->track;
}

static struct heap_origin *origin_of(struct heap_summary *summary, struct pool_stats *pool,
                                     const struct item *item) {
    struct heap_origin key = {call_sites_find(summary->call_sites, item, item->event.site),
                              item->event.stack, summary->keeps_threads_apart ? item->track : 0,
                              .pool = pool};
    struct heap_origin *origin = g_hash_table_lookup(summary->origin_set, &key);
    if (!origin) {
        origin = g_memdup2(&key, sizeof(key));
        g_hash_table_add(summary->origin_set, origin);
        g_ptr_array_add(summary->origins, origin);
    }
    return origin;
}

/* Call it before the origin changes. If its pool has peaked since its last change, it held then
 * what it holds now. So a new peak need not visit every origin. */
static void catch_up_with_peak(struct heap_origin *origin) {
    if (origin->peaks != origin->pool->peaks)
        origin->usage.of[HEAP_PEAK] = origin->usage.of[HEAP_LIVE];
    origin->peaks = origin->pool->peaks;
}

static void add_amount(struct heap_origin *origin, enum heap_measure measure, __int128 bytes,
                       __int128 weight) {
    origin->usage.of[measure].bytes += bytes;
    origin->usage.of[measure].weight += weight;
    origin->pool->usage.of[measure].bytes += bytes;
    origin->pool->usage.of[measure].weight += weight;
}

/* A picked block's data is its origin. */
static void add_block(void *data, struct heap_pool *pool, struct heap_block *block,
                      const struct item *item) {
    struct heap_summary *summary = data;
    struct pool_stats *stats = stats_of(summary, pool);
    stats->interval_bits = MAX(stats->interval_bits, (unsigned)block->interval_bits);
    if (!event_is_picked(item) ||
        (!block->size && !strcmp(pool->name.site->name, HEAP_UNSEEN_POOL)))
        return;
    struct heap_origin *origin = block->data = origin_of(summary, stats, item);
    struct heap_estimate estimate = heap_block_estimate(block);
    catch_up_with_peak(origin);
    add_amount(origin, HEAP_LIVE, estimate.bytes, estimate.weight);
    add_amount(origin, HEAP_ALLOCATED, estimate.bytes, estimate.weight);
    stats->samples += block->interval_bits > 0;
    struct heap_amount *amounts = stats->usage.of;
    if (amounts[HEAP_LIVE].bytes > amounts[HEAP_PEAK].bytes || stats->peaks == 0) {
        amounts[HEAP_PEAK] = amounts[HEAP_LIVE];
        stats->peak_time = item->event.time;
        stats->peaks++;
    }
}

static void remove_block(void *summary, struct heap_pool *pool, const struct heap_block *block,
                         uint64_t address, const struct item *item) {
    (void)summary, (void)pool, (void)address;
    struct heap_origin *origin = block->data;
    if (!origin)
        return;
    struct heap_estimate estimate = heap_block_estimate(block);
    catch_up_with_peak(origin);
    add_amount(origin, HEAP_LIVE, -(__int128)estimate.bytes, -(__int128)estimate.weight);
    if (item->event.type == EVENT_FREE)
        add_amount(origin, HEAP_FREED, estimate.bytes, estimate.weight);
}

struct heap_summary *heap_summary_new(void) {
    static const struct heap_sink sink = {add_block, remove_block};
    struct heap_summary *summary = g_new(struct heap_summary, 1);
    *summary = (struct heap_summary){
        heap_tracker_new(&sink, summary), g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free),
        g_hash_table_new(hash_origin, origins_are_equal), call_sites_new()};
    return summary;
}

void heap_summary_free(struct heap_summary *summary) {
    if (!summary)
        return;
    heap_tracker_free(summary->tracker);
    g_ptr_array_unref(summary->pools);
    g_ptr_array_unref(summary->origins);
    g_hash_table_unref(summary->origin_set);
    call_sites_free(summary->call_sites);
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

struct heap_summary *heap_summary_read(struct catalog *catalog, bool keeps_threads_apart) {
    struct heap_summary *summary = heap_summary_new();
    summary->keeps_threads_apart = keeps_threads_apart;
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, HEAP_EVENTS, CURSOR_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));)
        heap_summary_add(summary, item);
    POINTERS_FOR_EACH(struct heap_origin, origin, summary->origins)
        catch_up_with_peak(origin);
    return summary;
}
