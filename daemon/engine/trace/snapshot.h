/* snapshot.h: the zones open on every live track of a process at one moment. A snapshot is a map
 * from track to struct zone_tracker. */
#pragma once

#include "trace/zone_tracker.h"

GHashTable *snapshot_new(void);
/* Replaces the track's entry with an empty one, and returns that. */
struct zone_tracker *snapshot_reset_track(GHashTable *snapshot, uint32_t track);
void snapshot_save_track(struct bytes *plain, uint32_t track,
                         const struct zone_tracker *zone_tracker);
/* @blob is the saved tracks as one compressed frame, or empty. Returns false if it is damaged. */
bool snapshot_load(GHashTable *snapshot, struct reader blob);
