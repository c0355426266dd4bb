#include "ring/kept_notes.h"

#include "base/map.h"

static void entry_free(void *entry) {
    zone_extras_free(((struct kept_entry *)entry)->extras);
    g_free(entry);
}

static size_t entry_bytes(const struct kept_entry *entry) {
    return sizeof(*entry) + zone_extras_bytes(entry->extras);
}

void kept_notes_init(struct kept_notes *kept, size_t max_bytes) {
    *kept = (struct kept_notes){map_new(entry_free), map_new(NULL), .max_bytes = max_bytes};
}

void kept_notes_clear(struct kept_notes *kept) {
    g_hash_table_unref(kept->entries);
    g_hash_table_unref(kept->forgotten);
}

struct kept_entry *kept_notes_find(const struct kept_notes *kept, uint64_t key) {
    return map_get(kept->entries, key);
}

void kept_notes_remove(struct kept_notes *kept, struct kept_entry *entry) {
    if (!entry)
        return;
    kept->bytes -= entry_bytes(entry);
    g_queue_unlink(&kept->oldest_first, &entry->link);
    map_remove(kept->entries, entry->key);
}

static size_t count_forgotten(const struct kept_notes *kept, uint64_t group) {
    return GPOINTER_TO_SIZE(map_get(kept->forgotten, group));
}

bool kept_notes_take_forgotten(struct kept_notes *kept, uint64_t key) {
    uint64_t group = key >> KEPT_GROUP_SHIFT;
    size_t count = count_forgotten(kept, group);
    if (count)
        map_set(kept->forgotten, group, GSIZE_TO_POINTER(count - 1));
    return count > 0;
}

bool kept_notes_is_empty(const struct kept_notes *kept) {
    return !kept->bytes && !g_hash_table_size(kept->forgotten);
}

static void make_room(struct kept_notes *kept, const struct kept_entry *spared) {
    while (kept->bytes > kept->max_bytes && kept->oldest_first.length > 1) {
        const GList *oldest = kept->oldest_first.head;
        struct kept_entry *entry = oldest->data == spared ? oldest->next->data : oldest->data;
        uint64_t group = entry->key >> KEPT_GROUP_SHIFT;
        map_set(kept->forgotten, group, GSIZE_TO_POINTER(count_forgotten(kept, group) + 1));
        kept_notes_remove(kept, entry);
    }
}

struct kept_entry *kept_notes_add(struct kept_notes *kept, uint64_t key,
                                  const struct zone_extras *extras) {
    kept_notes_remove(kept, kept_notes_find(kept, key));
    struct kept_entry *entry = g_new(struct kept_entry, 1);
    *entry = (struct kept_entry){{entry}, key, zone_extras_copy(extras)};
    map_set(kept->entries, key, entry);
    g_queue_push_tail_link(&kept->oldest_first, &entry->link);
    kept->bytes += entry_bytes(entry);
    make_room(kept, entry);
    return entry;
}

void kept_notes_apply(struct kept_notes *kept, struct kept_entry *entry, const struct event *note) {
    kept->bytes -= entry_bytes(entry);
    zone_extras_apply(entry->extras, note);
    kept->bytes += entry_bytes(entry);
    make_room(kept, entry);
}

void kept_notes_save(const struct kept_notes *kept, struct bytes *out) {
    bytes_add_unsigned(out, kept->oldest_first.length);
    for (const GList *link = kept->oldest_first.head; link; link = link->next) {
        const struct kept_entry *entry = link->data;
        bytes_add_unsigned(out, entry->key);
        bytes_add_unsigned(out, entry->n_notes);
        bytes_add_unsigned(out, entry->next_turn);
        zone_extras_save(entry->extras, out);
    }
    bytes_add_unsigned(out, g_hash_table_size(kept->forgotten));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, kept->forgotten);
    for (void *group, *count; g_hash_table_iter_next(&iter, &group, &count);) {
        bytes_add_unsigned(out, GPOINTER_TO_SIZE(group));
        bytes_add_unsigned(out, GPOINTER_TO_SIZE(count));
    }
}

void kept_notes_load(struct kept_notes *kept, struct reader *in) {
    for (uint64_t count = reader_unsigned(in); count > 0 && !in->broken; count--) {
        uint64_t key = reader_unsigned(in), n_notes = reader_unsigned(in);
        uint64_t next_turn = reader_unsigned(in);
        struct zone_extras extras = zone_extras_view(in);
        struct kept_entry *entry = kept_notes_add(kept, key, &extras);
        entry->n_notes = (uint32_t)n_notes;
        entry->next_turn = (uint32_t)next_turn;
    }
    for (uint64_t count = reader_unsigned(in); count > 0 && !in->broken; count--) {
        uint64_t group = reader_unsigned(in);
        map_set(kept->forgotten, group, GSIZE_TO_POINTER(reader_unsigned(in)));
    }
}
