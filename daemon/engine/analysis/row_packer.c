#include "analysis/row_packer.h"

struct packed_row {
    int64_t end;
    int number;
    void *data;
};

static int compare_rows(gconstpointer left, gconstpointer right, void *unused) {
    (void)unused;
    const struct packed_row *a = left, *b = right;
    return a->end != b->end ? (a->end > b->end ? 1 : -1) : b->number - a->number;
}

void row_packer_clear(struct row_packer *packer) {
    g_clear_pointer(&packer->rows, g_tree_unref);
}

/* Takes the row that became free last, which leaves the others for intervals that start earlier. */
void **row_packer_place(struct row_packer *packer, int64_t start, int64_t end) {
    if (!packer->rows)
        packer->rows = g_tree_new_full(compare_rows, NULL, g_free, NULL);
    GTreeNode *first_busy = g_tree_upper_bound(packer->rows, &(struct packed_row){.end = start});
    GTreeNode *node =
        first_busy ? g_tree_node_previous(first_busy) : g_tree_node_last(packer->rows);
    struct packed_row *row = node ? g_tree_node_key(node) : g_new0(struct packed_row, 1);
    bool keeps_its_place = node && !first_busy;
    if (!node)
        row->number = g_tree_nnodes(packer->rows);
    else if (!keeps_its_place)
        g_tree_steal(packer->rows, row);
    row->end = MAX(start, end);
    if (!keeps_its_place)
        g_tree_insert(packer->rows, row, NULL);
    return &row->data;
}
