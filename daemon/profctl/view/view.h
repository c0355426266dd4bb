/* view.h: what the threads of `profctl view` share. */
#pragma once

#include "query/suggestion.h"

#include <stdatomic.h>

struct view {
    struct suggestion_scope scope; /* --db and --run, as given */
    struct store_pool *store;
    struct timeline_cache *timelines;
    struct tile_cache *tiles;
    struct track_index *tracks;
    /* Until this g_get_monotonic_time(), a tab wants the daemon to commit promptly. */
    _Atomic int64_t followed_until_us;
    atomic_bool page_was_served;
};
