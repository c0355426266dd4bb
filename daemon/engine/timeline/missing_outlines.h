/* missing_outlines.h: making the outlines that a store lacks, as one of format 1 does. Until they
 * are there, tiles are right but slow. */
#pragma once

#include "base/error.h"
#include "timeline/tile_cache.h"
#include "timeline/track_index.h"

/* It is told of work in bytes of chunks, and returns whether to go on. */
typedef bool outline_progress(void *data, int64_t done, int64_t total);

/* Opens its own connections, and never calls @progress if nothing is missing. It writes each
 * outline to the store in a transaction of its own, so a later call goes on where this one stopped.
 * If the store cannot be written, or has an earlier format, it stays as it is and the outlines are
 * kept with @cache. Fails with -EINTR if @progress says to stop. */
int missing_outlines_make(const char *store_path, struct tile_cache *cache,
                          outline_progress *progress, void *data, struct error *err);
/* Adds the outlines that @index has made. Writing leaves the store in WAL mode, so this then makes
 * it one file again. It does neither if a daemon has the store, or if that cannot be written. The
 * caller must have closed its own connections. */
void missing_outlines_finish(const char *store_path, struct track_index *index);
