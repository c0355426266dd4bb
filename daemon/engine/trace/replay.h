/* replay.h: running stored segments through pairing again, for the edges of a range of time and for
 * chunks that no window covers yet. */
#pragma once

#include "trace/chunk.h"
#include "trace/summary.h"

/* Applies the segment's events up to @until, and adds the zones that end from @since on to
 * @summary, which may be NULL. @zone_tracker must be newly initialised. Returns false if the
 * segment is damaged. */
bool replay_segment(struct segment *segment, struct zone_tracker *zone_tracker,
                    struct summary *summary, int64_t since, int64_t until);
/* Returns the summary for the zones that end at @time, and sets the last time that it is for. */
typedef struct summary *summary_finder(void *data, int64_t time, int64_t *until);
/* The same in one pass, where each part of the time has a summary of its own. */
bool replay_in_parts(struct segment *segment, struct zone_tracker *zone_tracker,
                     summary_finder *find, void *data, int64_t since, int64_t until);
/* replay_segment() for each segment that reaches @since. */
bool replay_chunk(struct chunk_reader *reader, struct summary *summary, int64_t since,
                  int64_t until);
/* Applies the plain begins and ends that come next, up to @until. */
bool replay_steps(struct segment *segment, struct zone_tracker *zone_tracker, int64_t until);
/* The same, but it stops before the end of a zone that is already open. */
bool replay_inner_steps(struct segment *segment, struct zone_tracker *zone_tracker, int64_t until);
