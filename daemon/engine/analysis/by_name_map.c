#include "analysis/by_name_map.h"

#include "base/map.h"

static guint namesake_hash(gconstpointer data) {
    const struct namesake *namesake = data;
    return g_str_hash(namesake->site->name) + map_hash(namesake->process);
}

static gboolean namesake_equal(gconstpointer left, gconstpointer right) {
    const struct namesake *a = left, *b = right;
    return a->process == b->process && strcmp(a->site->name, b->site->name) == 0;
}

struct by_name_map *by_name_map_new(size_t record_bytes, GDestroyNotify free_record) {
    struct by_name_map *namesakes = g_new(struct by_name_map, 1);
    *namesakes =
        (struct by_name_map){g_ptr_array_new_with_free_func(free_record), map_new(NULL),
                             g_hash_table_new(namesake_hash, namesake_equal), record_bytes};
    return namesakes;
}

void by_name_map_free(struct by_name_map *namesakes) {
    if (!namesakes)
        return;
    g_hash_table_unref(namesakes->by_site);
    g_hash_table_unref(namesakes->by_name);
    g_ptr_array_unref(namesakes->records);
    g_free(namesakes);
}

void *by_name_map_get(struct by_name_map *namesakes, struct process *process, uint32_t site) {
    uint64_t key = map_pair((uint32_t)process->id, site);
    struct namesake *record = map_get(namesakes->by_site, key);
    if (record)
        return record;
    struct namesake wanted = {process, process_site(process, site)};
    if (!(record = g_hash_table_lookup(namesakes->by_name, &wanted))) {
        record = g_malloc0(namesakes->record_bytes);
        *record = wanted;
        g_ptr_array_add(namesakes->records, record);
        g_hash_table_add(namesakes->by_name, record);
    }
    map_set(namesakes->by_site, key, record);
    return record;
}
