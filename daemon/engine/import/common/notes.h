/* notes.h: turns the arguments of a zone or a span into its notes; see struct import_event. */
#pragma once

#include "import/common/state.h"

/* The notes begin with the text @lead, if that is not empty. They are good until the next call. */
struct text notes_of_arguments(struct import_state *state, struct args *args,
                               struct import_event *event, struct text lead);
