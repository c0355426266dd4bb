/* rows.h: the rows of `explain`, as a tree. Under a slow call path come the functions that were
 * sampled in it, and what the thread that it waited for was doing, which is explained in turn. */
#pragma once

#include "query/explain/slow_paths.h"

void rows_add_columns(struct table *table);
/* @ranked has the elements of paths->own to show. */
void rows_add(struct table *table, struct breakdown *breakdown, const struct baseline *baseline,
              const struct slow_paths *paths, const GPtrArray *ranked);
/* One row of a request, which names its thread. Without @paths, it is of a span as a whole. */
void rows_add_of_part(struct table *table, struct breakdown *breakdown,
                      const struct baseline *baseline, const struct slow_paths *paths,
                      struct excess excess, bool is_large);
