/* sql_stored.h: the stored views as one query should see them. Temporary views of the same names
 * hide the stored ones, so each function may be called once for a connection. Errors are left for
 * selection_check(). */
#pragma once

#include "store/read/totals.h"

/* Narrows them to the selection's processes. */
void sql_stored_narrow(struct selection *selection);
/* Then makes zone_totals follow every filter, and count the zones that no window holds yet. Under a
 * filter on threads or time it comes from totals_read(), whose every result goes to @on_read. */
void sql_stored_count_totals(struct selection *selection,
                             void (*on_read)(const struct process *process,
                                             const struct totals *totals, void *data),
                             void *data);
