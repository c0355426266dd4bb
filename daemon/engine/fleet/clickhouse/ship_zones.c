/* A row for each zone and span. A row is known by its chunk and its number in that chunk, which is
 * why this reads chunk by chunk, and not through a cursor. */
#include "fleet/clickhouse/upload.h"

#include "base/map.h"
#include "store/read/shipping.h"

/* Zones that never ended use this value plus their track as their chunk. In a checkpoint, the value
 * means that the whole process has been shipped. */
#define CHUNK_OF_OPEN_ZONES (INT64_C(1) << 62)

enum { STATE_SPAN = 3 };

struct zone_source {
    struct upload *upload;
    struct process *process;
    const struct process_checkpoint *checkpoint;
    int64_t chunk, tid;
    uint32_t number;
};

static void add_row(const struct zone_source *source, const struct zone *zone, int state) {
    struct upload *upload = source->upload;
    struct process *process = source->process;
    if (zone->end < process->since || zone->start > process->until ||
        !process_picks_site(process, zone->site))
        return;
    const struct process_checkpoint *checkpoint = source->checkpoint;
    struct bytes *row = &upload->next.zones;
    row_add_integer(row, checkpoint->store, 8);
    row_add_integer(row, process->id, 4);
    row_add_integer(row, source->chunk, 8);
    row_add_string(row, upload->to->host);
    row_add_integer(row, source->number, 4);
    upload_add_end_time(upload, row, seconds_of(checkpoint, zone->end));
    row_add_integer(row, source->tid, 4);
    row_add_string(row, process_site(process, zone->site)->name);
    row_add_integer(row, zone->start + checkpoint->unix_offset, 8);
    row_add_integer(row, zone->duration, 8);
    row_add_integer(row, zone->self, 8);
    row_add_integer(row, zone->depth, 2);
    row_add_integer(row, state, 1);
    struct bytes text = zone->extras ? zone->extras->text : (struct bytes){0};
    bytes_add_sized(row, text.data, text.length);
    upload->next.count.zones++;
}

/* A zone that ended out of order is a span too. */
static bool ends_a_span(const struct event *event, struct zone *zone) {
    if (!(EVENT_BIT(event->type) & EVENT_BITS_WITH_DURATION))
        return false;
    int64_t duration = event_duration(event);
    *zone = (struct zone){.site = event->site,
                          .start = event->time - duration,
                          .end = event->time,
                          .duration = duration,
                          .self = duration};
    return true;
}

/* Zones under the minimum duration stay in a chunk until it is thinned. They get no row number, so
 * that thinning does not renumber the others. */
static bool is_kept_singly(const struct process *process, const struct zone *zone) {
    return zone->state == ZONE_ABANDONED ||
           (zone->state == ZONE_CLOSED && zone->end - zone->start >= process->min_duration);
}

/* Rows are numbered before they are filtered, so that their keys do not depend on the filter.
 * Returns false if the segment is damaged. */
static bool add_segment(struct zone_source *source, struct segment *segment) {
    bool picked = process_picks_track(source->process, segment->track);
    source->tid = process_track(source->process, segment->track)->tid;
    struct zone_tracker zone_tracker;
    zone_tracker_init(&zone_tracker);
    struct event event;
    struct zone zone;
    int result = segment_start(segment, &zone_tracker) ? 0 : -1;
    while (result >= 0 && (result = segment_read_event(segment, &event)) > 0) {
        result = zone_tracker_apply(&zone_tracker, &event, &zone);
        bool is_zone = result > 0 && is_kept_singly(source->process, &zone);
        if (!is_zone && !ends_a_span(&event, &zone))
            continue;
        if (picked)
            add_row(source, &zone, is_zone ? (int)zone.state : STATE_SPAN);
        source->number++;
    }
    zone_tracker_clear(&zone_tracker);
    return result >= 0;
}

static bool add_chunk(struct upload *upload, struct process *process, int64_t id) {
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader = chunks_open(&process->catalog->status, id, false);
    struct zone_source source = {upload, process, upload_checkpoint(upload, process), id};
    bool intact = reader;
    for (uint32_t i = 0; intact && i < reader->n_segments; i++)
        intact = add_segment(&source, &reader->segments[i]);
    return intact;
}

static void add_open_zones(struct upload *upload, struct process *process) {
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->end);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        struct zone_tracker *zone_tracker = value;
        uint32_t track = GPOINTER_TO_UINT(key);
        struct zone_source source = {upload, process, upload_checkpoint(upload, process),
                                     CHUNK_OF_OPEN_ZONES + track,
                                     process_track(process, track)->tid};
        for (; process_picks_track(process, track) && source.number < zone_tracker->depth;
             source.number++) {
            struct zone zone;
            zone_tracker_measure(zone_tracker, source.number, process->end, &zone);
            if (zone.state == ZONE_OPEN)
                add_row(&source, &zone, ZONE_OPEN);
        }
    }
}

static int64_t newest_chunk(const struct process *process) {
    return MAX(process->last_chunk, process->summarised_chunk);
}

/* Adds the next chunk after @after, and returns the new checkpoint. It is one read transaction, so
 * that retention cannot take a chunk unnoticed. */
static int64_t add_next_chunk(struct upload *upload, struct process *process, int64_t after) {
    database_begin_reading(process->catalog->database);
    struct stored_chunk chunk;
    bool found = shipping_next_chunk_in_range(
        process, (struct chunk_ids){after, process->last_chunk}, &chunk);
    int64_t id = found ? chunk.id : newest_chunk(process), start, end;
    if (shipping_find_trimmed(process, (struct chunk_ids){after, id}, &start, &end))
        upload_note_gap_in_process(upload, process, "retention took single zones of", start, end);
    if (found && !add_chunk(upload, process, id))
        upload_note_gap_in_process(upload, process, "damage to the store took single zones of",
                                   chunk.start, chunk.end);
    database_end_reading(process->catalog->database);
    return id;
}

static int64_t filter_number(const struct process *process) {
    const struct filter *filter = &process->catalog->filter;
    const char *const patterns[] = {filter->thread, filter->name, filter->category};
    uint64_t number = (uint64_t)process->since * 31 + (uint64_t)process->until;
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        number = number * 1000003 + (patterns[i] ? g_str_hash(patterns[i]) : 0);
    return (int64_t)number;
}

/* An incomplete process may yet rejoin, and end its zones. */
static bool has_ended(const struct process *process) {
    return strcmp(process->state, PROCESS_RUNNING) != 0 &&
           strcmp(process->state, PROCESS_INCOMPLETE) != 0;
}

bool ship_zones_is_due(const struct process_checkpoint *checkpoint, const struct process *process) {
    return checkpoint->zones_filter != filter_number(process) ||
           checkpoint->zones_chunk <
               (has_ended(process) ? CHUNK_OF_OPEN_ZONES : newest_chunk(process));
}

int ship_zones(struct upload *upload, struct process *process, struct error *err) {
    struct process_checkpoint *checkpoint = upload_checkpoint(upload, process);
    if (checkpoint->zones_filter != filter_number(process))
        checkpoint->zones_chunk = 0;
    checkpoint->zones_filter = filter_number(process);
    while (checkpoint->zones_chunk < newest_chunk(process)) {
        checkpoint->zones_chunk = add_next_chunk(upload, process, checkpoint->zones_chunk);
        TRY(database_check(process->catalog->database, err));
        TRY(upload_move_checkpoint(upload, checkpoint, err));
    }
    if (ship_zones_is_due(checkpoint, process)) {
        add_open_zones(upload, process);
        checkpoint->zones_chunk = CHUNK_OF_OPEN_ZONES;
    }
    return database_check(process->catalog->database, err);
}
