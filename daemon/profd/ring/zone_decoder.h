/* zone_decoder.h: a ring's begins and ends, from its words to the builder's steps. Nearly every
 * event comes this way, so no branch here depends on which of the two a word is. */
#pragma once

#include "ring/clock.h"
#include "trace/event.h"

struct step_context {
    const uint32_t *site_of; /* by the arena's id; 0 for one that must be looked up, and for id 0 */
    uint32_t n_ids;
    uint64_t base_ticks, last_ticks;
    struct clock_segment segment; /* that has last_ticks */
};

/* Appends to @steps until it has as many as there are @words, or comes to another record, an
 * unknown site, or a time that is earlier than the last or outside the segment. */
void zone_decoder_convert(struct step_context *context, const uint64_t *words, uint32_t count,
                          struct steps *steps);
