/* listing.h: the rows that rank highest, kept in memory in proportion to how many are wanted. */
#pragma once

#include "table/table.h"

struct listing;

/* With @row_bytes, each row that may be wanted is copied; with 0, rows are borrowed. */
struct listing *listing_new(int64_t limit, size_t row_bytes);
void listing_free(struct listing *listing);
DEFINE_CLEANUP(struct listing *, listing_free)
/* The greater @key comes first, then the greater @tie, then the row that was added first. */
void listing_add(struct listing *listing, const void *row, int64_t key, int64_t tie);
/* Counts rows that are known to rank too low. */
void listing_add_unwanted(struct listing *listing, int64_t count);
int64_t listing_count(const struct listing *listing);
/* The rows in order, which the listing keeps. With a @table, tells it how many were left out. */
GPtrArray *listing_rows(struct listing *listing, struct table *table);
/* Sets "rows_available" to @count, and notes how many of them are past @limit. */
void listing_tell_count(struct table *table, int64_t count, int64_t limit);
