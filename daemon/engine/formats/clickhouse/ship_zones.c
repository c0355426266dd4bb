/* A row for each zone and span. A row is known by its chunk and its number in that chunk, which is
 * why this reads chunk by chunk, and not through a cursor. */
#include "formats/clickhouse/shipment.h"

#include "base/map.h"
#include "store/chunks.h"
#include "store/schema.h"

/* Zones that never ended have this plus their track for a chunk. As a mark, it says that all of the
 * process is shipped. */
#define CHUNK_OF_OPEN_ZONES (INT64_C(1) << 62)

enum { STATE_SPAN = 3 };

struct source {
    struct shipment *shipment;
    struct process *process;
    const struct mark *mark;
    int64_t chunk, tid;
    uint32_t number;
};

static void add_row(const struct source *source, const struct zone *zone, int state) {
    struct shipment *shipment = source->shipment;
    struct process *process = source->process;
    if (zone->end < process->since || zone->start > process->until ||
        !process_picks_site(process, zone->site))
        return;
    const struct mark *mark = source->mark;
    struct bytes *row = &shipment->next.zones;
    row_add_integer(row, mark->store, 8);
    row_add_integer(row, process->id, 4);
    row_add_integer(row, source->chunk, 8);
    row_add_string(row, shipment->to->host);
    row_add_integer(row, source->number, 4);
    shipment_add_end_time(shipment, row, seconds_of(mark, zone->end));
    row_add_integer(row, source->tid, 4);
    row_add_string(row, process_site(process, zone->site)->name);
    row_add_integer(row, zone->start + mark->unix_offset, 8);
    row_add_integer(row, zone->duration, 8);
    row_add_integer(row, zone->self, 8);
    row_add_integer(row, zone->depth, 2);
    row_add_integer(row, state, 1);
    struct bytes text = zone->extras ? zone->extras->text : (struct bytes){0};
    bytes_add_sized(row, text.data, text.length);
    shipment->next.count.zones++;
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

/* Short zones linger in a chunk until it is thinned, so they get no number. */
static bool is_kept_singly(const struct process *process, const struct zone *zone) {
    return zone->state == ZONE_ABANDONED ||
           (zone->state == ZONE_CLOSED && zone->end - zone->start >= process->min_duration);
}

/* Filters leave the numbers as they are. Returns false if the piece is damaged. */
static bool add_piece(struct source *source, struct piece *piece) {
    bool picked = process_picks_track(source->process, piece->track);
    source->tid = process_track(source->process, piece->track)->tid;
    struct pairing pairing;
    pairing_init(&pairing);
    struct event event;
    struct zone zone;
    int result = piece_start(piece, &pairing) ? 0 : -1;
    while (result >= 0 && (result = piece_read_event(piece, &event)) > 0) {
        result = pairing_apply(&pairing, &event, &zone);
        bool is_zone = result > 0 && is_kept_singly(source->process, &zone);
        if (!is_zone && !ends_a_span(&event, &zone))
            continue;
        if (picked)
            add_row(source, &zone, is_zone ? (int)zone.state : STATE_SPAN);
        source->number++;
    }
    pairing_clear(&pairing);
    return result >= 0;
}

static bool add_chunk(struct shipment *shipment, struct process *process, int64_t id) {
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader = chunks_open(&process->selection->status, id, false);
    struct source source = {shipment, process, shipment_mark(shipment, process), id};
    bool intact = reader;
    for (uint32_t i = 0; intact && i < reader->n_pieces; i++)
        intact = add_piece(&source, &reader->pieces[i]);
    return intact;
}

static void add_open_zones(struct shipment *shipment, struct process *process) {
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->end);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        struct pairing *pairing = value;
        uint32_t track = GPOINTER_TO_UINT(key);
        struct source source = {shipment, process, shipment_mark(shipment, process),
                                CHUNK_OF_OPEN_ZONES + track, process_track(process, track)->tid};
        for (; process_picks_track(process, track) && source.number < pairing->depth;
             source.number++) {
            struct zone zone;
            pairing_measure(pairing, source.number, process->end, &zone);
            if (zone.state == ZONE_OPEN)
                add_row(&source, &zone, ZONE_OPEN);
        }
    }
}

static void note_trimmed(struct shipment *shipment, const struct process *process, int64_t after,
                         int64_t last) {
    QUERY(trimmed, process->selection->database,
          "SELECT min(start_ns), max(end_ns) FROM window WHERE process = ? AND leaf AND kept < 2"
          " AND last_chunk > ? AND last_chunk <= ? AND end_ns >= ? AND start_ns <= ?",
          INTEGER(process->id), INTEGER(after), INTEGER(last), INTEGER(process->since),
          INTEGER(process->until));
    if (rows_next(&trimmed) && !rows_is_null(&trimmed, 0))
        shipment_note_stretch(shipment, process, "retention took single zones of",
                              rows_integer(&trimmed, 0), rows_integer(&trimmed, 1));
}

static int64_t newest_chunk(const struct process *process) {
    return MAX(process->last_chunk, process->summarised_chunk);
}

/* Returns how far that has got. The statement holds the store still, against retention. */
static int64_t add_next_chunk(struct shipment *shipment, struct process *process, int64_t after) {
    QUERY(next, process->selection->database,
          "SELECT id, start_ns, end_ns FROM chunk INDEXED BY chunk_by_process WHERE process = ?"
          " AND id > ? AND id <= ? AND end_ns >= ? AND reach_ns <= ? ORDER BY id LIMIT 1",
          INTEGER(process->id), INTEGER(after), INTEGER(process->last_chunk),
          INTEGER(process->since), INTEGER(process->until));
    bool found = rows_next(&next);
    int64_t id = found ? rows_integer(&next, 0) : newest_chunk(process);
    note_trimmed(shipment, process, after, id);
    if (found && !add_chunk(shipment, process, id))
        shipment_note_stretch(shipment, process, "damage to the store took single zones of",
                              rows_integer(&next, 1), rows_integer(&next, 2));
    return id;
}

static int64_t filter_number(const struct process *process) {
    const struct filter *filter = &process->selection->filter;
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

bool ship_zones_is_due(const struct mark *mark, const struct process *process) {
    return mark->zones_filter != filter_number(process) ||
           mark->zones_chunk < (has_ended(process) ? CHUNK_OF_OPEN_ZONES : newest_chunk(process));
}

int ship_zones(struct shipment *shipment, struct process *process, struct error *err) {
    struct mark *mark = shipment_mark(shipment, process);
    if (mark->zones_filter != filter_number(process))
        mark->zones_chunk = 0;
    mark->zones_filter = filter_number(process);
    while (mark->zones_chunk < newest_chunk(process)) {
        mark->zones_chunk = add_next_chunk(shipment, process, mark->zones_chunk);
        TRY(database_check(process->selection->database, err));
        TRY(shipment_move_mark(shipment, mark, err));
    }
    if (ship_zones_is_due(mark, process)) {
        add_open_zones(shipment, process);
        mark->zones_chunk = CHUNK_OF_OPEN_ZONES;
    }
    return database_check(process->selection->database, err);
}
