/* top_n.h: the rows that rank highest, kept in memory in proportion to how many are wanted. */
#pragma once

#include "table/table.h"

struct top_n;

/* With @row_bytes, each row that may be wanted is copied; with 0, rows are borrowed. */
struct top_n *top_n_new(int64_t limit, size_t row_bytes);
void top_n_free(struct top_n *top_n);
DEFINE_CLEANUP(struct top_n *, top_n_free)
/* The greater @key comes first, then the greater @tie, then the row that was added first. */
void top_n_add(struct top_n *top_n, const void *row, int64_t key, int64_t tie);
/* Counts rows that are known to rank too low. */
void top_n_add_unwanted(struct top_n *top_n, int64_t count);
int64_t top_n_count(const struct top_n *top_n);
/* The rows in order. The top_n still owns them. If @table is given, it is told how many rows were
 * left out. */
GPtrArray *top_n_rows(struct top_n *top_n, struct table *table);
/* Sets "rows_available" to @count, and notes how many of them are past @limit. */
void top_n_tell_count(struct table *table, int64_t count, int64_t limit);
