/* A zone is known by its chunk and its number in that chunk, which is why this reads chunk by
 * chunk, and not through a cursor. */
#include "store/read/shipping.h"

static struct shipped_chunk find_chunk(const struct scan_range *range, int64_t last) {
    const struct process *process = range->process;
    QUERY(row, process->catalog->database,
          "SELECT id, start_ns, end_ns FROM chunk INDEXED BY chunk_by_process WHERE process = ?"
          " AND id > ? AND id <= ? AND end_ns >= ? AND reach_ns <= ? ORDER BY id LIMIT 1",
          INTEGER(process->id), INTEGER(range->after_chunk),
          INTEGER(MIN(last, process->last_chunk)), INTEGER(range->since), INTEGER(range->until));
    if (!rows_next(&row))
        return (struct shipped_chunk){last};
    return (struct shipped_chunk){rows_integer(&row, 0), true, rows_integer(&row, 1),
                                  rows_integer(&row, 2)};
}

static struct time_range find_trimmed(const struct scan_range *range, int64_t last_chunk) {
    QUERY(row, range->process->catalog->database,
          "SELECT min(start_ns), max(end_ns) FROM window WHERE process = ? AND leaf AND kept < 2"
          " AND last_chunk > ? AND last_chunk <= ? AND end_ns >= ? AND start_ns <= ?",
          INTEGER(range->process->id), INTEGER(range->after_chunk), INTEGER(last_chunk),
          INTEGER(range->since), INTEGER(range->until));
    if (!rows_next(&row) || rows_is_null(&row, 0))
        return (struct time_range){0};
    return (struct time_range){true, rows_integer(&row, 0), rows_integer(&row, 1)};
}

struct shipped_chunk shipping_next_chunk(const struct scan_range *range, int64_t last) {
    struct database *database = range->process->catalog->database;
    database_begin_reading(database);
    struct shipped_chunk chunk = find_chunk(range, last);
    chunk.trimmed = find_trimmed(range, chunk.id);
    database_end_reading(database);
    return chunk;
}

/* @extras points into the event afterwards. Returns false if they are damaged. */
static bool take_span(const struct event *end, struct zone_extras *extras,
                      struct shipped_zone *out) {
    struct reader saved = reader_of(end->text, end->text_length);
    if (end->text_length)
        *extras = zone_extras_view(&saved);
    int64_t duration = event_duration(end);
    out->span = end->type == EVENT_SPAN_END ? end->a : 0;
    out->zone = (struct zone){.site = end->site,
                              .start = end->time - duration,
                              .end = end->time,
                              .duration = duration,
                              .running = duration,
                              .self = duration,
                              .extras = end->text_length ? extras : NULL};
    return !saved.broken;
}

/* Zones under the minimum duration stay in a chunk until it is thinned. They get no number, so that
 * thinning does not renumber the others. */
static bool is_kept_singly(const struct process *process, const struct zone *zone) {
    return zone->state == ZONE_ABANDONED ||
           (zone->state == ZONE_CLOSED && zone->end - zone->start >= process->min_duration);
}

/* Returns false if the segment is damaged. */
static bool visit_segment(const struct process *process, struct segment *segment,
                          struct shipped_zone *next, shipped_zone_visitor *visit, void *data) {
    struct zone_tracker zone_tracker;
    zone_tracker_init(&zone_tracker);
    next->track = segment->track;
    struct event event;
    struct zone_extras span_extras;
    int result = segment_start(segment, &zone_tracker) ? 0 : -1;
    while (result >= 0 && (result = segment_read_event(segment, &event)) > 0) {
        next->span = 0;
        result = zone_tracker_apply(&zone_tracker, &event, &next->zone);
        next->is_span = EVENT_BIT(event.type) & EVENT_BITS_WITH_DURATION;
        if (next->is_span && !take_span(&event, &span_extras, next))
            result = -1;
        if (result < 0 || !(next->is_span || (result > 0 && is_kept_singly(process, &next->zone))))
            continue;
        visit(data, next);
        next->number++;
    }
    zone_tracker_clear(&zone_tracker);
    return result >= 0;
}

bool shipping_visit_zones(struct process *process, int64_t chunk, shipped_zone_visitor *visit,
                          void *data) {
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader = chunks_open(&process->catalog->status, chunk, false);
    struct shipped_zone next = {.chunk = chunk};
    bool intact = reader;
    for (uint32_t i = 0; intact && i < reader->n_segments; i++)
        intact = visit_segment(process, &reader->segments[i], &next, visit, data);
    return intact;
}

void shipping_visit_open_zones(struct process *process, shipped_zone_visitor *visit, void *data) {
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->end);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *track, *value; g_hash_table_iter_next(&iter, &track, &value);) {
        struct zone_tracker *zone_tracker = value;
        struct shipped_zone open = {.track = GPOINTER_TO_UINT(track),
                                    .number = zone_tracker->depth,
                                    .chunk = CHUNK_OF_OPEN_ZONES + GPOINTER_TO_UINT(track)};
        while (open.number-- > 0) {
            zone_tracker_measure(zone_tracker, open.number, process->end, &open.zone);
            if (open.zone.state == ZONE_OPEN)
                visit(data, &open);
        }
    }
}
