/* zone_tiles.h: the zones of threads and fibers, with a row for each depth. A track's key is its
 * id. */
#pragma once

#include "timeline/tile.h"

enum tile_state zone_tiles_fill(struct tile *tile, GPtrArray *tracks);
