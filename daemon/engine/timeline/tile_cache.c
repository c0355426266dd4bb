#include "timeline/tile_cache.h"

enum { MAX_BYTES = 32 << 20, ENTRY_BYTES = 256 };

struct entry {
    struct cached_outline cached;
    char *key;
    size_t bytes;
    GList link;
};

struct tile_cache {
    GMutex mutex;
    GHashTable *entries; /* by key */
    GQueue by_use;       /* the last used first */
    size_t bytes;
    struct spare_outlines *spares;
};

static void entry_clear(void *data) {
    struct entry *entry = data;
    outline_free(entry->cached.outline);
    g_free(entry->key);
}

void cached_outline_release(struct cached_outline *cached) {
    g_atomic_rc_box_release_full(cached, entry_clear);
}

struct tile_cache *tile_cache_new(void) {
    struct tile_cache *cache = g_new0(struct tile_cache, 1);
    g_mutex_init(&cache->mutex);
    cache->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
                                           (GDestroyNotify)cached_outline_release);
    cache->spares = spare_outlines_new();
    return cache;
}

void tile_cache_free(struct tile_cache *cache) {
    if (!cache)
        return;
    g_hash_table_unref(cache->entries);
    g_mutex_clear(&cache->mutex);
    spare_outlines_free(cache->spares);
    g_free(cache);
}

struct spare_outlines *tile_cache_spares(const struct tile_cache *cache) {
    return cache->spares;
}

struct cached_outline *tile_cache_find(struct tile_cache *cache, const char *key, int level) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->mutex);
    struct entry *entry = g_hash_table_lookup(cache->entries, key);
    if (!entry || entry->cached.outline->level > level)
        return NULL;
    g_queue_unlink(&cache->by_use, &entry->link);
    g_queue_push_head_link(&cache->by_use, &entry->link);
    return g_atomic_rc_box_acquire(&entry->cached);
}

static void drop(struct tile_cache *cache, struct entry *entry) {
    g_queue_unlink(&cache->by_use, &entry->link);
    cache->bytes -= entry->bytes;
    g_hash_table_remove(cache->entries, entry->key);
}

struct cached_outline *tile_cache_add(struct tile_cache *cache, const char *key,
                                      struct outline *outline) {
    struct entry *entry = g_atomic_rc_box_new(struct entry);
    *entry =
        (struct entry){{outline}, g_strdup(key), ENTRY_BYTES + outline_bytes(outline), {entry}};
    if (!key || entry->bytes > MAX_BYTES / 8)
        return &entry->cached;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->mutex);
    struct entry *old = g_hash_table_lookup(cache->entries, key);
    if (old)
        drop(cache, old);
    while (cache->bytes + entry->bytes > MAX_BYTES)
        drop(cache, cache->by_use.tail->data);
    cache->bytes += entry->bytes;
    g_hash_table_insert(cache->entries, entry->key, entry);
    g_queue_push_head_link(&cache->by_use, &entry->link);
    return g_atomic_rc_box_acquire(&entry->cached);
}
