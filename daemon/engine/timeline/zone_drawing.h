/* zone_drawing.h: the ways to draw the zones that ended in one chunk or window into a tile. Each
 * keeps to the tile's search, and keeps its work in the tile's cache. zone_tiles.c chooses among
 * them. */
#pragma once

#include "store/outlines/outlines.h"
#include "store/read/chunks.h"
#include "timeline/tile.h"

struct zone_drawing {
    struct tile *tile;
    GPtrArray *tracks; /* of struct tile_track */
    GHashTable *track_ids;
    struct outline_source source;
    char *choice; /* names the tracks and the search, for the cache */
    enum tile_state state;
};

struct zone_drawing zone_drawing_new(struct tile *tile, GPtrArray *tracks);
void zone_drawing_clear(struct zone_drawing *drawing);

/* The highest level at which an outline of events from @start on draws the tile exactly. Above the
 * tile's own level, that is because only wide zones can reach back into the tile. */
int zone_drawing_max_level(const struct zone_drawing *drawing, int64_t start);

/* Decodes the chunks that reach into the tile. */
void zone_draw_chunks(struct zone_drawing *drawing, struct chunk_ids ids);
/* The same for a window's chunks. Zones that a minimum duration took out are drawn coarsely. */
void zone_draw_events(struct zone_drawing *drawing, const struct outlined_window *window);

/* These two return false, and draw nothing, if the outline is missing or damaged. */

/* For an outline whose level is low enough. With a search, it draws only the wide zones. */
bool zone_draw_outline(struct zone_drawing *drawing, const struct outlined_window *window);
/* Draws the wide zones, and coarse boxes for the others: a box for each of the outline's buckets
 * or, with a search, for the whole window. */
bool zone_draw_coarsely(struct zone_drawing *drawing, const struct outlined_window *window);

/* Whether the window's summary leaves it possible that the search finds a zone in it. */
bool zone_drawing_may_match(struct zone_drawing *drawing, const struct outlined_window *window);
