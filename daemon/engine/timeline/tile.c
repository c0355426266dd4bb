#include "timeline/tile.h"

#include "store/db/schema.h"
#include "store/read/process_names.h"
#include "store/where/matches.h"
#include "timeline/tile_encoding.h"

#include <errno.h>

enum { MAX_CELLS = 1 << 19, MAX_MATCH_BYTES = 4096 };
/* A row whose items came out of order is folded whenever it has this many more. */
enum { FOLD_EVERY = 4096 };
enum { CHOICE_UNKNOWN, CHOICE_NO, CHOICE_YES };

/* An item of no length comes before the one that starts as it ends. */
static int compare_boxes(gconstpointer left, gconstpointer right) {
    const struct box *a = left, *b = right;
    if (a->start == b->start)
        return (a->duration > 0) - (b->duration > 0);
    return a->start > b->start ? 1 : -1;
}

/* Sorts the boxes, and folds those of each bucket. Wide boxes may lie between them. */
static void fold_row(struct tile *tile, GArray *row) {
    struct box *boxes = (struct box *)row->data, *narrow = NULL;
    guint kept = 1;
    while (kept < row->len && compare_boxes(&boxes[kept - 1], &boxes[kept]) <= 0)
        kept++;
    if (kept < row->len)
        g_array_sort(row, compare_boxes);
    kept = 0;
    for (guint i = 0; i < row->len; i++) {
        if (narrow && box_can_fold(narrow, &boxes[i], tile->level)) {
            box_fold(narrow, &boxes[i]);
            continue;
        }
        boxes[kept] = boxes[i];
        narrow = box_is_wide(&boxes[kept], tile->level) ? narrow : &boxes[kept];
        kept++;
    }
    tile->n_cells -= row->len - kept;
    g_array_set_size(row, kept);
}

/* NULL if the request does not ask for the row. */
static GArray *find_row(struct tile_track *track, uint32_t row, guint cell_bytes) {
    track->height = MAX(track->height, row + 1);
    uint64_t at = (uint64_t)(row - track->tile->request->first_row);
    if (at >= TILE_ROWS || track->tile->n_cells > MAX_CELLS)
        return NULL;
    if (!track->rows[at])
        track->rows[at] = g_array_new(FALSE, FALSE, cell_bytes);
    return track->rows[at];
}

void tile_add_box(struct tile_track *track, uint32_t row, struct box box) {
    struct tile *tile = track->tile;
    if (box.start > tile->until ||
        (box.start < tile->since &&
         (box.start + box.duration <= tile->since || !box_is_wide(&box, tile->level))))
        return;
    GArray *boxes = find_row(track, row, sizeof(box));
    if (!boxes)
        return;
    if (box.count == 0) {
        box.count = 1;
        box.busy = box.duration;
    }
    struct box *last = boxes->len ? &g_array_index(boxes, struct box, boxes->len - 1) : NULL;
    if (last && box_can_fold(last, &box, tile->level))
        return box_fold(last, &box);
    g_array_append_val(boxes, box);
    tile->n_cells++;
    if (boxes->len % FOLD_EVERY == 0)
        fold_row(tile, boxes);
}

void tile_add_outline_rows(struct tile_track *track, const struct outline *outline, uint64_t id) {
    const struct outline_track *source = map_get(outline->tracks, id);
    for (uint32_t row = 0; source && row < source->n_rows; row++)
        for (uint32_t i = 0; i < source->rows[row].n_boxes; i++)
            tile_add_box(track, row, source->rows[row].boxes[i]);
}

/* Times before the tile count as one bucket. */
static int64_t bucket_of(const struct tile *tile, double time) {
    return time < 0 ? -1 : (int64_t)time >> tile->level;
}

void tile_add_value(struct tile_track *track, int64_t time, double value) {
    struct tile *tile = track->tile;
    GArray *cells = time <= tile->until ? find_row(track, 0, sizeof(struct value_cell)) : NULL;
    if (!cells)
        return;
    struct value_cell cell = {(double)(time - tile->since), value, value, value};
    struct value_cell *last =
        cells->len ? &g_array_index(cells, struct value_cell, cells->len - 1) : NULL;
    if (!last || bucket_of(tile, last->time) != bucket_of(tile, cell.time)) {
        g_array_append_val(cells, cell);
        tile->n_cells++;
    } else if (cell.time < 0) {
        *last = cell;
    } else {
        *last = (struct value_cell){cell.time, MIN(last->min, value), MAX(last->max, value), value};
    }
}

void tile_name_site(struct tile *tile, uint32_t site, const char *name) {
    if (!map_get(tile->site_names, site))
        map_set(tile->site_names, site, g_strdup(name));
}

bool tile_picks_site(struct tile *tile, uint32_t site) {
    if (!tile->request->match)
        return true;
    if (site > TRACE_MAX_SITES)
        return false;
    if (site >= tile->site_choices->len)
        g_array_set_size(tile->site_choices, site + 1);
    uint8_t *choice = &g_array_index(tile->site_choices, uint8_t, site);
    if (*choice == CHOICE_UNKNOWN) {
        const struct site *named = process_site(tile->process, site);
        tile->awaits_names |= site_is_nameless(named);
        *choice = site_matches_search(tile->request->match, named) ? CHOICE_YES : CHOICE_NO;
    }
    return *choice == CHOICE_YES;
}

bool tile_picks_span(struct tile *tile, uint32_t site, int64_t earliest, int64_t latest) {
    if (!tile->matches ||
        matches_have(tile->matches,
                     &(struct position){POSITION_OPEN_SPAN, .site = site, .start = earliest}))
        return tile_picks_site(tile, site);
    const GArray *spans = scopes_spans(tile->matches->scopes);
    for (guint at = scopes_first_span(tile->matches->scopes, earliest); at < spans->len; at++) {
        const struct position *span = &g_array_index(spans, struct labeled_span, at).position;
        if (span->start > latest)
            break;
        if (span->site == site && matches_have(tile->matches, span))
            return tile_picks_site(tile, site);
    }
    return false;
}

bool tile_process_has_ended(const struct tile *tile) {
    const char *state = tile->process->state;
    return tile->process->run->imported ||
           (!g_str_equal(state, PROCESS_RUNNING) && !g_str_equal(state, PROCESS_INCOMPLETE));
}

bool tile_is_stopped(const struct tile *tile) {
    return tile->n_cells > MAX_CELLS || tile->catalog->database->failure ||
           scan_is_interrupted(&tile->catalog->status);
}

static void tile_clear(struct tile *tile) {
    ARRAY_FOR_EACH(struct tile_track, track, tile->tracks)
        for (int row = 0; row < TILE_ROWS; row++)
            g_clear_pointer(&track->rows[row], g_array_unref);
    g_array_unref(tile->tracks);
    g_array_unref(tile->site_choices);
    g_hash_table_unref(tile->site_names);
}

static int add_track(struct tile *tile, char *name, struct error *err) {
    char *colon = strchr(name, ':');
    guint64 key;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT32_MAX, &key, NULL))
        return error_set(err, -EINVAL, "a track is written as KIND:KEY, not as '%.40s'", name);
    *colon = '\0';
    const struct tile_kind *kind = tile_kinds;
    while (kind->name && !g_str_equal(kind->name, name))
        kind++;
    if (!kind->name)
        return error_set(err, -EINVAL, "there is no kind of track called '%.40s'", name);
    ARRAY_FOR_EACH(const struct tile_track, other, tile->tracks)
        if (other->kind == kind && other->key == key)
            return 0;
    struct tile_track track = {tile, kind, (uint32_t)key};
    g_array_append_val(tile->tracks, track);
    return 0;
}

static int read_request(struct tile *tile, const struct tile_request *request, struct error *err) {
    if (request->level < 0 || request->level > TILE_MAX_LEVEL)
        return error_set(err, -EINVAL, "a tile's level is from 0 to %d", TILE_MAX_LEVEL);
    int shift = (int)request->level + TILE_SHIFT;
    if (request->index < 0 || request->index > TRACE_MAX_TIME >> shift)
        return error_set(err, -EINVAL, "the tile's index is out of range");
    if (request->first_row < 0 || request->first_row > UINT32_MAX - TILE_ROWS)
        return error_set(err, -EINVAL, "the tile's first row is out of range");
    if (request->match && strlen(request->match) > MAX_MATCH_BYTES)
        return error_set(err, -EINVAL, "a search may have %d bytes at most", MAX_MATCH_BYTES);
    tile->level = (int)request->level;
    tile->since = request->index << shift;
    tile->until = tile->since + (INT64_C(1) << shift) - 1;
    g_auto(GStrv) names = g_strsplit(request->tracks ?: "", ",", TILE_MAX_TRACKS + 1);
    if (!names[0] || g_strv_length(names) > TILE_MAX_TRACKS)
        return error_set(err, -EINVAL, "a tile has from 1 to %d tracks", TILE_MAX_TRACKS);
    for (char **name = names; *name; name++)
        TRY(add_track(tile, *name, err));
    return 0;
}

static enum tile_state fill_tracks(struct tile *tile) {
    enum tile_state state = TILE_FINAL;
    g_autoptr(GHashTable) called = map_new(NULL);
    ARRAY_FOR_EACH(const struct tile_track, first, tile->tracks) {
        if (tile_is_stopped(tile) || !g_hash_table_add(called, (void *)first->kind->fill))
            continue;
        g_autoptr(GPtrArray) tracks = g_ptr_array_new();
        ARRAY_FOR_EACH(struct tile_track, track, tile->tracks)
            if (track->kind->fill == first->kind->fill)
                g_ptr_array_add(tracks, track);
        enum tile_state own = first->kind->fill(tile, tracks);
        state = MIN(state, own);
    }
    return state;
}

static struct tile tile_new(struct process *process, struct tile_cache *cache,
                            const struct tile_request *request) {
    return (struct tile){
        .request = request,
        .catalog = process->catalog,
        .process = process,
        .cache = cache,
        .tracks = g_array_new(FALSE, FALSE, sizeof(struct tile_track)),
        .site_names = map_new(g_free),
        .site_choices = g_array_new(FALSE, TRUE, 1),
    };
}

static int fill_tile(struct tile *tile, enum tile_state *state, struct error *err) {
    TRY(read_request(tile, tile->request, err));
    const char *where = tile->request->where;
    CLEANUP(conditions_free) struct conditions *conditions = NULL;
    if (where && conditions_new(&conditions, where, err) < 0)
        return error_set(err, -EINVAL, "a search by attribute takes %s", err->text);
    CLEANUP(matches_free) struct matches *matches = where ? matches_new(conditions) : NULL;
    if ((tile->matches = matches))
        matches_update(matches, (struct scan_range){tile->process, tile->since, tile->until});
    *state = fill_tracks(tile);
    tile->matches = NULL;
    /* A call that is still open may yet get the attribute. */
    if (matches && !tile_process_has_ended(tile))
        *state = TILE_GROWING;
    TRY(catalog_check(tile->catalog, err));
    if (tile->n_cells > MAX_CELLS)
        return error_set(err, -E2BIG, "the tile has too many cells; ask for fewer tracks at once");
    ARRAY_FOR_EACH(const struct tile_track, track, tile->tracks)
        for (int row = 0; row < TILE_ROWS && !track->kind->has_values; row++)
            if (track->rows[row])
                fold_row(tile, track->rows[row]);
    return 0;
}

int tile_make(struct bytes *out, struct process *process, struct tile_cache *cache,
              const struct tile_request *request, struct error *err) {
    __attribute__((cleanup(tile_clear))) struct tile tile = tile_new(process, cache, request);
    enum tile_state state;
    TRY(fill_tile(&tile, &state, err));
    tile_encode(&tile, state, out);
    return database_check(tile.catalog->database, err);
}

int tile_read_row(GArray *boxes, struct process *process, struct tile_cache *cache,
                  const struct tile_request *request, struct error *err) {
    __attribute__((cleanup(tile_clear))) struct tile tile = tile_new(process, cache, request);
    enum tile_state state;
    TRY(fill_tile(&tile, &state, err));
    const struct tile_track *track = &g_array_index(tile.tracks, struct tile_track, 0);
    if (track->rows[0] && !track->kind->has_values)
        g_array_append_vals(boxes, track->rows[0]->data, track->rows[0]->len);
    return 0;
}
