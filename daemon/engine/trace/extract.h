/* extract.h: a few of a process's events without the zones' own, as a chunk of their own. A reader
 * who wants only frames or locks then need not decode the zones beside them.
 *
 * Made-up begins and ends put each event inside the zones that were open around it. Only the sites
 * of those zones are true, and not their times.
 *
 * Where few of a chunk's zones and spans are annotated, its extract also has an EVENT_ANNOTATED_END
 * for each of those that end in it. That one event holds all that is known of the zone or span. */
#pragma once

#include "trace/chunk.h"

enum { EXTRACT_MAX_DEPTH = 256 };

struct extract;

struct extract *extract_new(void);
void extract_free(struct extract *extract);
DEFINE_CLEANUP(struct extract *, extract_free)

/* @zones has the sites of up to EXTRACT_MAX_DEPTH zones around the event, outermost first. Events
 * may be added in any order. */
void extract_add(struct extract *extract, uint32_t track, const uint32_t *zones, uint32_t depth,
                 const struct event *event);
/* Returns a chunk of the events of @types, or NULL if there are none, and empties @extract. */
struct chunk *extract_take(struct extract *extract, uint64_t types);

/* These three make the extract of a chunk, as the chunk is written. It has all of the chunk's
 * events of its rarest types, as far as those take a small share of the chunk's bytes. */
void extract_offer(struct extract *extract, uint32_t track, const struct zone_tracker *around,
                   const struct event *event);
/* @end has ended the annotated @zone. */
void extract_offer_zone(struct extract *extract, uint32_t track, const struct zone_tracker *around,
                        const struct event *end, const struct zone *zone);
struct chunk *extract_take_rarest(struct extract *extract, size_t chunk_bytes, size_t chunk_events);

/* Turns an EVENT_ANNOTATED_END into the end that it stands for, and fills in @zone, which will
 * point to @extras. Returns false if the event is damaged. */
bool extract_read_annotated_end(struct event *event, uint32_t depth, struct zone *zone,
                                struct zone_extras *extras);
