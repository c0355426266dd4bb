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
    struct top_n *top_n = g_new(struct top_n, 1);
    *top_n = (struct top_n){.entries = g_array_new(FALSE, FALSE, sizeof(struct top_entry)),
                            .rows = g_ptr_array_new(),
                            .limit = limit,
                            .row_bytes = row_bytes};
    g_array_set_clear_func(top_n->entries, row_bytes ? entry_clear : NULL);
    return top_n;
}

void top_n_free(struct top_n *top_n) {
    if (!top_n)
        return;
    g_array_unref(top_n->entries);
    g_ptr_array_unref(top_n->rows);
    g_free(top_n);
}

static int compare_entries(gconstpointer left, gconstpointer right) {
    const struct top_entry *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? 1 : -1) : (a->tie < b->tie) - (a->tie > b->tie);
}

static void prune(struct top_n *top_n) {
    g_array_sort(top_n->entries, compare_entries);
    top_n->is_full = top_n->entries->len >= top_n->limit;
    if (top_n->is_full)
        g_array_set_size(top_n->entries, (guint)top_n->limit);
}

void top_n_add(struct top_n *top_n, const void *row, int64_t key, int64_t tie) {
    struct top_entry entry = {key, tie, (void *)row};
    top_n->count++;
    if (top_n->limit == 0)
        return;
    if (top_n->is_full &&
        compare_entries(&g_array_index(top_n->entries, struct top_entry, top_n->limit - 1),
                        &entry) <= 0)
        return;
    if (top_n->row_bytes)
        entry.row = g_memdup2(row, top_n->row_bytes);
    g_array_append_val(top_n->entries, entry);
    if (top_n->entries->len / 2 >= top_n->limit)
        prune(top_n);
}

void top_n_add_unwanted(struct top_n *top_n, int64_t count) {
    top_n->count += count;
}

int64_t top_n_count(const struct top_n *top_n) {
    return top_n->count;
}

GPtrArray *top_n_rows(struct top_n *top_n, struct table *table) {
    prune(top_n);
    g_ptr_array_set_size(top_n->rows, 0);
    ARRAY_FOR_EACH(const struct top_entry, entry, top_n->entries)
        g_ptr_array_add(top_n->rows, entry->row);
    if (table)
        top_n_tell_count(table, top_n->count, top_n->limit);
    return top_n->rows;
}

void top_n_tell_count(struct table *table, int64_t count, int64_t limit) {
    table_set_field(table, "rows_available", CELL_INT(count));
    if (count > limit)
        table_note(table, NOTE_MORE_ROWS, "%s more; --top 0 shows all.",
                   text_count(count - limit).text);
}
