#include "analysis/slices/heap_spill.h"

#include "base/map.h"
#include "store/outlines/block_file.h"
#include "store/read/catalog.h"

/* These take about 20 MiB. */
enum { MAX_TRACKED_BLOCKS = 1 << 18, EVENTS_BETWEEN_COUNTS = 1 << 12 };

void heap_spill_clear(struct heap_spill *spill) {
    database_free(spill->file);
    *spill = (struct heap_spill){0};
}

size_t heap_spill_count(const struct heap_spill *spill, const struct heap_tracker *heap) {
    size_t count = spill->n_blocks;
    POINTERS_FOR_EACH(const struct heap_pool, pool, heap->pools->records)
        count += g_hash_table_size(pool->blocks);
    return count;
}

static int64_t id_of(const struct heap_pool *pool) {
    return (int64_t)(intptr_t)pool;
}

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

/* In order of address, which touches each page of the file once. */
static void move_to_file(struct heap_spill *spill, struct heap_pool *pool) {
    guint count;
    g_autofree void **addresses = g_hash_table_get_keys_as_array(pool->blocks, &count);
    qsort(addresses, count, sizeof(*addresses), compare_addresses);
    for (guint i = 0; i < count; i++) {
        uint64_t address = GPOINTER_TO_SIZE(addresses[i]);
        block_file_put(spill->file, id_of(pool), address, map_get(pool->blocks, address),
                       sizeof(struct heap_block));
        spill->highest_address = MAX(spill->highest_address, address);
    }
    spill->n_blocks += count;
    g_hash_table_remove_all(pool->blocks);
}

static void restore_block(struct heap_spill *spill, struct heap_pool *pool, uint64_t address) {
    struct heap_block block;
    if (!block_file_take(spill->file, id_of(pool), address, &block, sizeof(block)))
        return;
    map_set(pool->blocks, address, g_memdup2(&block, sizeof(block)));
    spill->n_blocks--;
}

static bool frees_whole_pool(const struct event *event) {
    return event->type == EVENT_FREE && event->a == FREE_WHOLE_POOL;
}

static int bound_tracker(struct heap_spill *spill, struct heap_tracker *heap, struct error *err) {
    if (heap_spill_count(spill, heap) - spill->n_blocks <= MAX_TRACKED_BLOCKS)
        return 0;
    if (!spill->file)
        TRY(block_file_open(&spill->file, err));
    POINTERS_FOR_EACH(struct heap_pool, pool, heap->pools->records)
        move_to_file(spill, pool);
    return 0;
}

const struct heap_pool *heap_spill_apply(struct heap_spill *spill, struct heap_tracker *heap,
                                         const struct item *item) {
    const struct event *event = &item->event;
    struct heap_pool *pool = NULL;
    if (spill->n_blocks && event->a <= spill->highest_address)
        pool = by_name_map_get(heap->pools, item->process, event->site);
    if (pool && pool->blocks && !map_get(pool->blocks, event->a))
        restore_block(spill, pool, event->a);
    pool = heap_tracker_apply(heap, item).pool;
    if (spill->n_blocks && frees_whole_pool(event)) {
        spill->n_blocks -= (size_t)block_file_remove_pool(spill->file, id_of(pool));
        pool->live_bytes = 0;
    }
    struct database *store = item->process->catalog->database;
    if (++spill->n_events % EVENTS_BETWEEN_COUNTS == 0 && !store->failure)
        store->failure = bound_tracker(spill, heap, &store->error);
    if (spill->file && spill->file->failure && !store->failure)
        store->failure = database_check(spill->file, &store->error);
    return pool;
}

bool heap_spill_restore(struct heap_spill *spill, struct heap_tracker *heap) {
    POINTERS_FOR_EACH(struct heap_pool, pool, heap->pools->records)
        for (uint64_t address;
             spill->n_blocks && block_file_first(spill->file, id_of(pool), &address);)
            restore_block(spill, pool, address);
    return spill->n_blocks == 0;
}
