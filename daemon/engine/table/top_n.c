#include "table/top_n.h"

#include "base/map.h"
#include "base/text.h"

struct top_entry {
    int64_t key, tie;
    void *row;
};

struct top_n {
    GArray *entries;
    GPtrArray *rows;
    int64_t limit, count;
    size_t row_bytes;
    bool is_full; /* the first @limit entries are sorted; a new row must beat the last of them */
};

static void entry_clear(void *entry) {
    g_free(((struct top_entry *)entry)->row);
}

struct top_n *top_n_new(int64_t limit, size_t row_bytes) {
    struct top_n *listing = g_new(struct top_n, 1);
    *listing = (struct top_n){.entries = g_array_new(FALSE, FALSE, sizeof(struct top_entry)),
                              .rows = g_ptr_array_new(),
                              .limit = limit,
                              .row_bytes = row_bytes};
    g_array_set_clear_func(listing->entries, row_bytes ? entry_clear : NULL);
    return listing;
}

void top_n_free(struct top_n *listing) {
    if (!listing)
        return;
    g_array_unref(listing->entries);
    g_ptr_array_unref(listing->rows);
    g_free(listing);
}

static int compare_entries(gconstpointer left, gconstpointer right) {
    const struct top_entry *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? 1 : -1) : (a->tie < b->tie) - (a->tie > b->tie);
}

static void prune(struct top_n *listing) {
    g_array_sort(listing->entries, compare_entries);
    listing->is_full = listing->entries->len >= listing->limit;
    if (listing->is_full)
        g_array_set_size(listing->entries, (guint)listing->limit);
}

void top_n_add(struct top_n *listing, const void *row, int64_t key, int64_t tie) {
    struct top_entry entry = {key, tie, (void *)row};
    listing->count++;
    if (listing->limit == 0)
        return;
    if (listing->is_full &&
        compare_entries(&g_array_index(listing->entries, struct top_entry, listing->limit - 1),
                        &entry) <= 0)
        return;
    if (listing->row_bytes)
        entry.row = g_memdup2(row, listing->row_bytes);
    g_array_append_val(listing->entries, entry);
    if (listing->entries->len / 2 >= listing->limit)
        prune(listing);
}

void top_n_add_unwanted(struct top_n *listing, int64_t count) {
    listing->count += count;
}

int64_t top_n_count(const struct top_n *listing) {
    return listing->count;
}

GPtrArray *top_n_rows(struct top_n *listing, struct table *table) {
    prune(listing);
    g_ptr_array_set_size(listing->rows, 0);
    ARRAY_FOR_EACH(const struct top_entry, entry, listing->entries)
        g_ptr_array_add(listing->rows, entry->row);
    if (table)
        top_n_tell_count(table, listing->count, listing->limit);
    return listing->rows;
}

void top_n_tell_count(struct table *table, int64_t count, int64_t limit) {
    table_set_field(table, "rows_available", CELL_INT(count));
    if (count > limit)
        table_note(table, NOTE_MORE_ROWS, "%s more; --top 0 shows all.",
                   text_count(count - limit).text);
}
