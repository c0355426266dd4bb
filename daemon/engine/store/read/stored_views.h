/* stored_views.h: the stored views as one query should see them. Temporary views of the same names
 * hide the stored ones, so each function may be called once for a connection. Errors are left for
 * catalog_check(). */
#pragma once

#include "store/read/totals.h"

/* The views that need no extension, ended by NULL. All but the first have a column process_key. */
extern const char *const stored_view_names[];

/* Narrows them to the catalog's processes. */
void stored_views_narrow(struct catalog *catalog);
/* Call it after stored_views_narrow(). It makes zone_totals obey every filter, and count the zones
 * that are in no window yet. With a filter on threads or time, the figures come from totals_read(),
 * and each of its results is passed to @on_read. */
void stored_views_count_totals(struct catalog *catalog,
                               void (*on_read)(const struct process *process,
                                               const struct totals *totals, void *data),
                               void *data);
