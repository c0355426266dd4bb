/* tile_cache.h: the outlines that recent tiles were drawn from, up to a fixed number of bytes. Any
 * threads may share a cache. */
#pragma once

#include "store/outlines/spare_outlines.h"
#include "trace/outline.h"

struct tile_cache;

struct tile_cache *tile_cache_new(void);
void tile_cache_free(struct tile_cache *cache);
DEFINE_CLEANUP(struct tile_cache *, tile_cache_free)

/* They last as long as the cache, and do not count towards its bytes. */
struct spare_outlines *tile_cache_spares(const struct tile_cache *cache);

/* It stays valid until it is released, even if the cache drops it. */
struct cached_outline {
    struct outline *outline; /* sealed, and not to be changed */
};

void cached_outline_release(struct cached_outline *cached);
DEFINE_CLEANUP(struct cached_outline *, cached_outline_release)

/* Returns NULL unless the outline that @key names is there at @level or lower. */
struct cached_outline *tile_cache_find(struct tile_cache *cache, const char *key, int level);
/* Takes @outline. @key must name all that the outline was made from; with NULL, the cache does not
 * keep it. */
struct cached_outline *tile_cache_add(struct tile_cache *cache, const char *key,
                                      struct outline *outline);
