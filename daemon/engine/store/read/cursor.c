#include "store/read/cursor.h"

#include "base/heap.h"
#include "base/map.h"
#include "store/read/chunks.h"
#include "store/where/scopes.h"
#include "trace/extract.h"
#include "trace/replay.h"

/* As a tracker snapshot's chunk id: its events follow the true ones that have the same time. */
#define AFTER_EVERY_CHUNK INT64_MAX
#define ALL_ENDS (EVENT_BITS_ZONE_ENDS | EVENT_BITS_WITH_DURATION)

struct open_chunk {
    struct chunk_reader *reader;
    int64_t id;
    int segments_left;
};

/* A segment being read, with its next event waiting. */
struct stream {
    struct item item;
    struct zone_tracker zone_tracker;
    struct segment *segment;
    struct open_chunk *chunk;
    int64_t since;
    bool has_only_frame_counts;
    bool has_annotated_ends;   /* it is an extract, whose EVENT_ANNOTATED_END are the true ends */
    struct zone_extras extras; /* a view of the event's, if it carries them */
};

struct cursor_range {
    struct scan_range range;
    int64_t since;        /* of the events that are read */
    int64_t needed_since; /* from here on, trimmed events leave a gap in the answer */
};

struct chunk_row {
    int64_t id, start, end;
    const struct scan_range *range;
    uint64_t types;
    int64_t reach;
};

struct cursor {
    const struct catalog *catalog;
    struct scan_status *status;
    GArray *ranges;     /* of struct cursor_range */
    GHashTable *unread; /* the ranges that have chunks to read, by process id */
    uint64_t types;
    unsigned flags;
    const struct scopes *within;
    int64_t latest_start; /* of any chunk to read */
    GArray *rows;         /* the next few chunks to open */
    guint next_row;
    struct chunk_row last_row;
    bool no_more_rows;
    GPtrArray *heap; /* of streams, the earliest first */
    struct stream *current;
    int64_t current_until; /* up to here, the current stream's events come before all others */
    /* With CURSOR_ANY_ORDER a stream stays current to its end, so its steps are read ahead. */
    enum { PACE_SINGLY, PACE_ENDS, PACE_STEPS } pace;
    struct zone_steps ahead, given;
    uint32_t next_step;
    struct step_buffer buffer;

    guint open_range;
    GHashTable *snapshot;
    GHashTableIter open_tracks;
    struct zone_tracker *open_zone_tracker;
    struct item open_item;
};

static void stream_free(struct stream *stream) {
    if (!stream)
        return;
    if (--stream->chunk->segments_left == 0) {
        chunk_reader_free(stream->chunk->reader);
        g_free(stream->chunk);
    }
    zone_tracker_clear(&stream->zone_tracker);
    g_free(stream);
}

static int64_t cursor_since(const struct scan_range *range) {
    return ((const struct cursor_range *)range)->since;
}

int64_t cursor_needed_since(const struct item *item) {
    return ((const struct cursor_range *)item->range)->needed_since;
}

static int64_t cursor_until(const struct cursor *cursor, const struct scan_range *range) {
    return cursor->flags & CURSOR_LATER_ENDS ? TRACE_MAX_TIME : range->until;
}

static bool has_sampled_track(const struct cursor *cursor, const struct process *process) {
    return EXECUTE(cursor->status->database,
                   "SELECT 1 FROM track WHERE process = ? AND id >= ? AND kind = 'sampled' LIMIT 1",
                   INTEGER(process->id), INTEGER(TRACK_FIRST_SAMPLED));
}

/* Widens the part of the index chunk_by_time that the cursor reads, so that it includes the range's
 * chunks. */
static void seek_range(struct cursor *cursor, const struct scan_range *range) {
    const struct process *process = range->process;
    struct scan_range read = *range;
    read.since = cursor_since(range);
    /* A sampler's first chunks may be moved to a process after the window around them is closed,
     * and that window's times then do not cover them. */
    bool windows_may_mislead =
        cursor->types & (EVENT_BIT(EVENT_SAMPLE) | EVENT_BIT(EVENT_SCHEDULE)) &&
        has_sampled_track(cursor, process);
    struct chunk_ids ids = windows_may_mislead
                               ? (struct chunk_ids){range->after_chunk, process->last_chunk}
                               : chunks_seek(cursor->status->database, &read);
    QUERY(first, cursor->status->database,
          "SELECT min(start_ns) FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ? AND end_ns >= ?",
          INTEGER(process->id), INTEGER(ids.after), INTEGER(ids.last), INTEGER(read.since));
    if (rows_next(&first) && !rows_is_null(&first, 0))
        cursor->last_row.start = MIN(cursor->last_row.start, rows_integer(&first, 0));
    /* Even if no chunk overlaps the range, a later one may end a zone that does. */
    if (cursor->flags & CURSOR_LATER_ENDS)
        cursor->last_row.start = MIN(cursor->last_row.start, range->until);
    cursor->latest_start =
        MAX(cursor->latest_start, MIN(process->end, cursor_until(cursor, range)));
}

/* The last chunk with wanted events that ends before the range, or 0. */
static int64_t chunk_before(const struct cursor *cursor, const struct scan_range *range) {
    return EXECUTE(cursor->status->database,
                   "SELECT id FROM chunk INDEXED BY chunk_by_process"
                   " WHERE process = ? AND end_ns < ? AND types & ? ORDER BY id DESC LIMIT 1",
                   INTEGER(range->process->id), INTEGER(range->since), INTEGER(cursor->types));
}

void cursor_free(struct cursor *cursor) {
    if (!cursor)
        return;
    stream_free(cursor->current);
    POINTERS_FOR_EACH(struct stream, stream, cursor->heap)
        stream_free(stream);
    g_ptr_array_unref(cursor->heap);
    g_array_unref(cursor->rows);
    g_hash_table_unref(cursor->unread);
    g_array_unref(cursor->ranges);
    if (cursor->snapshot)
        g_hash_table_unref(cursor->snapshot);
    g_free(cursor);
}

/* Retention may run while the cursor reads, so call this again for the part that is still to be
 * read. */
static void note_trimmed(struct cursor *cursor) {
    MAP_FOR_EACH(const struct scan_range, range, cursor->unread) {
        const struct process *process = range->process;
        QUERY(gone, cursor->status->database,
              "SELECT min(start_ns), max(end_ns) FROM window INDEXED BY window_trimmed"
              " WHERE leaf AND kept < 2 AND process = ?1 AND end_ns >= ?2 AND start_ns <= ?3"
              " AND last_chunk > ?4 UNION ALL"
              " SELECT ?5, ?6 WHERE NOT EXISTS (SELECT 1 FROM process WHERE id = ?1 AND run >= 0)",
              INTEGER(process->id),
              INTEGER(MAX(((const struct cursor_range *)range)->needed_since,
                          cursor->last_row.id ? cursor->last_row.start : 0)),
              INTEGER(range->until), INTEGER(range->after_chunk), INTEGER(process->start),
              INTEGER(process->end));
        while (rows_next(&gone))
            if (!rows_is_null(&gone, 0))
                time_range_widen(&cursor->status->trimmed, rows_integer(&gone, 0),
                                 rows_integer(&gone, 1));
    }
}

static void read_page(struct cursor *cursor) {
    enum { PAGE = 512 };
    g_array_set_size(cursor->rows, cursor->next_row = 0);
    QUERY(rows, cursor->status->database,
          "SELECT id, start_ns, process, end_ns, reach_ns, types"
          " FROM chunk INDEXED BY chunk_by_time"
          " WHERE (start_ns, id) > (?, ?) AND start_ns <= ? AND types & ? ORDER BY start_ns, id",
          INTEGER(cursor->last_row.start), INTEGER(cursor->last_row.id),
          INTEGER(cursor->latest_start), INTEGER(cursor->types));
    while (cursor->rows->len < PAGE) {
        if (!rows_next(&rows)) {
            cursor->no_more_rows = true;
            return;
        }
        struct chunk_row row = {rows_integer(&rows, 0),
                                rows_integer(&rows, 1),
                                rows_integer(&rows, 3),
                                map_get(cursor->unread, (uint64_t)rows_integer(&rows, 2)),
                                (uint64_t)rows_integer(&rows, 5),
                                rows_integer(&rows, 4)};
        cursor->last_row = row;
        const struct scan_range *range = row.range;
        if (range && row.id > range->after_chunk && row.id <= range->process->last_chunk &&
            row.end >= cursor_since(range) &&
            (!cursor->within || scopes_overlap(cursor->within, row.reach, row.end)) &&
            rows_integer(&rows, cursor->flags & CURSOR_LATER_ENDS ? 4 : 1) <= range->until)
            g_array_append_val(cursor->rows, row);
    }
}

static void fetch_rows(struct cursor *cursor) {
    database_begin_reading(cursor->status->database);
    note_trimmed(cursor);
    read_page(cursor);
    database_end_reading(cursor->status->database);
}

static const struct chunk_row *peek_row(struct cursor *cursor) {
    if (cursor->next_row == cursor->rows->len && !cursor->no_more_rows)
        fetch_rows(cursor);
    return cursor->next_row < cursor->rows->len
               ? &g_array_index(cursor->rows, struct chunk_row, cursor->next_row)
               : NULL;
}

/* At equal times the earlier chunk comes first, which keeps a track's segments in order. Then the
 * lower track does, so that a chunk and its extract give the same order. */
static bool comes_before(const void *left, const void *right, const void *unused) {
    (void)unused;
    const struct stream *a = left, *b = right;
    if (a->item.event.time != b->item.event.time)
        return a->item.event.time < b->item.event.time;
    return a->chunk != b->chunk ? a->chunk->id < b->chunk->id : a->item.track < b->item.track;
}

/* A file may hold anything as a snapshot, and readers take what lies in their range to be true. */
static bool is_state(const struct stream *stream) {
    const struct event *event = &stream->item.event;
    if (stream->has_only_frame_counts)
        return event->type == EVENT_FRAME && event->flags != FRAME_START;
    const struct scan_range *range = stream->item.range;
    return EVENT_BIT(event->type) & EVENT_BITS_PAIRED && event->time < cursor_since(range) &&
           event->time <= range->until;
}

static bool is_wanted(const struct cursor *cursor, const struct stream *stream) {
    const struct item *item = &stream->item;
    const struct event *event = &item->event;
    if (!(cursor->types & EVENT_BIT(event->type)) || event->time < stream->since)
        return false;
    if (G_UNLIKELY(item->is_restored))
        return is_state(stream);
    if (cursor->flags & CURSOR_ANNOTATED && EVENT_BIT(event->type) & ALL_ENDS &&
        !zone_is_annotated(item->zone.extras))
        return false;
    int64_t start = event->type == EVENT_END || event->type == EVENT_ABANDON ? item->zone.start
                    : EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION
                        ? event->time - event_duration(event)
                        : event->time;
    return start <= item->range->until;
}

/* Skips begins and ends in bulk if they are not wanted. Returns as segment_read_event() does. */
static int read_event(struct cursor *cursor, struct stream *stream, int64_t until) {
    struct item *item = &stream->item;
    if (cursor->next_step < cursor->ahead.count) {
        item->event = steps_event(&cursor->ahead, cursor->next_step++);
        return 1;
    }
    if (cursor->flags & CURSOR_ANNOTATED)
        return replay_inner_steps(stream->segment, &stream->zone_tracker, until)
                   ? segment_read_event(stream->segment, &item->event)
                   : -1;
    if (cursor->types & (EVENT_BIT(EVENT_BEGIN) | EVENT_BIT(EVENT_END)))
        until = MIN(stream->since - 1, until);
    if (cursor->flags & CURSOR_WITHOUT_ZONES)
        segment_skip_steps(stream->segment, until);
    else if (stream->segment->time <= until &&
             !replay_steps(stream->segment, &stream->zone_tracker, until))
        return -1;
    return segment_read_event(stream->segment, &item->event);
}

/* Sets the extras of an event that carries its own. Returns false if the event must be passed over.
 */
static bool unpack_extras(struct cursor *cursor, struct stream *stream) {
    struct item *item = &stream->item;
    struct event *event = &item->event;
    bool is_intact = true;
    if (stream->has_annotated_ends && EVENT_BIT(event->type) & ALL_ENDS)
        return false;
    if (stream->has_annotated_ends && event->type == EVENT_ANNOTATED_END)
        is_intact = extract_read_annotated_end(event, stream->zone_tracker.depth, &item->zone,
                                               &stream->extras);
    if (EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION) {
        item->zone.extras = zone_extras_of_event(event, &stream->extras);
        is_intact = item->zone.extras || !event->text_length;
    }
    if (!is_intact)
        scan_note_damage(cursor->status, stream->chunk->id, false);
    return is_intact;
}

/* Moves to the stream's next wanted event. */
static bool stream_advance(struct cursor *cursor, struct stream *stream) {
    struct item *item = &stream->item;
    int64_t until = cursor_until(cursor, item->range);
    bool pairs = !(cursor->flags & CURSOR_WITHOUT_ZONES);
    int result;
    item->steps = NULL;
    while ((result = read_event(cursor, stream, until)) > 0 && item->event.time <= until &&
           (!pairs ||
            (result = zone_tracker_apply(&stream->zone_tracker, &item->event, &item->zone)) >= 0))
        if (unpack_extras(cursor, stream) && is_wanted(cursor, stream))
            return true;
    if (result < 0)
        scan_note_damage(cursor->status, stream->chunk->id, false);
    cursor->ahead.count = cursor->next_step = 0;
    return false;
}

static bool picks_track(const struct cursor *cursor, struct process *process, uint32_t track) {
    return cursor->flags & CURSOR_ALL_THREADS || process_picks_track(process, track);
}

static bool chunk_has_picked_track(struct cursor *cursor, const struct chunk_row *row) {
    if (!cursor->catalog->filter.thread || cursor->flags & CURSOR_ALL_THREADS)
        return true;
    CLEANUP(chunk_reader_free)
    struct chunk_reader *directory = chunks_open(cursor->status, row->id, true);
    for (uint32_t i = 0; directory && i < directory->n_segments; i++)
        if (picks_track(cursor, row->range->process, directory->segments[i].track))
            return true;
    return false;
}

/* Looks at the segment's tags for a wanted type. A rare event shares its chunk with other threads'
 * zones, and this saves pairing those. */
static bool may_have_wanted(const struct cursor *cursor, const struct stream *stream) {
    const struct reader *tags = &stream->segment->columns[COLUMN_TAGS];
    if (stream->has_annotated_ends ||
        cursor->types & (EVENT_BIT(EVENT_BEGIN) | EVENT_BIT(EVENT_END)))
        return true;
    for (int type = 0; type < EVENT_TYPES && reader_left(tags); type++)
        if (cursor->types & EVENT_BIT(type) &&
            memchr(tags->at, chunk_tag_of((unsigned)type), reader_left(tags)))
            return true;
    return false;
}

/* Takes @reader, which may be NULL. Each of its segments becomes a stream like @model. */
static void add_streams(struct cursor *cursor, struct chunk_reader *reader, int64_t id,
                        const struct stream *model) {
    if (!reader || reader->n_segments == 0) {
        chunk_reader_free(reader);
        return;
    }
    struct process *process = model->item.range->process;
    struct open_chunk *chunk = g_new(struct open_chunk, 1);
    *chunk = (struct open_chunk){reader, id, (int)reader->n_segments};
    for (struct segment *segment = reader->segments, *end = segment + reader->n_segments;
         segment < end; segment++) {
        struct stream *stream = g_memdup2(model, sizeof(*model));
        stream->segment = segment;
        stream->chunk = chunk;
        stream->item.process = process;
        stream->item.track = segment->track;
        stream->item.zone_tracker = &stream->zone_tracker;
        zone_tracker_init(&stream->zone_tracker);
        bool intact = segment_start(segment, &stream->zone_tracker);
        if (!intact)
            scan_note_damage(cursor->status, id, false);
        if (intact && picks_track(cursor, process, segment->track) &&
            may_have_wanted(cursor, stream) && stream_advance(cursor, stream))
            heap_push(cursor->heap, stream, comes_before, NULL);
        else
            stream_free(stream);
    }
}

/* The types of an extract that would serve for the chunk. */
static uint64_t types_to_extract(const struct cursor *cursor, const struct chunk_row *row) {
    uint64_t types = row->types & cursor->types;
    return cursor->flags & CURSOR_ANNOTATED ? (types & ~ALL_ENDS) | EVENT_BIT(EVENT_ANNOTATED_END)
                                            : types;
}

static void open_chunk(struct cursor *cursor, const struct chunk_row *row) {
    bool wants_annotated = cursor->flags & CURSOR_ANNOTATED;
    uint64_t types = types_to_extract(cursor, row);
    /* An extract's own begins and ends are made up, so a scan for all zones must not meet them. */
    struct chunk_reader *reader =
        cursor->types & (EVENT_BIT(EVENT_BEGIN) | EVENT_BIT(EVENT_END)) && !wants_annotated
            ? NULL
            : chunks_open_extract(cursor->status, row->range->process, row->id, types);
    struct stream model = {.item.range = row->range,
                           .since = cursor_since(row->range),
                           .has_annotated_ends = reader && wants_annotated};
    if (!reader && types == EVENT_BIT(EVENT_ANNOTATED_END) &&
        !chunks_may_end_annotated(cursor->status, row->id, row->types, row->reach))
        return;
    if (!reader && chunk_has_picked_track(cursor, row))
        reader = chunks_open(cursor->status, row->id, false);
    if (!reader &&
        !EXECUTE(cursor->status->database, "SELECT 1 FROM chunk WHERE id = ?", INTEGER(row->id)))
        time_range_widen(&cursor->status->trimmed, row->start, row->end);
    add_streams(cursor, reader, row->id, &model);
}

/* Flows are paired across the processes of a run, and a snapshot knows only one process. So a scan
 * of flows restores nothing in the runs of which it has several processes. */
static GHashTable *runs_without_snapshots(const struct scan *scan) {
    GHashTable *runs = map_new(NULL);
    g_autoptr(GHashTable) seen = map_new(NULL);
    for (size_t i = 0; scan->types & EVENT_BIT(EVENT_FLOW) && i < scan->n_ranges; i++) {
        void *run = (void *)scan->ranges[i].process->run;
        if (!g_hash_table_add(seen, run))
            g_hash_table_add(runs, run);
    }
    return runs;
}

static void restore_state(struct cursor *cursor, struct cursor_range *own) {
    struct database *database = cursor->status->database;
    struct stream restored = {.item = {.range = &own->range, .is_restored = true}};
    struct tracker_snapshot snapshot =
        chunks_find_tracker_snapshot(database, &own->range, cursor->types & EVENT_BITS_PAIRED);
    own->since = snapshot.time + 1;
    own->needed_since = snapshot.is_whole ? own->since : 0;
    add_streams(cursor, snapshot.events, AFTER_EVERY_CHUNK, &restored);
    if (!(cursor->types & EVENT_BIT(EVENT_FRAME)))
        return;
    /* So that a frame has one number, whether a scan starts before a gap or after it. */
    restored.has_only_frame_counts = true;
    g_autoptr(GPtrArray) later = chunks_tracker_snapshots_after_gaps(
        database, &(struct scan_range){own->range.process, own->since, own->range.until});
    POINTERS_FOR_EACH(struct chunk_reader, events, later)
        add_streams(cursor, events, AFTER_EVERY_CHUNK, &restored);
}

static void add_ranges(struct cursor *cursor, const struct scan *scan) {
    g_autoptr(GHashTable) unrestored =
        scan->flags & CURSOR_WITH_STATE ? runs_without_snapshots(scan) : NULL;
    for (const struct scan_range *range = scan->ranges; range < scan->ranges + scan->n_ranges;
         range++) {
        int64_t since = scan->flags & CURSOR_WITH_STATE ? 0 : range->since;
        g_array_append_vals(cursor->ranges, &(struct cursor_range){*range, since, since}, 1);
    }
    ARRAY_FOR_EACH(struct cursor_range, own, cursor->ranges) {
        struct scan_range *range = &own->range;
        /* A follower that is past its first step has the state already. */
        if (scan->flags & CURSOR_WITH_STATE && cursor->catalog->filter.recent)
            range->after_chunk = MAX(range->after_chunk, chunk_before(cursor, range) - 1);
        else if (scan->flags & CURSOR_WITH_STATE && range->after_chunk == 0 &&
                 !g_hash_table_contains(unrestored, range->process->run))
            restore_state(cursor, own);
        else if (reader_left(&scan->state))
            add_streams(cursor, chunk_reader_new(scan->state, false), AFTER_EVERY_CHUNK,
                        &(struct stream){.item = {.range = range, .is_restored = true}});
        if (range->after_chunk >= range->process->last_chunk)
            continue;
        map_set(cursor->unread, (uint64_t)range->process->id, range);
        seek_range(cursor, range);
    }
}

struct cursor *cursor_of_scan(struct catalog *catalog, const struct scan *scan) {
    struct cursor *cursor = g_new(struct cursor, 1);
    *cursor = (struct cursor){
        .catalog = catalog,
        .status = scan->status ?: &catalog->status,
        .ranges = g_array_new(FALSE, FALSE, sizeof(struct cursor_range)),
        .unread = map_new(NULL),
        .types = scan->types & ~EVENT_BIT(EVENT_ANNOTATED_END),
        .flags = scan->flags,
        .within = scan->within,
        .rows = g_array_new(FALSE, FALSE, sizeof(struct chunk_row)),
        .last_row.start = TRACE_MAX_TIME,
        .heap = g_ptr_array_new(),
    };
    cursor->ahead = steps_of(&cursor->buffer);
    add_ranges(cursor, scan);
    return cursor;
}

struct cursor *cursor_new(struct catalog *catalog, uint64_t types, unsigned flags) {
    g_autoptr(GArray) ranges = scan_ranges_of(catalog);
    return cursor_of_scan(catalog, &(struct scan){SCAN_RANGES(ranges), types, flags});
}

static bool is_stopped(struct cursor *cursor) {
    return cursor->status->database->failure || scan_is_interrupted(cursor->status);
}

static struct stream *take_earliest(struct cursor *cursor) {
    bool any_order = cursor->flags & CURSOR_ANY_ORDER;
    GPtrArray *heap = cursor->heap;
    const struct chunk_row *row;
    while ((row = peek_row(cursor)) &&
           (heap->len == 0 || row->start <= ((struct stream *)heap->pdata[0])->item.event.time)) {
        if (is_stopped(cursor))
            return NULL;
        cursor->next_row++;
        open_chunk(cursor, row);
    }
    if (heap->len == 0)
        return NULL;
    struct stream *stream = heap_pop(heap, comes_before, NULL);
    cursor->current_until = row && !any_order ? row->start - 1 : TRACE_MAX_TIME;
    if (heap->len > 0 && !any_order)
        cursor->current_until =
            MIN(cursor->current_until, ((struct stream *)heap->pdata[0])->item.event.time - 1);
    return stream;
}

static bool next_open_track(struct cursor *cursor) {
    struct item *item = &cursor->open_item;
    void *track, *zone_tracker;
    while (!cursor->snapshot ||
           !g_hash_table_iter_next(&cursor->open_tracks, &track, &zone_tracker)) {
        g_clear_pointer(&cursor->snapshot, g_hash_table_unref);
        if (cursor->open_range == cursor->ranges->len)
            return false;
        item->range =
            &g_array_index(cursor->ranges, struct cursor_range, cursor->open_range++).range;
        struct process *process = item->process = item->range->process;
        item->event = (struct event){.type = EVENT_END,
                                     .time = MIN(process->end, cursor_until(cursor, item->range))};
        cursor->snapshot = chunks_read_snapshot(cursor->status, process, item->event.time);
        g_hash_table_iter_init(&cursor->open_tracks, cursor->snapshot);
    }
    item->track = GPOINTER_TO_UINT(track);
    item->zone_tracker = cursor->open_zone_tracker = zone_tracker;
    item->zone.depth =
        picks_track(cursor, item->process, item->track) ? cursor->open_zone_tracker->depth : 0;
    return true;
}

/* Innermost first, as if each had ended. */
static const struct item *next_open_zone(struct cursor *cursor) {
    struct item *item = &cursor->open_item;
    while (item->zone.depth > 0 || next_open_track(cursor)) {
        if (item->zone.depth == 0)
            continue;
        zone_tracker_measure(cursor->open_zone_tracker, item->zone.depth - 1, item->event.time,
                             &item->zone);
        if (cursor->flags & CURSOR_ANNOTATED && !zone_is_annotated(item->zone.extras))
            continue;
        if (item->zone.state == ZONE_OPEN && item->zone.start <= item->range->until &&
            item->event.time >= cursor_since(item->range))
            return item;
    }
    return NULL;
}

/* Chooses how to read on. If the last item was a plain begin or end, then all of that kind are
 * wanted until the range ends, and they can be read in bulk. */
static const struct item *set_pace(struct cursor *cursor, struct stream *stream) {
    uint32_t type = stream->item.event.type;
    bool is_plain = (cursor->flags & (CURSOR_ANY_ORDER | CURSOR_ANNOTATED)) == CURSOR_ANY_ORDER &&
                    type <= EVENT_END &&
                    zone_tracker_prepare_plain(&stream->zone_tracker, STEPS_AT_ONCE);
    cursor->pace = !is_plain                                ? PACE_SINGLY
                   : cursor->flags & CURSOR_STEPS           ? PACE_STEPS
                   : cursor->types & EVENT_BIT(EVENT_BEGIN) ? PACE_SINGLY
                                                            : PACE_ENDS;
    return &stream->item;
}

static G_GNUC_NO_INLINE const struct item *next_singly(struct cursor *cursor) {
    struct stream *stream = cursor->current;
    if (stream && !stream_advance(cursor, stream))
        stream_free(stream);
    else if (stream && stream->item.event.time <= cursor->current_until)
        return set_pace(cursor, stream);
    else if (stream)
        heap_push(cursor->heap, stream, comes_before, NULL);
    cursor->pace = PACE_SINGLY;
    if ((cursor->current = take_earliest(cursor)))
        return set_pace(cursor, cursor->current);
    return cursor->flags & CURSOR_OPEN_ZONES && !is_stopped(cursor) ? next_open_zone(cursor) : NULL;
}

void cursor_pass_steps(struct cursor *cursor, int64_t until) {
    struct stream *stream = cursor->current;
    if (stream && !replay_steps(stream->segment, &stream->zone_tracker, until))
        scan_note_damage(cursor->status, stream->chunk->id, false);
}

static bool read_ahead(struct cursor *cursor) {
    struct stream *stream = cursor->current;
    if (cursor->next_step < cursor->ahead.count)
        return true;
    cursor->next_step = 0;
    segment_read_steps(stream->segment, &cursor->ahead, stream->item.range->until);
    return cursor->ahead.count &&
           zone_tracker_prepare_plain(&stream->zone_tracker, cursor->ahead.count);
}

static G_GNUC_NO_INLINE const struct item *next_steps(struct cursor *cursor) {
    struct stream *stream = cursor->current;
    if (!read_ahead(cursor))
        return next_singly(cursor);
    uint32_t first = cursor->next_step;
    cursor->next_step = zone_tracker_apply_inner(&stream->zone_tracker, &cursor->ahead, first);
    if (cursor->next_step == first)
        return next_singly(cursor);
    cursor->given = (struct zone_steps){cursor->ahead.times + first, cursor->ahead.sites + first,
                                        cursor->next_step - first};
    stream->item.event = steps_event(&cursor->ahead, cursor->next_step - 1);
    stream->item.steps = &cursor->given;
    return &stream->item;
}

/* Applies the begins that were read ahead and the end after them. Returns NULL if there is no such
 * end, or it is not plain. */
static inline const struct item *next_plain_end(struct cursor *cursor) {
    struct stream *stream = cursor->current;
    struct zone_tracker *zone_tracker = &stream->zone_tracker;
    uint32_t depth = zone_tracker->depth;
    struct open_zone *top = zone_tracker->zones + depth;
    size_t at = cursor->next_step, count = cursor->ahead.count;
    for (; at < count && cursor->buffer.sites[at]; at++, depth++)
        top = zone_tracker_open(top, cursor->buffer.times[at], cursor->buffer.sites[at]);
    if (G_UNLIKELY(at == count || depth == 0 || top->extras)) {
        zone_tracker->depth = depth;
        cursor->next_step = (uint32_t)at;
        return NULL;
    }
    int64_t time = cursor->buffer.times[at], duration = time - top->start;
    cursor->next_step = (uint32_t)at + 1;
    zone_tracker->time = stream->item.event.time = time;
    stream->item.zone = (struct zone){.site = top->site,
                                      .depth = zone_tracker->depth = depth - 1,
                                      .start = top->start,
                                      .end = time,
                                      .duration = duration,
                                      .running = duration,
                                      .self = duration - top->children};
    zone_tracker_close(top, time);
    return &stream->item;
}

static G_GNUC_NO_INLINE const struct item *next_end_slowly(struct cursor *cursor) {
    const struct item *item = cursor->next_step >= cursor->ahead.count && read_ahead(cursor)
                                  ? next_plain_end(cursor)
                                  : NULL;
    return item ? item : next_singly(cursor);
}

const struct item *cursor_next(struct cursor *cursor) {
    if (cursor->pace != PACE_ENDS)
        return cursor->pace == PACE_STEPS ? next_steps(cursor) : next_singly(cursor);
    const struct item *item = next_plain_end(cursor);
    return G_LIKELY(item) ? item : next_end_slowly(cursor);
}
