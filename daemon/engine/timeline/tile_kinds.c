#include "timeline/gap_tiles.h"
#include "timeline/slice_tiles.h"
#include "timeline/zone_tiles.h"

const struct tile_kind tile_kinds[] = {
    {"zones", zone_tiles_fill},
    {"fiber", zone_tiles_fill},
    {"frames", slice_tiles_fill, .slice_kind = SLICE_FRAMES},
    {"plot", slice_tiles_fill, .has_values = true, .slice_kind = SLICE_PLOT},
    {"memory", slice_tiles_fill, .has_values = true, .slice_kind = SLICE_MEMORY},
    {"spans", slice_tiles_fill, .slice_kind = SLICE_SPANS},
    {"fiber_runs", slice_tiles_fill, .slice_kind = SLICE_FIBER_RUNS},
    {"locks", slice_tiles_fill, .slice_kind = SLICE_LOCKS},
    {"events", slice_tiles_fill, .slice_kind = SLICE_EVENTS},
    {"cpu", slice_tiles_fill, .slice_kind = SLICE_CPU},
    {"samples", slice_tiles_fill, .slice_kind = SLICE_SAMPLES},
    {"gaps", gap_tiles_fill, .has_no_sites = true},
    {0},
};
