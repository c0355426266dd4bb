/* map.h: GLib hash tables keyed by a 64-bit number. */
#pragma once

#include <glib.h>
#include <stdint.h>

static inline guint map_hash(gconstpointer key) {
    return (guint)((uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* The key's low half is not mixed, which is safe with GLib's prime modulus. Objects that were
 * numbered as they were allocated are then visited in a few sweeps through memory, instead of with
 * a cache miss each. */
static inline guint map_hash_in_order(gconstpointer key) {
    return (guint)(uintptr_t)key + (guint)((uintptr_t)key >> 32) * 0x9e3779b1U;
}

static inline GHashTable *map_new(GDestroyNotify free_value) {
    return g_hash_table_new_full(map_hash_in_order, NULL, NULL, free_value);
}

static inline void *map_get(GHashTable *map, uint64_t key) {
    return g_hash_table_lookup(map, GSIZE_TO_POINTER(key));
}

static inline void map_set(GHashTable *map, uint64_t key, void *value) {
    g_hash_table_insert(map, GSIZE_TO_POINTER(key), value);
}

static inline void map_remove(GHashTable *map, uint64_t key) {
    g_hash_table_remove(map, GSIZE_TO_POINTER(key));
}

/* The value for @key, a new zeroed one if there was none. */
static inline void *map_ensure(GHashTable *map, uint64_t key, size_t bytes) {
    void *value = map_get(map, key);
    if (!value)
        map_set(map, key, value = g_malloc0(bytes));
    return value;
}

/* Uses @map as a set that takes a bit for each key, if the keys lie close together. Returns whether
 * @key is new. */
static inline gboolean map_add_bit(GHashTable *map, uint64_t key) {
    uint64_t bits = GPOINTER_TO_SIZE(map_get(map, key / 64)), bit = UINT64_C(1) << key % 64;
    map_set(map, key / 64, GSIZE_TO_POINTER(bits | bit));
    return !(bits & bit);
}

static inline uint64_t map_pair(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

/* Visits every value of any GHashTable, in no order. */
#define MAP_FOR_EACH(type, value, map)                                                             \
    for (GHashTableIter value##_iter,                                                              \
         *value##_once = (g_hash_table_iter_init(&value##_iter, map), &value##_iter);              \
         value##_once; value##_once = NULL)                                                        \
        for (type * value; g_hash_table_iter_next(&value##_iter, NULL, (void **)&value);)

/* Visit the elements of a GArray, and of a GPtrArray. */
#define ARRAY_FOR_EACH(type, element, array)                                                       \
    for (type *element = (type *)(array)->data;                                                    \
         element && element < (type *)(array)->data + (array)->len; element++)
#define POINTERS_FOR_EACH(type, element, array)                                                    \
    for (type * element, **element##_at = (type **)(array)->pdata;                                 \
         element##_at && element##_at < (type **)(array)->pdata + (array)->len &&                  \
         (element = *element##_at, 1);                                                             \
         element##_at++)
