/* pair_events.h: joins a file's begins to its ends, in time order, and its flows' links into steps.
 */
#pragma once

#include "import/common/source.h"
#include "import/common/state.h"

/* Empties state->unpaired into state->others. It may refuse the file. */
void pair_events(struct import_state *state, const struct import_progress *progress);
