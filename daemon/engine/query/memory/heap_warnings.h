/* heap_warnings.h: why the figures of a heap summary may be wrong, or why there are none. */
#pragma once

#include "query/heap_summary.h"
#include "table/table.h"

void heap_warnings_add(struct catalog *catalog, const struct heap_summary *heap,
                       struct table *table);
