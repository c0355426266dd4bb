/* timeline_cache.h: what has changed in the runs that a page shows. Any thread may call it, and all
 * tabs share the work. @runs is as for timeline_catalog_new(). */
#pragma once

#include "timeline/track_index.h"
#include "view/store_pool.h"

#include <yajl/yajl_gen.h>

/* How far the making of outlines is. Its total is 0 if none are being made. */
struct preparation {
    int64_t done, total;
};

struct timeline_state {
    int64_t origin, end; /* a stored time, and ns from it */
    bool is_live;
    int64_t last_chunk;
    uint64_t layout; /* see timeline_write_json() */
    struct preparation preparing;
};

struct timeline_cache;

struct timeline_cache *timeline_cache_new(struct store_pool *store, struct track_index *tracks);
void timeline_cache_free(struct timeline_cache *cache);
DEFINE_CLEANUP(struct timeline_cache *, timeline_cache_free)

/* Without @json, this is cheap enough to call all the time, so a state that is slow to read may
 * lag. With @json, it reads the store now, and also calls timeline_write_json(). Either way it
 * also updates the track index, which so works only while a page is open. */
int timeline_cache_read(struct timeline_cache *cache, const char *runs, yajl_gen json,
                        struct timeline_state *state, struct error *err);
void timeline_cache_set_preparing(struct timeline_cache *cache, struct preparation preparing);
/* Writes the members `end_ns`, `live`, `layout` and `preparing`. */
void timeline_state_write(const struct timeline_state *state, yajl_gen json);
