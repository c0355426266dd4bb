/* slice_tiles.h: the tiles of the tracks that analysis/slices/ makes. A stretch is drawn from its
 * outline if that is fine enough, and else from its events. If those are gone, or would take too
 * long to read, the outline's boxes are given as BOX_COARSE. */
#pragma once

#include "analysis/slices/slice_tracks.h"
#include "timeline/tile.h"

enum tile_state slice_tiles_fill(struct tile *tile, GPtrArray *tracks);
/* Its name in tile_kinds. */
const char *slice_kind_name(enum slice_kind kind);
