/* tile_encoding.h: a finished tile as the bytes that tile.h describes. */
#pragma once

#include "timeline/tile.h"

void tile_encode(const struct tile *tile, enum tile_state state, struct bytes *out);
