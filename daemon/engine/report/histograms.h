/* histograms.h: how long calls took, as the JSON that web/common/histogram.ts draws. */
#pragma once

#include "store/read/catalog.h"
#include "table/table.h"
#include "trace/histogram.h"

#include <yajl/yajl_gen.h>

/* Adds the finished calls of all picked sites to @sum. Errors are left for catalog_check(). */
void histograms_read_picked(struct catalog *catalog, struct histogram *sum);
void histogram_to_json(const struct histogram *histogram, yajl_gen json);
/* A list with a histogram for each of @ranking's present rows, or null for a row whose calls were
 * not counted. Its columns are those of `query`. */
void histograms_of_ranking(struct catalog *catalog, const struct table *ranking, yajl_gen json);
