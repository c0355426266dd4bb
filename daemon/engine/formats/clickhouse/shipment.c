#include "formats/clickhouse/shipment.h"

#include "base/map.h"
#include "base/text.h"
#include "formats/clickhouse/tables.h"
#include "store/provenance.h"

#include <inttypes.h>
#include <stdarg.h>

/* ClickHouse refuses an insert that touches over a hundred partitions. */
enum { BATCH_BYTES = 16 << 20, BATCH_DAYS = 40, BATCH_MARKS = 50000 };

int shipment_new(struct shipment **out, struct destination *to, struct database *database,
                 int64_t store, struct error *err) {
    CLEANUP(shipment_free) struct shipment *shipment = g_new(struct shipment, 1);
    *shipment = (struct shipment){.to = to,
                                  .store = store,
                                  .fingerprints = provenance_fingerprints(database),
                                  .marks = map_new(g_free),
                                  .moved = map_new(NULL),
                                  .texts = g_string_chunk_new(4096),
                                  .days = map_new(NULL)};
    delivery_init(&shipment->next, to->server);
    delivery_init(&shipment->under_way, to->server);
    TRY(database_check(database, err));
    TRY(tables_ensure(to->server, to->cluster, err));
    TRY(marks_fetch(to->server, &(struct marks_request){store, shipment->fingerprints, to->host},
                    shipment->marks, shipment->texts, err));
    MAP_FOR_EACH(const struct mark, mark, shipment->marks)
        if (strcmp(mark->host, to->host) == 0 ||
            marks_is_stored(mark, store, shipment->fingerprints))
            shipment->newest_process = MAX(shipment->newest_process, mark->process);
    *out = STEAL(shipment);
    return 0;
}

void shipment_free(struct shipment *shipment) {
    if (!shipment)
        return;
    g_hash_table_unref(shipment->fingerprints);
    g_hash_table_unref(shipment->marks);
    g_hash_table_unref(shipment->moved);
    g_hash_table_unref(shipment->days);
    g_string_chunk_free(shipment->texts);
    delivery_clear(&shipment->next);
    delivery_clear(&shipment->under_way);
    g_free(shipment);
}

struct mark *shipment_mark_at(struct shipment *shipment, int64_t store_key, int64_t process) {
    struct mark *mark =
        map_ensure(shipment->marks, marks_map_key(store_key, process), sizeof(*mark));
    if (!mark->process)
        *mark = (struct mark){.store = store_key,
                              .process = process,
                              .host = shipment->to->host,
                              .program = "",
                              .labels = "",
                              .state = ""};
    return mark;
}

struct mark *shipment_mark(struct shipment *shipment, const struct process *process) {
    /* Release 0.1 shipped under the store's id. Another key would count those rows twice. */
    struct mark *old = map_get(shipment->marks, marks_map_key(shipment->store, process->id));
    int64_t start = row_seconds(process->start - process->run->start + process->run->unix_start);
    if (old && old->pid == process->pid && old->start_time == start)
        return old;
    uint64_t fingerprint = (uintptr_t)map_get(shipment->fingerprints, (uint64_t)process->id);
    return shipment_mark_at(shipment, marks_store_key(shipment->store, fingerprint), process->id);
}

int64_t shipment_now(const struct shipment *shipment) {
    return row_seconds(g_get_real_time() * 1000 + shipment->to->clock_skew);
}

/* One batch at a time, so that no mark overtakes the rows of an earlier one. */
static int start_delivery(struct shipment *shipment, struct error *err) {
    TRY(shipment_wait(shipment, err));
    MAP_FOR_EACH(struct mark, mark, shipment->moved) {
        mark->shipped_time = shipment_now(shipment);
        /* Should two copies of a store both ship the process, the later mark wins. */
        mark->version = MAX(mark->version + 1, mark->shipped_time * 1000);
        marks_add_row(&shipment->next.marks, mark);
    }
    shipment->last_day = 0;
    g_hash_table_remove_all(shipment->days);
    g_hash_table_remove_all(shipment->moved);
    struct delivery emptied = shipment->under_way;
    shipment->under_way = shipment->next;
    shipment->next = emptied;
    delivery_start(&shipment->under_way);
    return 0;
}

int shipment_move_mark(struct shipment *shipment, struct mark *mark, struct error *err) {
    map_set(shipment->moved, marks_map_key(mark->store, mark->process), mark);
    shipment->newest_process = MAX(shipment->newest_process, mark->process);
    bool is_full = shipment->next.windows.length + shipment->next.zones.length >= BATCH_BYTES ||
                   g_hash_table_size(shipment->days) >= BATCH_DAYS ||
                   g_hash_table_size(shipment->moved) >= BATCH_MARKS;
    return is_full ? start_delivery(shipment, err) : 0;
}

int shipment_wait(struct shipment *shipment, struct error *err) {
    return delivery_finish(&shipment->under_way, &shipment->to->shipped, err);
}

int shipment_send(struct shipment *shipment, struct error *err) {
    TRY(start_delivery(shipment, err));
    return shipment_wait(shipment, err);
}

void shipment_note_taken(struct shipment *shipment, struct mark *mark, int64_t time,
                         const char *format, ...) {
    mark->taken++;
    mark->taken_time = MAX(mark->taken_time, time);
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(shipment->next.news, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void shipment_note_stretch(struct shipment *shipment, const struct process *process,
                           const char *what, int64_t start, int64_t end) {
    struct mark *mark = shipment_mark(shipment, process);
    shipment_note_taken(
        shipment, mark, seconds_of(mark, end),
        "%s %s (pid %" PRId64 ") between %s and %s of run %" PRId64 " before they could be shipped",
        what, process->name, process->pid, text_duration(MAX(start - process->run->start, 0)).text,
        text_duration(end - process->run->start).text, process->run->id);
}
