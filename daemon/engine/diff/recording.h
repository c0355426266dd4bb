/* recording.h: the runs that one `profctl record --repeat` made, read as a side of a comparison. */
#pragma once

#include "diff/side.h"
#include "store/read/recordings.h"

/* Adds that recording's runs to @side as repeats; with @alone, only the run that @filter names. */
int recording_read(struct side *side, struct database *database, const struct filter *filter,
                   bool alone, struct error *err);
/* Reads the recording that a whole file stands for, and notes what else the file holds. That is the
 * newest recording, or the newest of the command that ran the process that @filter names. */
int recording_read_file(struct side *side, struct database *database, const struct filter *filter,
                        struct error *err);
