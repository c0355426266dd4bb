/* step_columns.h: the vector loops of the chunk codec. Each takes whole groups of plain begins and
 * ends, and leaves the rest to its portable caller. */
#pragma once

#include "trace/chunk.h"

enum { STEP_GROUP = 8 };

struct step_packing {
    const uint8_t *tag_of; /* by site; 0 for a site without a tag */
    uint32_t known_sites;
    uint8_t *tags, *deltas;
    struct bytes *gaps;
    uint32_t depth, lowest_depth;
};

/* Packs the steps from @at on, which is not the first, until a group has a site without a tag.
 * Returns where it stopped. */
uint32_t step_columns_pack(struct step_packing *packing, const struct zone_steps *steps,
                           uint32_t at);
/* Appends to @steps, up to STEPS_AT_ONCE, until a group has a gap or is later than @until. */
void step_columns_unpack(struct segment *segment, struct zone_steps *steps, int64_t until);
/* Passes over steps, none later than @until, and keeps only their time. */
void step_columns_skip(struct segment *segment, int64_t until);
