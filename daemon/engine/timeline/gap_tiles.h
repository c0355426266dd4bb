/* gap_tiles.h: a process's losses, deadline misses and trimmed time, each on the row of its
 * gap_sort. */
#pragma once

#include "timeline/tile.h"

enum tile_state gap_tiles_fill(struct tile *tile, GPtrArray *tracks);
