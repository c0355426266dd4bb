/* matching.h: joins a file's begins to its ends, in time order, and its flows' links into steps. */
#pragma once

#include "formats/import/intake.h"
#include "formats/import/source.h"

/* Empties the intake's halves into its other marks. It may refuse the file. */
void matching_run(struct intake *intake, const struct import_watcher *watcher);
