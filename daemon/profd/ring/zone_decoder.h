/* zone_decoder.h: converts a ring's begin and end words into the builder's steps. Nearly every
 * event comes this way, so no branch here depends on whether a word is a begin or an end. */
#pragma once

#include "ring/clock.h"
#include "trace/event.h"

struct step_context {
    const uint32_t *site_of; /* by the arena's id; 0 for one that must be looked up, and for id 0 */
    uint32_t n_ids;
    uint64_t base_ticks, last_ticks;
    struct clock_segment segment; /* that has last_ticks */
};

/* Appends to @steps until it has @count of them. It stops early at any other kind of record, an
 * unknown site, or a time that is earlier than the last or outside the clock's segment. */
void zone_decoder_convert(struct step_context *context, const uint64_t *words, uint32_t count,
                          struct zone_steps *steps);
