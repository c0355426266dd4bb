/* open_zones.h: finds the zones that a sampled process's thread had open at a given time. The times
 * must be asked for in rising order. */
#pragma once

#include "store/read/scan.h"
#include "trace/zone_tracker.h"

struct open_zones;

/* For the processes of @ranges. Errors are left for catalog_check(). */
struct open_zones *open_zones_new(struct catalog *catalog, GArray *ranges);
void open_zones_free(struct open_zones *zones);
/* If the thread was running a fiber, they are the fiber's, and *@track becomes the fiber. Only the
 * depth, sites and starts are set, and they are good until the next call. */
const struct zone_tracker *open_zones_at(struct open_zones *zones, const struct process *process,
                                         uint32_t *track, int64_t time);
