/* present.h: the moment that times such as "-10s" count back from, which is the last end among some
 * runs.
 *
 * Stored times restart at each boot, so that moment is a different number for each boot. Runs of
 * one boot are compared by their stored times, which a step of the wall clock does not move. The
 * wall clock gives only the gap between two boots. An imported run has its own times, so if there
 * is also a recorded run, the imported one lies before any such range. */
#pragma once

#include "store/read/catalog.h"

/* Sets each run's `present`. The runs are in the order of their numbers. */
void present_find(struct database *database, GPtrArray *runs);
