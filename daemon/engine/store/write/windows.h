/* windows.h: storing summaries, and merging them into ever larger ones, so that a query adds up a
 * few dozen however long the run was. */
#pragma once

#include "store/db/database.h"
#include "trace/summary.h"

/* Call it inside a write transaction. @summary covers the process's chunks since its last window,
 * and its progress row is current. */
void windows_add(struct database *database, int64_t process, const struct summary *summary);
/* Adds the site_stats to the table `total`, as windows_add() does. */
void windows_add_totals(struct database *database, int64_t process, const struct summary *summary);
enum recount { RECOUNT_EMPTY, RECOUNT_WHOLE, RECOUNT_DAMAGED };
/* Adds the chunks since the process's last window to @summary, and seals it. */
enum recount windows_recount_open(struct database *database, int64_t process,
                                  struct summary *summary);
/* Rebuilds the last window's summary from its chunks, after a crash lost the copy in memory, and
 * commits it. */
int windows_rebuild_last(struct database *database, int64_t process, struct error *err);
/* The running processes, as int64_t, whose open window has more bytes than @larger_than, or has any
 * and belongs to @uid. The caller frees the array. */
GArray *windows_list_open(struct database *database, int64_t larger_than, int64_t uid);
