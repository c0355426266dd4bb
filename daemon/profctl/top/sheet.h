/* sheet.h: one pane's whole answer, kept so that it can be sorted, filtered, folded and scrolled
 * without asking again. */
#pragma once

#include "table/render.h"

struct sheet {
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

struct sheet *sheet_new(void);
void sheet_free(struct sheet *sheet);
DEFINE_CLEANUP(struct sheet *, sheet_free)

/* CELL_NONE if there is no such column. */
struct cell sheet_cell(const struct sheet *sheet, guint row, const char *key);
/* The key of the column that is shown @step places from @key, or NULL, which lies between the last
 * and the first. */
const char *sheet_next_column(const struct sheet *sheet, const char *key, int step);
/* What tells a row from the others, from one answer to the next. The caller frees it. */
char *sheet_identify(const struct sheet *sheet, guint row);
/* The numbers of the rows to show, in order. A tree keeps its own. */
GArray *sheet_arrange(const struct sheet *sheet, const struct arrangement *how);
/* The header, then a line for each of @count rows from @first in @order, made safe for a terminal.
 */
GStrv sheet_lines(const struct sheet *sheet, const struct arrangement *how, const GArray *order,
                  guint first, guint count, int width);
