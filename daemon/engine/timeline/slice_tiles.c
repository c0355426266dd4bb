#include "timeline/slice_tiles.h"

#include "base/map.h"
#include "store/read/sample_cursor.h"
#include "timeline/track_index.h"
#include "trace/value_outline.h"

/* A tile reads about this many events at most, which takes about a tenth of a second. */
enum { MAX_COST = 1 << 19 };
/* And about this many bytes of chunks that have no outline yet. */
enum { MAX_UNOUTLINED_BYTES = 8 * SLICE_OUTLINE_BYTES };
/* It reads about this many bytes past its end, to learn how long the slices are that it cuts. */
enum { LOOK_AHEAD_BYTES = 16 << 10 };

/* One series of one tile. */
struct drawing {
    struct tile *tile;
    struct slice_series series;
    uint64_t types;     /* that the tracks need */
    GHashTable *tracks; /* of struct tile_track, by slice_track_id() */
    /* Up to a bucket past the tile, so that a slice which is open then is known to be wide. */
    int64_t until;
    GArray *pieces;      /* of struct slice_outline_head; an id of 0 is time that has no outline */
    int64_t drawn_since; /* what ended earlier has been drawn, or is before the tile */
    bool is_incomplete;
};

static void draw_slice(void *data, struct slice_track *source, uint32_t row,
                       const struct slice *slice) {
    const struct drawing *drawing = data;
    struct tile_track *track = source->data;
    if (track && slice->end >= drawing->drawn_since &&
        (source->kind != SLICE_SPANS ||
         tile_picks_span(drawing->tile, slice->site, slice->start, slice->start)))
        tile_add_box(track, row, slice_box(source, slice));
}

static void draw_value(void *data, struct slice_track *source, int64_t time, double value) {
    const struct drawing *drawing = data;
    if (source->data && time >= drawing->drawn_since)
        tile_add_value(source->data, time, value);
}

/* The tracks at the end of @outline, which may be empty. Those that are asked for get their
 * tile_track as their data. */
static struct slice_tracks *load_tracks(struct drawing *drawing,
                                        const struct slice_outline *outline) {
    struct slice_tracks *tracks =
        slice_tracks_new((struct slice_sink){draw_slice, draw_value, drawing});
    if (outline->head.id &&
        !slice_tracks_load(tracks, reader_of(outline->tracks.data, outline->tracks.length)))
        drawing->is_incomplete = true;
    MAP_FOR_EACH(struct tile_track, track, drawing->tracks)
        slice_tracks_get(tracks, track->kind->slice_kind, track->key)->data = track;
    return tracks;
}

static struct slice_outline read_outline(struct drawing *drawing,
                                         const struct slice_outline_head *head) {
    struct tile *tile = drawing->tile;
    struct slice_outline outline = {0};
    if (head->id && !track_index_read_outline(tile->request->tracks_index, tile->process,
                                              &drawing->series, head, &outline))
        drawing->is_incomplete = true;
    return outline;
}

static struct slice_outline_head outline_before(const struct drawing *drawing, int64_t time) {
    const struct tile *tile = drawing->tile;
    return track_index_outline_before(tile->request->tracks_index, tile->process, &drawing->series,
                                      time);
}

/* A mark starts a frame only if another mark follows, which in a running process it still may. */
static bool is_last_mark(struct drawing *drawing, const struct slice_track *source,
                         const struct slice *slice, int64_t time) {
    const struct tile *tile = drawing->tile;
    if (source->kind != SLICE_FRAMES || slice->id != SLICE_AFTER_MARK ||
        !tile_process_has_ended(tile))
        return false;
    if (time >= tile->process->end)
        return true;
    g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(struct indexed_track));
    bool is_whole =
        track_index_tracks(tile->request->tracks_index, tile->process, SERIES_MAIN, known);
    ARRAY_FOR_EACH(const struct indexed_track, track, known)
        if (track->kind == SLICE_FRAMES && track->key == source->key &&
            (is_whole || track->last_mark > slice->start))
            return track->last_mark == slice->start;
    drawing->is_incomplete = true;
    return false;
}

/* The tracks are as they stood at @time. */
static void draw_open_slices(struct drawing *drawing, const struct slice_tracks *tracks,
                             int64_t time) {
    struct tile *tile = drawing->tile;
    bool never_ends = time >= tile->process->end && tile_process_has_ended(tile);
    POINTERS_FOR_EACH(const struct slice_track, source, tracks->all)
        for (uint32_t row = 0; source->data && row < source->rows->len; row++) {
            struct slice slice = g_array_index(source->rows, struct slice, row);
            if (!slice.is_open || is_last_mark(drawing, source, &slice, time) ||
                (source->kind == SLICE_SPANS &&
                 !tile_picks_span(tile, slice.site, slice.start, slice.start)))
                continue;
            slice.end = MAX(MIN(time, tile->process->end), slice.start);
            struct box box = slice_box(source, &slice);
            box.flags |= BOX_GOES_ON | (never_ends ? BOX_UNFINISHED : 0);
            tile_add_box(source->data, row, box);
        }
}

static void draw_held_values(struct drawing *drawing, int64_t time) {
    if (!(drawing->types & (slice_kind_events(SLICE_PLOT) | slice_kind_events(SLICE_MEMORY))))
        return;
    struct slice_outline_head head = outline_before(drawing, time);
    CLEANUP(slice_outline_clear) struct slice_outline outline = read_outline(drawing, &head);
    CLEANUP(slice_tracks_free) struct slice_tracks *tracks = load_tracks(drawing, &outline);
    POINTERS_FOR_EACH(const struct slice_track, source, tracks->all)
        if (source->data && source->has_value)
            tile_add_value(source->data, head.end, source->value);
}

static void draw_outlined_boxes(struct tile_track *track, const struct outline *boxes) {
    enum slice_kind kind = track->kind->slice_kind;
    const struct outline_track *source = map_get(boxes->tracks, slice_track_id(kind, track->key));
    for (uint32_t row = 0; source && row < source->n_rows; row++)
        for (uint32_t i = 0; i < source->rows[row].n_boxes; i++) {
            struct box box = source->rows[row].boxes[i];
            /* A narrow box's start is known only to its bucket. */
            int64_t rounding =
                box_is_wide(&box, boxes->level) ? 0 : (INT64_C(1) << boxes->level) - 1;
            if (kind == SLICE_SPANS &&
                !tile_picks_span(track->tile, box.site, box.start & ~rounding,
                                 box.start | rounding))
                continue;
            if (boxes->level > track->tile->level && !box_is_wide(&box, boxes->level)) {
                box.start = box.start >> boxes->level << boxes->level;
                box.duration = INT64_C(1) << boxes->level;
                box.flags |= BOX_COARSE;
            }
            tile_add_box(track, row, box);
        }
}

static void draw_outlined_values(struct tile_track *track, const struct value_outline *values) {
    const GArray *cells =
        map_get(values->tracks, slice_track_id(track->kind->slice_kind, track->key));
    if (!cells)
        return;
    ARRAY_FOR_EACH(const struct outlined_value, cell, cells) {
        tile_add_value(track, cell->time, cell->min);
        tile_add_value(track, cell->time, cell->max);
        tile_add_value(track, cell->time, cell->last);
    }
}

static void draw_outline(struct drawing *drawing, const struct slice_outline_head *head,
                         bool is_last) {
    CLEANUP(slice_outline_clear) struct slice_outline outline = read_outline(drawing, head);
    CLEANUP(outline_free) struct outline *boxes = outline_new(0);
    CLEANUP(value_outline_free) struct value_outline *values = value_outline_new();
    if (!outline_load(boxes, reader_of(outline.boxes.data, outline.boxes.length)) ||
        !value_outline_load(values, reader_of(outline.values.data, outline.values.length)))
        drawing->is_incomplete = true;
    MAP_FOR_EACH(struct tile_track, track, drawing->tracks)
        if (track->kind->has_values)
            draw_outlined_values(track, values);
        else
            draw_outlined_boxes(track, boxes);
    if (!is_last)
        return;
    CLEANUP(slice_tracks_free) struct slice_tracks *tracks = load_tracks(drawing, &outline);
    draw_open_slices(drawing, tracks, head->end);
}

/* Finds the outline from whose end the events at @time can be read; its id is 0 for the process's
 * start. Returns false if that would cost more than is left of *@budget. */
static bool find_state(const struct drawing *drawing, int64_t time, int64_t *budget,
                       struct slice_outline_head *head) {
    bool needs_state = drawing->types & SLICE_EVENTS_WITH_STATE;
    *head = outline_before(drawing, time);
    while (head->id && needs_state && !head->has_state) {
        if (head->tier > 0 || (*budget -= head->cost + 1) < 0)
            return false;
        *head = outline_before(drawing, head->start);
    }
    return true;
}

/* Returns the time to read up to, for a tile that needs the events up to @time. */
static int64_t look_ahead(struct database *database, const struct slice_series *needed,
                          int64_t time, int64_t process_end) {
    if (!(needed->types & SLICE_EVENTS_OF_INTERVALS) || time >= process_end)
        return time;
    int64_t end =
        slice_series_measure(database, needed, time + 1, process_end, LOOK_AHEAD_BYTES).end;
    return slice_series_is_trimmed(database, needed, time, end) ? time : end;
}

/* Draws the pieces from @first to @last from their events, or returns false. */
static bool draw_events(struct drawing *drawing, const struct slice_outline_head *first,
                        const struct slice_outline_head *last, int64_t *budget, bool is_last) {
    struct process *process = drawing->tile->process;
    struct database *database = process->catalog->database;
    struct slice_series needed = {process->id, drawing->series.number, drawing->types};
    int64_t until = is_last ? MIN(last->end, drawing->until) : last->end;
    struct slice_outline_head head;
    if (!find_state(drawing, first->start, budget, &head))
        return false;
    int64_t time = head.id ? head.end : -1;
    if (first->id) {
        for (const struct slice_outline_head *piece = first; piece <= last; piece++)
            *budget -= piece->cost;
        if (*budget < 0 || slice_series_is_trimmed(database, &drawing->series, time + 1, until))
            return false;
    } else {
        struct slice_outline_head before = outline_before(drawing, first->start);
        if (slice_series_measure(database, &needed, before.id ? before.end + 1 : 0, until,
                                 MAX_UNOUTLINED_BYTES)
                .is_full)
            return false;
    }
    if (is_last)
        until = look_ahead(database, &needed, until, process->end);
    CLEANUP(slice_outline_clear) struct slice_outline outline = read_outline(drawing, &head);
    CLEANUP(slice_tracks_free) struct slice_tracks *tracks = load_tracks(drawing, &outline);
    CLEANUP(slice_tracker_free)
    struct slice_tracker *tracker = slice_tracker_new(
        process, tracks, drawing->types, time, reader_of(outline.state.data, outline.state.length));
    slice_tracker_advance(tracker, until, SIZE_MAX);
    if (is_last)
        draw_open_slices(drawing, tracks, until);
    return true;
}

static bool is_fine_enough(const struct drawing *drawing, const struct slice_outline_head *piece) {
    return piece->id &&
           (piece->level <= drawing->tile->level ||
            piece->start > drawing->tile->until + (INT64_C(1) << drawing->tile->level));
}

/* Covers the times with the fewest outlines that are fine enough, or else with the finest. Returns
 * whether it found any. */
static bool add_pieces(struct drawing *drawing, int tier, int64_t since, int64_t until) {
    if (since > until)
        return false;
    if (tier < 0) {
        g_array_append_vals(drawing->pieces, &(struct slice_outline_head){0, since, until}, 1);
        return false;
    }
    const struct tile *tile = drawing->tile;
    g_autoptr(GArray) heads = track_index_list_outlines(tile->request->tracks_index, tile->process,
                                                        &drawing->series, tier, since, until);
    ARRAY_FOR_EACH(const struct slice_outline_head, head, heads) {
        add_pieces(drawing, tier - 1, since, head->start - 1);
        guint before = drawing->pieces->len;
        if (is_fine_enough(drawing, head) ||
            !add_pieces(drawing, tier - 1, MAX(since, head->start), MIN(until, head->end)))
            g_array_append_vals(g_array_set_size(drawing->pieces, before), head, 1);
        since = head->end + 1;
    }
    return add_pieces(drawing, tier - 1, since, until) || heads->len;
}

static void draw_pieces(struct drawing *drawing) {
    const struct slice_outline_head *first = (const void *)drawing->pieces->data,
                                    *end = first + drawing->pieces->len;
    int64_t budget = MAX_COST;
    for (const struct slice_outline_head *last; first < end && !tile_is_stopped(drawing->tile);
         first = last + 1) {
        bool wants_events = !is_fine_enough(drawing, first) && first->tier == 0;
        for (last = first; wants_events && first->id && last + 1 < end && last[1].id &&
                           last[1].tier == 0 && !is_fine_enough(drawing, last + 1);)
            last++;
        if (!wants_events || !draw_events(drawing, first, last, &budget, last + 1 == end)) {
            drawing->is_incomplete |= !first->id;
            for (const struct slice_outline_head *piece = first; first->id && piece <= last;
                 piece++)
                draw_outline(drawing, piece, piece + 1 == end);
        }
        drawing->drawn_since = last->end + 1;
    }
}

static enum tile_state draw_series(struct drawing *drawing) {
    struct tile *tile = drawing->tile;
    struct process *process = tile->process;
    drawing->until = MIN(tile->until + (INT64_C(1) << tile->level), process->end);
    if (drawing->types & EVENT_BIT(EVENT_LATE_END))
        drawing->until =
            MAX(drawing->until, slice_series_last_late_end(process->catalog->database,
                                                           &drawing->series, tile->until));
    g_autoptr(GArray) pieces = drawing->pieces =
        g_array_new(FALSE, FALSE, sizeof(struct slice_outline_head));
    add_pieces(drawing, SLICE_OUTLINE_TIERS - 1, tile->since, drawing->until);
    if (pieces->len) {
        draw_held_values(drawing, g_array_index(pieces, struct slice_outline_head, 0).start);
        draw_pieces(drawing);
    }
    if (drawing->is_incomplete)
        return TILE_GROWING;
    if (tile_process_has_ended(tile))
        return TILE_FINAL;
    return tile->until + 2 * slice_series_delay(&drawing->series) < process->end ? TILE_COMPLETE
                                                                                 : TILE_GROWING;
}

/* As sample_cursor_function() has it. */
static const char *function_of_sample(const struct frame_table *table, uint32_t site) {
    if (site >= SLICE_SITE_OF_FRAME)
        return frame_table_get(table, site - SLICE_SITE_OF_FRAME)->name;
    uint32_t frames[SAMPLE_MAX_FRAMES];
    uint32_t count =
        frame_table_stack(table, &(struct event){.b = site - SLICE_SITE_OF_PATH}, frames);
    for (uint32_t i = 0; i < count; i++)
        if (!frame_table_get(table, frames[i])->is_inlined)
            return frame_table_get(table, frames[i])->name;
    return frame_table_get(table, 0)->name;
}

static void name_samples(struct tile *tile, GPtrArray *tracks) {
    CLEANUP(frame_table_free) struct frame_table *table = NULL;
    POINTERS_FOR_EACH(const struct tile_track, track, tracks) {
        if (track->kind->slice_kind != SLICE_SAMPLES || !track->rows[0])
            continue;
        if (!table)
            samples_load_frames(tile->catalog->database, tile->process->id,
                                table = frame_table_new());
        ARRAY_FOR_EACH(const struct box, box, track->rows[0])
            tile_name_site(tile, box->site, function_of_sample(table, box->site));
    }
}

enum tile_state slice_tiles_fill(struct tile *tile, GPtrArray *tracks) {
    enum tile_state state = TILE_FINAL;
    for (int number = 0; number < SLICE_SERIES; number++) {
        g_autoptr(GHashTable) by_id = map_new(NULL);
        struct drawing drawing = {tile, slice_series_of(tile->process->id, number),
                                  .tracks = by_id};
        POINTERS_FOR_EACH(struct tile_track, track, tracks) {
            enum slice_kind kind = track->kind->slice_kind;
            if (slice_kind_series(kind) != number)
                continue;
            drawing.types |= slice_kind_events(kind);
            map_set(by_id, slice_track_id(kind, track->key), track);
        }
        enum tile_state own = drawing.types ? draw_series(&drawing) : TILE_FINAL;
        state = MIN(state, own);
    }
    name_samples(tile, tracks);
    return state;
}

const char *slice_kind_name(enum slice_kind kind) {
    const struct tile_kind *found = tile_kinds;
    while (found->fill != slice_tiles_fill || found->slice_kind != kind)
        found++;
    return found->name;
}
