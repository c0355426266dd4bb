#include "table/listing.h"

#include "base/map.h"
#include "base/text.h"

struct entry {
    int64_t key, tie;
    void *row;
};

struct listing {
    GArray *entries;
    GPtrArray *rows;
    int64_t limit, count;
    size_t row_bytes;
    bool is_full; /* the first @limit entries are sorted, and the last of them must be beaten */
};

static void entry_clear(void *entry) {
    g_free(((struct entry *)entry)->row);
}

struct listing *listing_new(int64_t limit, size_t row_bytes) {
    struct listing *listing = g_new(struct listing, 1);
    *listing = (struct listing){.entries = g_array_new(FALSE, FALSE, sizeof(struct entry)),
                                .rows = g_ptr_array_new(),
                                .limit = limit,
                                .row_bytes = row_bytes};
    g_array_set_clear_func(listing->entries, row_bytes ? entry_clear : NULL);
    return listing;
}

void listing_free(struct listing *listing) {
    if (!listing)
        return;
    g_array_unref(listing->entries);
    g_ptr_array_unref(listing->rows);
    g_free(listing);
}

static int compare_entries(gconstpointer left, gconstpointer right) {
    const struct entry *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? 1 : -1) : (a->tie < b->tie) - (a->tie > b->tie);
}

static void prune(struct listing *listing) {
    g_array_sort(listing->entries, compare_entries);
    listing->is_full = listing->entries->len >= listing->limit;
    if (listing->is_full)
        g_array_set_size(listing->entries, (guint)listing->limit);
}

void listing_add(struct listing *listing, const void *row, int64_t key, int64_t tie) {
    struct entry entry = {key, tie, (void *)row};
    listing->count++;
    if (listing->limit == 0)
        return;
    if (listing->is_full &&
        compare_entries(&g_array_index(listing->entries, struct entry, listing->limit - 1),
                        &entry) <= 0)
        return;
    if (listing->row_bytes)
        entry.row = g_memdup2(row, listing->row_bytes);
    g_array_append_val(listing->entries, entry);
    if (listing->entries->len / 2 >= listing->limit)
        prune(listing);
}

void listing_add_unwanted(struct listing *listing, int64_t count) {
    listing->count += count;
}

int64_t listing_count(const struct listing *listing) {
    return listing->count;
}

GPtrArray *listing_rows(struct listing *listing, struct table *table) {
    prune(listing);
    g_ptr_array_set_size(listing->rows, 0);
    ARRAY_FOR_EACH(const struct entry, entry, listing->entries)
        g_ptr_array_add(listing->rows, entry->row);
    if (table)
        listing_tell_count(table, listing->count, listing->limit);
    return listing->rows;
}

void listing_tell_count(struct table *table, int64_t count, int64_t limit) {
    table_set_field(table, "rows_available", CELL_INT(count));
    if (count > limit)
        table_note(table, NOTE_MORE_ROWS, "%s more; --top 0 shows all.",
                   text_count(count - limit).text);
}
