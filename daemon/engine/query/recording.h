/* recording.h: the runs that one `profctl record --repeat` made, read as a side of a comparison. */
#pragma once

#include "query/side.h"
#include "store/selection.h"

/* The recording that @run belongs to, or the newest if it is 0: its first run's number, or 0. */
int64_t recording_of_run(struct database *database, int64_t run);
/* Adds that recording's runs to @side as repeats; with @alone, only the run that @filter names. */
int recording_read(struct side *side, struct database *database, const struct filter *filter,
                   bool alone, struct error *err);
