/* timeline_json.h: the runs, processes and tracks that a page shows. */
#pragma once

#include "timeline/track_index.h"

#include <yajl/yajl_gen.h>

/* @runs lists runs with commas between, or is NULL for what is running now, or else the newest. */
int timeline_catalog_new(struct catalog **out, struct database *database, const char *runs,
                         struct error *err);
/* The stored time that the page's times count from. */
int64_t timeline_origin(const struct catalog *catalog);

/* Writes the members `store`, `origin`, `runs` and `processes`, unless @json is NULL. Returns their
 * layout: a hash that leaves out the ends, which move all the time. @catalog is NULL if there is no
 * store yet. */
uint64_t timeline_write_json(yajl_gen json, const char *store_path, struct catalog *catalog,
                             struct track_index *tracks);
