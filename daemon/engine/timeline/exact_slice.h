/* exact_slice.h: a tile's times are rounded, and are cut at its edges. This finds the exact times
 * of the item that one of its boxes stands for. */
#pragma once

#include "timeline/tile.h"

/* A box in the tiles of one level and track. */
struct box_place {
    int64_t row;
    int64_t time; /* a stored time: in the box if that is wide, and else in its bucket */
    bool is_wide;
};

/* Of @request, only the level, the one track and the index of tracks matter. Leaves the count of
 * @slice 0 if its times are not known. Fails as tile_make() does. */
int exact_slice_find(struct box *slice, struct process *process, struct tile_cache *cache,
                     struct tile_request request, struct box_place place, struct error *err);
