#include "analysis/by_name_map.h"

#include "base/map.h"

static guint named_record_hash(gconstpointer data) {
    const struct named_record *named = data;
    return g_str_hash(named->site->name) + map_hash(named->process);
}

static gboolean named_record_equal(gconstpointer left, gconstpointer right) {
    const struct named_record *a = left, *b = right;
    return a->process == b->process && strcmp(a->site->name, b->site->name) == 0;
}

struct by_name_map *by_name_map_new(size_t record_bytes, GDestroyNotify free_record) {
    struct by_name_map *map = g_new(struct by_name_map, 1);
    *map =
        (struct by_name_map){g_ptr_array_new_with_free_func(free_record), map_new(NULL),
                             g_hash_table_new(named_record_hash, named_record_equal), record_bytes};
    return map;
}

void by_name_map_free(struct by_name_map *map) {
    if (!map)
        return;
    g_hash_table_unref(map->by_site);
    g_hash_table_unref(map->by_name);
    g_ptr_array_unref(map->records);
    g_free(map);
}

void *by_name_map_get(struct by_name_map *map, struct process *process, uint32_t site) {
    uint64_t key = map_pair((uint32_t)process->id, site);
    struct named_record *record = map_get(map->by_site, key);
    if (record)
        return record;
    struct named_record wanted = {process, process_site(process, site)};
    if (!(record = g_hash_table_lookup(map->by_name, &wanted))) {
        record = g_malloc0(map->record_bytes);
        *record = wanted;
        g_ptr_array_add(map->records, record);
        g_hash_table_add(map->by_name, record);
    }
    map_set(map->by_site, key, record);
    return record;
}
