/* drawn_tile.h: a tile as the page reads it. */
#pragma once

#include "timeline/tile.h"

struct drawn_box {
    uint32_t key, row;
    double start, duration, busy; /* the start is a stored time */
    uint32_t site, count, color, flags;
};

struct drawn_tile {
    GArray *boxes; /* of struct drawn_box, in the reply's order */
    bool is_final, is_complete;
    uint32_t height; /* of the highest track */
};

struct drawn_tile drawn_tile_ask(struct database *database, int64_t process,
                                 struct tile_cache *cache, struct tile_request request);

static inline void drawn_tile_clear_cleanup(struct drawn_tile *tile) {
    g_array_unref(tile->boxes);
}
