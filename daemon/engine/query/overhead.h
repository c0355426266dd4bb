/* overhead.h: what an answer says about the cost of measuring, and about the calls that were left
 * unrecorded to keep that cost down. */
#pragma once

#include "store/read/catalog.h"
#include "table/table.h"

/* Sums over whole processes, in ns. Each is large if it is so for any one of them. */
struct overhead {
    int64_t measuring, ring_wait;
    bool measuring_is_large, ring_wait_is_large;
};

/* Returns @so_far with the catalog's processes added. */
struct overhead overhead_add(struct overhead so_far, const struct catalog *catalog);
/* Appends the sums that are large. */
void overhead_describe(struct overhead overhead, GString *title);
/* Sets the fields overhead_ns and ring_wait_ns. With @about_zones, notes what to do about them. */
void overhead_report(struct overhead overhead, bool about_zones, struct table *table);

/* Notes the picked sites whose calls were recorded only in part, unless the table has such a note.
 * Those of a rule make the answer inexact. Those of the budget do so only if the answer
 * @counts_calls itself, since the other answers withhold a dropped function's count. */
void overhead_note_untraced(struct catalog *catalog, struct table *table, bool counts_calls);
