/* zone_outline.h: the boxes of zones. A zone belongs to the outline of the events among which it
 * ends, with the name and colour that it has then. */
#pragma once

#include "trace/chunk.h"
#include "trace/outline.h"

/* From the zone's start to its end, with any time that it was paused or suspended. */
struct box zone_box(const struct zone *zone);

void zone_outline_add(struct outline *outline, uint32_t track, const struct zone *zone);

/* Which zones are wanted. Some that lie outside the times may be added too. */
struct zone_choice {
    int64_t since, until;
    bool (*picks_site)(void *data, uint32_t site); /* NULL for all */
    void *data;
};

/* Adds the chosen zones that end in the segment. Returns false if it is damaged. */
bool zone_outline_add_segment(struct outline *outline, struct segment *segment,
                              const struct zone_choice *choice);
