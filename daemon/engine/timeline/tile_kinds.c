#include "timeline/zone_tiles.h"

const struct tile_kind tile_kinds[] = {
    {"zones", zone_tiles_fill},
    {"fiber", zone_tiles_fill},
    {0},
};
