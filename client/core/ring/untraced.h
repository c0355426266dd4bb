/* untraced.h: stopping the tracing of a site, and telling the daemon when, so that no reader takes
 * a partial count for a whole one. */
#pragma once

#include "client/core/connect/modules.h"
#include "client/core/process/ring_state.h"

/* Calls that are not recorded take the slow path once in this many. */
enum { SKIPS_PER_LOOK = 1021 };

/* Call this for each use of a site on the slow path. */
void untraced_note_rule(struct ring *ring, uint32_t id, bool off);
/* Drops functions, if the ring is over its budget. */
void untraced_keep_budget(struct ring *ring);
/* Call this when a hook of a function that is not traced comes to the slow path. */
void untraced_note_skip(struct ring *ring, struct address_slot *slot, uintptr_t address);
