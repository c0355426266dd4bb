/* tile.h: a tile is the drawing of some tracks of one process, over 512 buckets of 2^level ns.
 * trace/box.h says how items are folded into buckets. Any number of threads may make tiles at once,
 * each with its own catalog.
 *
 * A tile is encoded in little-endian: the length of a JSON header as a u32; the header, padded with
 * spaces to a multiple of 8; and the cells of each row, in time order. Times are ns from the tile's
 * start, and are clipped to the tile. But `busy` of a single item is its whole duration, or 0 if
 * that is not known yet.
 *
 *     header      {"final": BOOL, "complete": BOOL, "rows": [[KIND, KEY, ROW, OFFSET, CELLS]],
 *                  "heights": {"KIND:KEY": ROWS}, "sites": {"ID": [NAME, COLOUR]}}
 *     box cell    f32 start, f32 duration, u32 site, u32 count, f32 busy, u32 flags << 24 | colour
 *     value cell  f64 time of the last value, f64 min, f64 max, f64 last
 */
#pragma once

#include "analysis/slices/slice_tracks.h"
#include "store/read/catalog.h"
#include "timeline/tile_cache.h"
#include "trace/outline.h"

enum { TILE_SHIFT = 9, TILE_BUCKETS = 1 << TILE_SHIFT, TILE_MAX_LEVEL = 51 };
enum { TILE_ROWS = 64, TILE_MAX_TRACKS = 256 };

struct tile_request {
    int64_t level, index; /* it starts at the stored time index << (level + TILE_SHIFT) */
    const char *tracks;   /* such as "zones:1,plot:7" */
    int64_t first_row;    /* of the TILE_ROWS that it has of each track */
    const char *match;    /* keeps only what a search for this text finds; or NULL */
    const char *where;    /* keeps only the zones and spans that these conditions pick; or NULL */
    struct track_index *tracks_index; /* for all kinds but zones and gaps */
};

/* Appends the encoded tile to @out. The process's catalog should have filter.only_process. Fails
 * with -EINVAL for a bad request, -E2BIG if the tile has too many cells, or as catalog_check()
 * does. */
int tile_make(struct bytes *out, struct process *process, struct tile_cache *cache,
              const struct tile_request *request, struct error *err);
/* Appends to @boxes those of the first row of the first track, as struct box. They are not cut at
 * the tile's edges. Fails as tile_make() does. */
int tile_read_row(GArray *boxes, struct process *process, struct tile_cache *cache,
                  const struct tile_request *request, struct error *err);

/* The rest is for the kinds of track. */

struct tile {
    const struct tile_request *request;
    struct catalog *catalog;
    struct process *process;
    struct tile_cache *cache;
    int level;
    int64_t since, until; /* stored times; both belong to the tile */
    GArray *tracks;       /* of struct tile_track */
    size_t n_cells;
    GHashTable *site_names;  /* from tile_name_site() */
    GArray *site_choices;    /* for tile_picks_site() */
    bool awaits_names;       /* the search has met a site that may yet get a name */
    struct matches *matches; /* of request->where, in the tile's time; or NULL */
};

struct tile_track {
    struct tile *tile;
    const struct tile_kind *kind;
    uint32_t key;
    uint32_t height;
    GArray *rows[TILE_ROWS]; /* of struct box or struct value_cell; or NULL */
};

/* What may still happen to a tile, apart from retention. */
enum tile_state {
    TILE_GROWING,
    /* No item will come or go. One that is still open may get another name, colour or flag. */
    TILE_COMPLETE,
    TILE_FINAL,
};

struct tile_kind {
    const char *name;
    /* Called once for all of a request's tracks whose kinds have this function, as struct
     * tile_track. Errors are left for catalog_check(). */
    enum tile_state (*fill)(struct tile *tile, GPtrArray *tracks);
    bool has_values;            /* in place of boxes */
    bool has_no_sites;          /* its boxes use `site` for something else */
    enum slice_kind slice_kind; /* for slice_tiles_fill() */
};

struct value_cell {
    double time, min, max, last;
};

/* Ended by one whose name is NULL. */
extern const struct tile_kind tile_kinds[];

/* Items may come in any order, and those outside the tile are left out. A `count` of 0 stands for
 * one item, whose `busy` is its duration. */
void tile_add_box(struct tile_track *track, uint32_t row, struct box box);
/* Adds the rows that @outline has for its track @id. Its level must not be above the tile's. */
void tile_add_outline_rows(struct tile_track *track, const struct outline *outline, uint64_t id);
/* Values must come in time order. Of those before the tile, only the last is kept. */
void tile_add_value(struct tile_track *track, int64_t time, double value);

/* Gives the name of a site that is not one of the process's. */
void tile_name_site(struct tile *tile, uint32_t site, const char *name);

/* Whether the request's search finds the site. */
bool tile_picks_site(struct tile *tile, uint32_t site);
/* Whether the request picks a span of that site that starts between the two times. */
bool tile_picks_span(struct tile *tile, uint32_t site, int64_t earliest, int64_t latest);
/* Whether the process can record nothing more. */
bool tile_process_has_ended(const struct tile *tile);
/* Whether to give up, because the request was interrupted or has failed. */
bool tile_is_stopped(const struct tile *tile);
