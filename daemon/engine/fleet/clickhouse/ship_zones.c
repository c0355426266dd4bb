/* A row for each zone and span. In a checkpoint, CHUNK_OF_OPEN_ZONES means that the whole process
 * has been shipped. */
#include "fleet/clickhouse/upload.h"

#include "store/read/attributes.h"
#include "store/read/shipping.h"

enum { STATE_SPAN = 3 };

struct zone_source {
    struct upload *upload;
    struct process *process;
    const struct process_checkpoint *checkpoint;
    const struct track_info *track; /* of the last zone, or NULL */
    bool picks_track;
};

static void add_row(void *data, const struct shipped_zone *shipped) {
    struct zone_source *source = data;
    struct upload *upload = source->upload;
    struct process *process = source->process;
    const struct zone *zone = &shipped->zone;
    if (!source->track || source->track->id != shipped->track) {
        source->track = process_track(process, shipped->track);
        source->picks_track = process_picks_track(process, shipped->track);
    }
    if (!source->picks_track || zone->end < process->since || zone->start > process->until ||
        !process_picks_site(process, zone->site))
        return;
    const struct process_checkpoint *checkpoint = source->checkpoint;
    struct bytes *row = &upload->next.zones;
    row_add_integer(row, checkpoint->store, 8);
    row_add_integer(row, process->id, 4);
    row_add_integer(row, shipped->chunk, 8);
    row_add_string(row, upload->to->host);
    row_add_integer(row, shipped->number, 4);
    upload_add_end_time(upload, row, seconds_of(checkpoint, zone->end));
    row_add_integer(row, source->track->tid, 4);
    row_add_string(row, process_site(process, zone->site)->name);
    row_add_integer(row, zone->start + checkpoint->unix_offset, 8);
    row_add_integer(row, zone->duration, 8);
    row_add_integer(row, zone->self, 8);
    row_add_integer(row, zone->depth, 2);
    row_add_integer(row, shipped->is_span ? STATE_SPAN : (int)zone->state, 1);
    struct bytes text = zone->extras ? zone->extras->text : (struct bytes){0};
    bytes_add_sized(row, text.data, text.length);
    if (upload->next.has_attributes) {
        g_autofree char *json = zone->extras ? attributes_json(process, zone->extras) : NULL;
        row_add_string(row, json ?: "");
    }
    upload->next.count.zones++;
}

/* Adds the next chunk after @after, and returns the new checkpoint. */
static int64_t add_next_chunk(struct zone_source *source, int64_t after) {
    struct process *process = source->process;
    struct shipped_chunk chunk =
        shipping_next_chunk(&(struct scan_range){process, process->since, process->until, after},
                            shipping_newest_chunk(process));
    if (chunk.trimmed.set)
        upload_note_gap_in_process(source->upload, process, SHIPPING_TRIMMED, chunk.trimmed.start,
                                   chunk.trimmed.end);
    if (chunk.found && !shipping_visit_zones(process, chunk.id, add_row, source))
        upload_note_gap_in_process(source->upload, process, SHIPPING_UNREADABLE, chunk.start,
                                   chunk.end);
    return chunk.id;
}

static int64_t filter_number(const struct process *process) {
    const struct filter *filter = &process->catalog->filter;
    const char *const patterns[] = {filter->thread, filter->name, filter->category};
    uint64_t number = (uint64_t)process->since * 31 + (uint64_t)process->until;
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        number = number * 1000003 + (patterns[i] ? g_str_hash(patterns[i]) : 0);
    return (int64_t)number;
}

bool ship_zones_is_due(const struct process_checkpoint *checkpoint, const struct process *process) {
    return checkpoint->zones_filter != filter_number(process) ||
           checkpoint->zones_chunk <
               (shipping_has_ended(process) ? CHUNK_OF_OPEN_ZONES : shipping_newest_chunk(process));
}

int ship_zones(struct upload *upload, struct process *process, struct error *err) {
    struct process_checkpoint *checkpoint = upload_checkpoint(upload, process);
    if (checkpoint->zones_filter != filter_number(process))
        checkpoint->zones_chunk = 0;
    checkpoint->zones_filter = filter_number(process);
    struct zone_source source = {upload, process, checkpoint};
    while (checkpoint->zones_chunk < shipping_newest_chunk(process)) {
        checkpoint->zones_chunk = add_next_chunk(&source, checkpoint->zones_chunk);
        TRY(database_check(process->catalog->database, err));
        TRY(upload_move_checkpoint(upload, checkpoint, err));
    }
    if (ship_zones_is_due(checkpoint, process)) {
        shipping_visit_open_zones(process, add_row, &source);
        checkpoint->zones_chunk = CHUNK_OF_OPEN_ZONES;
    }
    return database_check(process->catalog->database, err);
}
