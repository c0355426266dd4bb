#include "timeline/zone_drawing.h"

#include "trace/zone_outline.h"

#include <inttypes.h>

struct zone_drawing zone_drawing_new(struct tile *tile, GPtrArray *tracks) {
    struct zone_drawing drawing = {
        .tile = tile,
        .tracks = tracks,
        .track_ids = map_new(NULL),
        .source = {tile->catalog->database, tile_cache_spares(tile->cache)},
        .state = TILE_FINAL,
    };
    g_autoptr(GString) choice = g_string_new(NULL);
    POINTERS_FOR_EACH(const struct tile_track, track, tracks) {
        g_hash_table_add(drawing.track_ids, GUINT_TO_POINTER(track->key));
        g_string_append_printf(choice, "%" PRIu32 ",", track->key);
    }
    if (tile->request->match)
        g_string_append_printf(choice, " %s", tile->request->match);
    drawing.choice = g_compute_checksum_for_string(G_CHECKSUM_SHA1, choice->str, -1);
    return drawing;
}

void zone_drawing_clear(struct zone_drawing *drawing) {
    g_hash_table_unref(drawing->track_ids);
    g_free(drawing->choice);
}

/* A narrow zone starts less than a bucket before it ends, and a stored outline moves its start back
 * by less than another. */
int zone_drawing_max_level(const struct zone_drawing *drawing, int64_t start) {
    const struct tile *tile = drawing->tile;
    int level = (int)g_bit_storage((gulong)MAX(start - tile->until, 0)) - 2;
    return MAX(level, tile->level);
}

static bool has_track(const struct zone_drawing *drawing, uint32_t track) {
    return g_hash_table_contains(drawing->track_ids, GUINT_TO_POINTER(track));
}

/* The store never gives a chunk's id out again. */
static char *cache_key(const struct zone_drawing *drawing, const char *what, int64_t last_chunk,
                       int64_t variant, const char *choice) {
    return g_strdup_printf("%s %" PRIx64 " %" PRIx64 " %" PRIx64 " %s", what,
                           (uint64_t)drawing->source.database->followed_store, last_chunk, variant,
                           choice);
}

/* For an outline that the search has had a say in. Takes @outline. */
static struct cached_outline *add_to_cache(const struct zone_drawing *drawing, const char *key,
                                           struct outline *outline) {
    const struct tile *tile = drawing->tile;
    bool may_change = tile->awaits_names || drawing->source.database->failure;
    return tile_cache_add(tile->cache, may_change ? NULL : key, outline);
}

/* How to turn an outline's boxes into the tile's. */
struct box_rule {
    int narrow_level; /* if not -1, boxes that are wide at this level are left out */
    bool checks_search;
    const struct outlined_window *coarse; /* its narrow boxes become coarse; or NULL */
    bool has_long_zones_drawn;            /* those that are left in that window's thinned chunks */
};

static void draw_coarse_box(struct tile_track *track, uint32_t row, struct box box,
                            const struct box_rule *rule) {
    const struct outlined_window *window = rule->coarse;
    if (rule->has_long_zones_drawn && box.count == 1 &&
        box.duration >= track->tile->process->min_duration)
        return;
    box.duration = INT64_C(1) << window->outline.level;
    box.start &= -box.duration;
    box.duration = CLAMP(window->end + 1 - box.start, 1, box.duration);
    box.flags = BOX_COARSE;
    tile_add_box(track, row, box);
}

static void draw_box(struct tile_track *track, uint32_t row, const struct box *box, int level,
                     const struct box_rule *rule) {
    struct tile *tile = track->tile;
    if ((rule->narrow_level >= 0 && box_is_wide(box, rule->narrow_level)) ||
        (rule->checks_search && !(box_is_wide(box, level) && tile_picks_site(tile, box->site))))
        return;
    if (rule->coarse && !box_is_wide(box, level))
        draw_coarse_box(track, row, *box, rule);
    else
        tile_add_box(track, row, *box);
}

static void draw_rows(const struct zone_drawing *drawing, const struct outline *outline,
                      struct box_rule rule) {
    POINTERS_FOR_EACH(struct tile_track, track, drawing->tracks) {
        const struct outline_track *source = map_get(outline->tracks, track->key);
        for (uint32_t row = 0; source && row < source->n_rows; row++)
            for (uint32_t i = 0; i < source->rows[row].n_boxes; i++)
                draw_box(track, row, &source->rows[row].boxes[i], outline->level, &rule);
    }
}

static bool picks_site(void *tile, uint32_t site) {
    return tile_picks_site(tile, site);
}

/* Returns NULL if the chunk is gone or damaged. */
static struct outline *decode_chunk(struct zone_drawing *drawing, int64_t id, int level,
                                    struct zone_choice choice) {
    struct scan_status *status = &drawing->tile->catalog->status;
    CLEANUP(chunk_reader_free) struct chunk_reader *directory = chunks_open(status, id, true);
    bool is_wanted = false;
    for (uint32_t i = 0; directory && i < directory->n_segments && !is_wanted; i++)
        is_wanted = has_track(drawing, directory->segments[i].track);
    if (directory && !is_wanted)
        return outline_new(0);
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = chunks_open(status, id, false);
    if (!reader)
        return NULL;
    choice.picks_site = drawing->tile->request->match ? picks_site : NULL;
    choice.data = drawing->tile;
    struct outline *outline = outline_new(level);
    for (uint32_t i = 0; i < reader->n_segments; i++)
        if (has_track(drawing, reader->segments[i].track) &&
            !zone_outline_add_segment(outline, &reader->segments[i], &choice))
            scan_note_damage(status, id, false);
    outline_seal(outline);
    return outline;
}

/* A chunk that is no wider than a tile is decoded whole, and cached. Returns false if it is gone or
 * damaged. */
static bool draw_chunk(struct zone_drawing *drawing, const struct chunk_times *chunk,
                       struct box_rule rule) {
    struct tile *tile = drawing->tile;
    int max_level = zone_drawing_max_level(drawing, chunk->start);
    int cached_level = (int)g_bit_storage((gulong)(chunk->end - chunk->start)) - TILE_SHIFT;
    if (cached_level > max_level) {
        CLEANUP(outline_free)
        struct outline *part = decode_chunk(drawing, chunk->id, tile->level,
                                            (struct zone_choice){tile->since, tile->until});
        if (part)
            draw_rows(drawing, part, rule);
        return part;
    }
    g_autofree char *key = cache_key(drawing, "chunk", chunk->id, 0, drawing->choice);
    CLEANUP(cached_outline_release)
    struct cached_outline *cached = tile_cache_find(tile->cache, key, max_level);
    if (!cached) {
        /* Later tiles at a lower level can use it too, as far as they are from the chunk. */
        int level = MAX(tile->level, MIN(max_level, cached_level + TILE_SHIFT / 2));
        struct outline *whole =
            decode_chunk(drawing, chunk->id, level, (struct zone_choice){0, TRACE_MAX_TIME});
        if (!whole)
            return false;
        cached = add_to_cache(drawing, key, whole);
    }
    draw_rows(drawing, cached->outline, rule);
    return true;
}

/* If @thinned is not NULL, leaves out the zones that are wide in that window's outline. */
static void draw_chunks(struct zone_drawing *drawing, struct chunk_ids ids,
                        const struct outlined_window *thinned) {
    struct tile *tile = drawing->tile;
    g_autoptr(GArray) chunks = chunks_list_zone_ends(drawing->source.database, tile->process->id,
                                                     ids, tile->since, tile->until);
    struct box_rule rule = {thinned ? thinned->outline.level : -1};
    ARRAY_FOR_EACH(const struct chunk_times, chunk, chunks)
        if (tile_is_stopped(tile) || !draw_chunk(drawing, chunk, rule))
            drawing->state = TILE_GROWING;
    /* The window that closes over these chunks may round or thin them. */
    if (chunks->len > 0 && ids.last > tile->process->summarised_chunk)
        drawing->state = MIN(drawing->state, TILE_COMPLETE);
}

void zone_draw_chunks(struct zone_drawing *drawing, struct chunk_ids ids) {
    draw_chunks(drawing, ids, NULL);
}

/* At @level, or at the outline's own if that is higher. NULL if it is missing or damaged. */
static struct cached_outline *find_outline(struct zone_drawing *drawing,
                                           const struct outlined_window *window, int level) {
    if (window->outline.level < 0)
        return NULL;
    level = MAX(level, window->outline.level);
    g_autofree char *key =
        cache_key(drawing, "window", window->last_chunk,
                  window->level * (OUTLINE_MAX_LEVEL + 1) + window->outline.level, "");
    struct cached_outline *cached = tile_cache_find(drawing->tile->cache, key, level);
    if (cached)
        return cached;
    CLEANUP(outline_free) struct outline *outline = outline_new(level);
    return outlines_load(&drawing->source, window, outline) && outline->level == level
               ? tile_cache_add(drawing->tile->cache, key, STEAL(outline))
               : NULL;
}

bool zone_draw_outline(struct zone_drawing *drawing, const struct outlined_window *window) {
    bool has_search = drawing->tile->request->match;
    CLEANUP(cached_outline_release)
    struct cached_outline *cached =
        find_outline(drawing, window, has_search ? 0 : drawing->tile->level);
    if (cached)
        draw_rows(drawing, cached->outline, (struct box_rule){-1, has_search});
    return cached;
}

static bool choose_track(void *drawing, uint32_t *track) {
    return has_track(drawing, *track);
}

static struct summary *load_summary(struct zone_drawing *drawing,
                                    const struct outlined_window *window, bool tree) {
    CLEANUP(summary_free) struct summary *summary = summary_new();
    return outlines_load_summary(drawing->source.database, window, summary, tree,
                                 &(struct track_chooser){choose_track, drawing})
               ? STEAL(summary)
               : NULL;
}

bool zone_drawing_may_match(struct zone_drawing *drawing, const struct outlined_window *window) {
    CLEANUP(summary_free) struct summary *summary = load_summary(drawing, window, false);
    if (!summary)
        return true;
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
        if (tile_picks_site(drawing->tile, stats->site))
            return true;
    return false;
}

/* The matching zones of one row of a window. */
struct row_sum {
    uint32_t track, depth, site;
    int64_t count, busy, busiest;
};

/* Of struct row_sum, by track and depth. */
static GHashTable *add_up_matches(struct tile *tile, const struct summary *summary) {
    GHashTable *sums = map_new(g_free);
    g_autofree struct place {
        uint32_t track, rows;
    } *places = g_new0(struct place, summary->n_nodes);
    for (uint32_t index = 1; index < summary->n_nodes; index++) {
        const struct node *node = &summary->nodes[index];
        struct place parent = places[node->parent];
        places[index] = node->parent ? (struct place){parent.track, parent.rows + 1}
                                     : (struct place){node->site, 0};
        if (!node->parent || parent.rows >= OUTLINE_MAX_ROWS || !tile_picks_site(tile, node->site))
            continue;
        /* The tree has spans among the outermost zones. */
        const struct site_stats *stats =
            parent.rows ? NULL : map_get(summary->site_stats, map_pair(parent.track, node->site));
        int64_t count = node->count - (stats ? stats->sums[STAT_SPANS_ENDED] : 0);
        if (count <= 0)
            continue;
        struct row_sum *sum = map_ensure(sums, map_pair(parent.track, parent.rows), sizeof(*sum));
        *sum =
            (struct row_sum){parent.track,
                             parent.rows,
                             node->total >= sum->busiest ? node->site : sum->site,
                             sum->count + MIN(count, UINT32_MAX),
                             MIN(sum->busy + CLAMP(node->total, 0, TRACE_MAX_TIME), TRACE_MAX_TIME),
                             MAX(sum->busiest, node->total)};
    }
    return sums;
}

static void subtract_wide_zones(struct tile *tile, struct row_sum *sum,
                                const struct outline *zones) {
    const struct outline_track *track = map_get(zones->tracks, sum->track);
    for (uint32_t i = 0; track && sum->depth < track->n_rows && i < track->rows[sum->depth].n_boxes;
         i++) {
        const struct box *box = &track->rows[sum->depth].boxes[i];
        if (box_is_wide(box, zones->level) && tile_picks_site(tile, box->site)) {
            sum->count--;
            sum->busy = MAX(sum->busy - box->duration, 0);
        }
    }
}

/* A coarse box for each row that has matching zones which are narrow in @zones. */
static struct outline *outline_matches(struct zone_drawing *drawing,
                                       const struct outlined_window *window,
                                       const struct outline *zones) {
    CLEANUP(summary_free) struct summary *summary = load_summary(drawing, window, true);
    if (!summary)
        return NULL;
    struct outline *outline = outline_new(0);
    g_autoptr(GHashTable) sums = add_up_matches(drawing->tile, summary);
    MAP_FOR_EACH(struct row_sum, sum, sums) {
        subtract_wide_zones(drawing->tile, sum, zones);
        if (sum->count > 0)
            outline_add(outline, sum->track, sum->depth,
                        &(struct box){window->start, window->end + 1 - window->start, sum->busy,
                                      (uint32_t)MIN(sum->count, UINT32_MAX), sum->site,
                                      .flags = BOX_COARSE});
    }
    return outline;
}

static bool draw_matches(struct zone_drawing *drawing, const struct outlined_window *window,
                         const struct outline *zones) {
    struct tile_cache *cache = drawing->tile->cache;
    g_autofree char *key =
        cache_key(drawing, "matches", window->last_chunk,
                  window->level * (OUTLINE_MAX_LEVEL + 1) + zones->level, drawing->choice);
    CLEANUP(cached_outline_release) struct cached_outline *cached = tile_cache_find(cache, key, 0);
    if (!cached) {
        struct outline *matches = outline_matches(drawing, window, zones);
        if (!matches)
            return false;
        cached = add_to_cache(drawing, key, matches);
    }
    draw_rows(drawing, cached->outline, (struct box_rule){-1});
    return true;
}

static bool draw_coarsely(struct zone_drawing *drawing, const struct outlined_window *window,
                          bool has_long_zones_drawn) {
    CLEANUP(cached_outline_release)
    struct cached_outline *cached = find_outline(drawing, window, 0);
    bool has_search = drawing->tile->request->match;
    if (!cached || (has_search && !draw_matches(drawing, window, cached->outline)))
        return false;
    draw_rows(drawing, cached->outline,
              (struct box_rule){-1, has_search, window, has_long_zones_drawn});
    return true;
}

bool zone_draw_coarsely(struct zone_drawing *drawing, const struct outlined_window *window) {
    return draw_coarsely(drawing, window, false);
}

void zone_draw_events(struct zone_drawing *drawing, const struct outlined_window *window) {
    bool is_coarse = window->is_thinned && draw_coarsely(drawing, window, true);
    draw_chunks(drawing, (struct chunk_ids){window->after_chunk, window->last_chunk},
                is_coarse ? window : NULL);
}
