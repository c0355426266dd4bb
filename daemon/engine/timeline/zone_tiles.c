/* A tile has the zones that ended in each window that reaches into it, those of the chunks that no
 * window covers yet, and those that are still open. */
#include "timeline/zone_tiles.h"

#include "store/read/process_names.h"
#include "store/where/matches.h"
#include "timeline/zone_drawing.h"
#include "trace/zone_outline.h"

/* Where thousands of tracks run at once, an outline has room for few buckets. These bound a tile's
 * work there: past them, it has coarse boxes. */
enum { MAX_DECODED_WINDOWS = 2, MAX_DECODED_BYTES = 1536 << 10, MAX_OUTLINE_BYTES = 1 << 20 };
/* An outline cannot tell which of its narrow zones a search finds. So a search splits the windows
 * that have matches until there are this many, and draws their summaries unless it can decode them.
 */
enum { SEARCH_WINDOWS = 24 };

static bool reaches_tile(const struct tile *tile, const struct outlined_window *window) {
    int64_t reach = window->outline.level >= 0    ? window->outline.reach
                    : window->kept == KEPT_EVENTS ? 0
                                                  : window->start;
    return window->kept != KEPT_NOTHING && window->end >= tile->since && reach <= tile->until;
}

static bool has_exact_outline(const struct zone_drawing *drawing,
                              const struct outlined_window *window) {
    return window->outline.level >= 0 &&
           window->outline.level <= zone_drawing_max_level(drawing, window->start);
}

static GArray *list_parts(struct zone_drawing *drawing, const struct outlined_window *window) {
    GArray *parts = outlines_list_windows(&drawing->source, window);
    /* Retention has just changed them. */
    if (window->last_chunk > window->after_chunk &&
        (parts->len == 0 ||
         g_array_index(parts, struct outlined_window, parts->len - 1).last_chunk <
             window->last_chunk))
        drawing->state = TILE_GROWING;
    return parts;
}

/* Retention shrinks and deletes outlines, so those below a window may not be the finer ones. */
static bool are_finer(const GArray *parts, const struct outlined_window *window) {
    if (window->kept == KEPT_EVENTS || window->outline.level < 0)
        return true;
    ARRAY_FOR_EACH(const struct outlined_window, part, parts)
        if (part->outline.level < 0 || part->outline.level > window->outline.level)
            return false;
    return parts->len > 0;
}

/* Supposes that the rest of the tile is like @window. */
static bool are_too_many(const struct tile *tile, const GArray *parts,
                         const struct outlined_window *window) {
    int64_t bytes = 0;
    ARRAY_FOR_EACH(const struct outlined_window, part, parts)
        bytes += part->outline.bytes;
    int64_t span = MIN(tile->until, tile->process->end) - MAX(tile->since, tile->process->start);
    return bytes > 0 && span / MAX(window->end - window->start, 1) > MAX_OUTLINE_BYTES / bytes;
}

/* Returns the windows below @window, unless it has drawn that one coarsely in their place. */
static GArray *split(struct zone_drawing *drawing, const struct outlined_window *window) {
    GArray *parts = list_parts(drawing, window);
    if ((!are_finer(parts, window) || are_too_many(drawing->tile, parts, window)) &&
        zone_draw_coarsely(drawing, window))
        g_array_set_size(parts, 0);
    return parts;
}

/* Draws what outlines show exactly, and appends the other leaves to @left. */
static void draw_outlines(struct zone_drawing *drawing, const GArray *windows, GArray *left) {
    ARRAY_FOR_EACH(const struct outlined_window, window, windows) {
        if (!reaches_tile(drawing->tile, window) || tile_is_stopped(drawing->tile) ||
            (has_exact_outline(drawing, window) && zone_draw_outline(drawing, window)))
            continue;
        if (window->is_leaf) {
            g_array_append_val(left, *window);
            continue;
        }
        g_autoptr(GArray) parts = split(drawing, window);
        draw_outlines(drawing, parts, left);
    }
}

/* Appends to @found those of @windows whose narrow zones may match. */
static void find_matches(struct zone_drawing *drawing, const GArray *windows, GArray *found) {
    struct tile *tile = drawing->tile;
    ARRAY_FOR_EACH(const struct outlined_window, window, windows) {
        if (!reaches_tile(tile, window) || tile_is_stopped(tile))
            continue;
        /* Then only its wide zones reach the tile. */
        bool is_far = has_exact_outline(drawing, window) &&
                      window->start - tile->until >= INT64_C(2) << window->outline.level;
        if (!(is_far && zone_draw_outline(drawing, window)) &&
            zone_drawing_may_match(drawing, window))
            g_array_append_val(found, *window);
    }
}

/* Returns the index of the window to split next, or -1. */
static int choose_split(const struct zone_drawing *drawing, const GArray *found) {
    int chosen = -1;
    int64_t widest = INT64_C(1) << drawing->tile->level;
    for (guint i = 0; i < found->len; i++) {
        const struct outlined_window *window = &g_array_index(found, struct outlined_window, i);
        if (!window->is_leaf && !has_exact_outline(drawing, window))
            return (int)i;
        if (!window->is_leaf && found->len < SEARCH_WINDOWS &&
            window->end - window->start > widest) {
            widest = window->end - window->start;
            chosen = (int)i;
        }
    }
    return chosen;
}

/* Appends to @found the windows that are left to draw. */
static void search(struct zone_drawing *drawing, const GArray *windows, GArray *found) {
    find_matches(drawing, windows, found);
    for (int at; (at = choose_split(drawing, found)) >= 0;) {
        struct outlined_window window = g_array_index(found, struct outlined_window, at);
        g_array_remove_index(found, (guint)at);
        g_autoptr(GArray) parts = split(drawing, &window);
        find_matches(drawing, parts, found);
    }
}

static void draw_rest(struct zone_drawing *drawing, const GArray *windows) {
    int64_t bytes = 0;
    ARRAY_FOR_EACH(const struct outlined_window, window, windows)
        bytes += window->event_bytes;
    bool are_few = windows->len <= MAX_DECODED_WINDOWS || bytes <= MAX_DECODED_BYTES;
    ARRAY_FOR_EACH(const struct outlined_window, window, windows) {
        if (tile_is_stopped(drawing->tile))
            return;
        bool has_events = window->kept == KEPT_EVENTS;
        if (((are_few && has_events && window->is_leaf) || !zone_draw_coarsely(drawing, window)) &&
            has_events)
            zone_draw_events(drawing, window);
    }
}

static void draw_zone(struct tile_track *track, const struct zone *zone) {
    struct box box = zone_box(zone);
    if (zone->state == ZONE_OPEN)
        box.flags = BOX_GOES_ON | (tile_process_has_ended(track->tile) ? BOX_UNFINISHED : 0);
    if (tile_picks_site(track->tile, zone->site))
        tile_add_box(track, zone->depth, box);
}

static void draw_open_zones(struct tile_track *track, struct zone_tracker *zone_tracker) {
    struct tile *tile = track->tile;
    for (uint32_t depth = 0; depth < zone_tracker->depth; depth++) {
        struct zone zone;
        zone_tracker_measure(zone_tracker, depth, tile->process->end, &zone);
        draw_zone(track, &zone);
    }
}

/* A track's events are stored in order, but at any time after those of other tracks. A zone that
 * began in the tile is surely wide once the track is a bucket past it. @zone_tracker is NULL if the
 * track has ended, or has not started. */
static enum tile_state state_of_track(const struct tile_track *track,
                                      const struct zone_tracker *zone_tracker) {
    const struct tile *tile = track->tile;
    if (tile_process_has_ended(tile))
        return TILE_FINAL;
    if (!zone_tracker)
        return process_names_has_track_ended(tile->process, track->key) ? TILE_FINAL : TILE_GROWING;
    if (zone_tracker->time <= tile->until + (INT64_C(1) << tile->level))
        return TILE_GROWING;
    bool has_open_zone = zone_tracker->depth > 0 && zone_tracker->zones[1].start <= tile->until;
    /* With another name, that zone may join the search or leave it. */
    return !has_open_zone ? TILE_FINAL : tile->request->match ? TILE_GROWING : TILE_COMPLETE;
}

/* Outlines and summaries know nothing of attributes, so this decodes the chunks that have matches.
 */
static void draw_matching_zones(struct tile *tile, GPtrArray *tracks) {
    g_autoptr(GHashTable) by_key = map_new(NULL);
    POINTERS_FOR_EACH(struct tile_track, track, tracks)
        map_set(by_key, track->key, track);
    struct scan scan = {
        &(struct scan_range){tile->process, tile->since, tile->until}, 1, EVENT_BITS_ZONE_ENDS,
        CURSOR_ANY_ORDER | CURSOR_LATER_ENDS | CURSOR_OPEN_ZONES, .within = tile->matches->scopes};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(tile->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct tile_track *track = map_get(by_key, item->track);
        struct position position = position_of_item(item);
        if (track && matches_have(tile->matches, &position))
            draw_zone(track, &item->zone);
    }
}

enum tile_state zone_tiles_fill(struct tile *tile, GPtrArray *tracks) {
    if (tile->matches) {
        draw_matching_zones(tile, tracks);
        return TILE_FINAL;
    }
    struct process *process = tile->process;
    __attribute__((cleanup(zone_drawing_clear))) struct zone_drawing drawing =
        zone_drawing_new(tile, tracks);
    g_autoptr(GArray) windows =
        list_parts(&drawing, &(struct outlined_window){.process = process->id,
                                                       .last_chunk = process->summarised_chunk,
                                                       .level = INT_MAX});
    g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(struct outlined_window));
    if (tile->request->match)
        search(&drawing, windows, rest);
    else
        draw_outlines(&drawing, windows, rest);
    draw_rest(&drawing, rest);
    zone_draw_chunks(&drawing, (struct chunk_ids){process->summarised_chunk, process->last_chunk});
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->end);
    POINTERS_FOR_EACH(struct tile_track, track, tracks) {
        struct zone_tracker *zone_tracker = map_get(snapshot, track->key);
        enum tile_state state = state_of_track(track, zone_tracker);
        drawing.state = MIN(drawing.state, state);
        if (zone_tracker)
            draw_open_zones(track, zone_tracker);
    }
    return drawing.state;
}
