/* present.h: the one moment that times such as "-10s" count back from: the last end among some
 * runs. Stored times start again at each boot, so that moment is another number in each boot.
 *
 * Runs of one boot are compared by their stored times, which no step of the wall clock moves. Only
 * the gap between two boots is taken from the wall clock. An imported run has times of its own, so
 * beside a recorded run it lies before any such range. */
#pragma once

#include "store/read/selection.h"

/* Sets each run's `present`. The runs are in the order of their numbers. */
void present_find(struct database *database, GPtrArray *runs);
