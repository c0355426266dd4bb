/* pane_data.h: one pane's whole answer, kept so that it can be sorted, filtered, folded and
 * scrolled without asking again. */
#pragma once

#include "table/render.h"

struct pane_data {
    struct sink sink;
    struct table *table; /* to be filled and finished; it keeps the title, columns and notes */
    GArray *cells;
    GStringChunk *texts;
};

struct arrangement {
    const char *sort; /* a column's key, or NULL for the answer's own order */
    bool reversed;
    const char *filter; /* a part of a row's name or process, in any case; or "" */
    GHashTable *folded; /* in a tree, the paths whose insides are hidden */
};

struct pane_data *pane_data_new(void);
void pane_data_free(struct pane_data *pane_data);
DEFINE_CLEANUP(struct pane_data *, pane_data_free)

/* CELL_NONE if there is no such column. */
struct cell pane_data_cell(const struct pane_data *pane_data, guint row, const char *key);
/* Returns the key of the column that is shown @step places from @key. NULL is a position too,
 * between the last column and the first. */
const char *pane_data_next_column(const struct pane_data *pane_data, const char *key, int step);
/* A key that identifies the row from one answer to the next. The caller frees it. */
char *pane_data_identify(const struct pane_data *pane_data, guint row);
/* The numbers of the rows to show, in order. A tree keeps its own. */
GArray *pane_data_arrange(const struct pane_data *pane_data, const struct arrangement *how);
/* The header, then a line for each of @count rows from @first in @order, made safe for a terminal.
 */
GStrv pane_data_lines(const struct pane_data *pane_data, const struct arrangement *how,
                      const GArray *order, guint first, guint count, int width);
