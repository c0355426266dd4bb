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
    *kept = (struct kept_notes){map_new(entry_free), .max_bytes = max_bytes};
}

void kept_notes_clear(struct kept_notes *kept) {
    g_hash_table_unref(kept->entries);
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

static void make_room(struct kept_notes *kept, const struct kept_entry *spared) {
    while (kept->bytes > kept->max_bytes && kept->oldest_first.length > 1) {
        const GList *oldest = kept->oldest_first.head;
        kept_notes_remove(kept, oldest->data == spared ? oldest->next->data : oldest->data);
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
}
