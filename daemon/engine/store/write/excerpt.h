/* excerpt.h: a catalog as a store of its own, with the same numbers for its runs and the same
 * times. Whole processes are copied row by row. Parts go through a trace builder again, with the
 * zones that cross their edges clipped. */
#pragma once

#include "store/read/catalog.h"

/* @target is a new store. It gets no journal, so throw it away if this fails. @show_progress may be
 * NULL. Errors in reading are left in the catalog. */
int excerpt_write(struct catalog *catalog, struct database *target,
                  void (*show_progress)(double share), struct error *err);
