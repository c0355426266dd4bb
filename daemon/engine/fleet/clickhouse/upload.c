#include "fleet/clickhouse/upload.h"

#include "base/map.h"
#include "fleet/clickhouse/tables.h"
#include "store/read/provenance.h"
#include "store/read/shipping.h"

#include <stdarg.h>

/* ClickHouse refuses an insert that touches over a hundred partitions. */
enum { BATCH_BYTES = 16 << 20, BATCH_DAYS = 40, BATCH_CHECKPOINTS = 50000 };

int upload_new(struct upload **out, struct destination *to, struct database *database,
               int64_t store, struct error *err) {
    CLEANUP(upload_free) struct upload *upload = g_new(struct upload, 1);
    *upload = (struct upload){.to = to,
                              .store = store,
                              .fingerprints = provenance_fingerprints(database),
                              .checkpoints = map_new(g_free),
                              .moved = map_new(NULL),
                              .texts = g_string_chunk_new(4096),
                              .days = map_new(NULL)};
    sender_init(&upload->next, to->server);
    sender_init(&upload->under_way, to->server);
    TRY(database_check(database, err));
    TRY(tables_ensure(to->server, to->cluster, err));
    int has_attributes = false;
    if (to->ships_zones)
        TRY(has_attributes = tables_ensure_attributes(to->server, err));
    upload->next.has_attributes = upload->under_way.has_attributes = has_attributes;
    TRY(checkpoints_fetch(to->server,
                          &(struct checkpoints_request){store, upload->fingerprints, to->host},
                          upload->checkpoints, upload->texts, err));
    MAP_FOR_EACH(const struct process_checkpoint, checkpoint, upload->checkpoints)
        if (strcmp(checkpoint->host, to->host) == 0 ||
            checkpoints_is_stored(checkpoint, store, upload->fingerprints))
            upload->newest_process = MAX(upload->newest_process, checkpoint->process);
    *out = STEAL(upload);
    return 0;
}

void upload_free(struct upload *upload) {
    if (!upload)
        return;
    g_hash_table_unref(upload->fingerprints);
    g_hash_table_unref(upload->checkpoints);
    g_hash_table_unref(upload->moved);
    g_hash_table_unref(upload->days);
    g_string_chunk_free(upload->texts);
    sender_clear(&upload->next);
    sender_clear(&upload->under_way);
    g_free(upload);
}

struct process_checkpoint *upload_checkpoint_at(struct upload *upload, int64_t store_key,
                                                int64_t process) {
    struct process_checkpoint *checkpoint = map_ensure(
        upload->checkpoints, checkpoints_map_key(store_key, process), sizeof(*checkpoint));
    if (!checkpoint->process)
        *checkpoint = (struct process_checkpoint){.store = store_key,
                                                  .process = process,
                                                  .host = upload->to->host,
                                                  .program = "",
                                                  .labels = "",
                                                  .state = ""};
    return checkpoint;
}

struct process_checkpoint *upload_checkpoint(struct upload *upload, const struct process *process) {
    /* Release 0.1 used the store's id as the key. Shipping such a process under a new key would
     * count its rows twice. */
    struct process_checkpoint *old =
        map_get(upload->checkpoints, checkpoints_map_key(upload->store, process->id));
    int64_t start = row_seconds(process->start - process->run->start + process->run->unix_start);
    if (old && old->pid == process->pid && old->start_time == start)
        return old;
    uint64_t fingerprint = (uintptr_t)map_get(upload->fingerprints, (uint64_t)process->id);
    return upload_checkpoint_at(upload, checkpoints_store_key(upload->store, fingerprint),
                                process->id);
}

int64_t upload_now(const struct upload *upload) {
    return row_seconds(g_get_real_time() * 1000 + upload->to->clock_skew);
}

/* One batch at a time, so that no checkpoint overtakes the rows of an earlier one. */
static int start_sending(struct upload *upload, struct error *err) {
    TRY(upload_wait(upload, err));
    MAP_FOR_EACH(struct process_checkpoint, checkpoint, upload->moved) {
        checkpoint->shipped_time = upload_now(upload);
        /* Should two copies of a store both ship the process, the later checkpoint wins. */
        checkpoint->version = MAX(checkpoint->version + 1, checkpoint->shipped_time * 1000);
        checkpoints_add_row(&upload->next.checkpoints, checkpoint);
    }
    upload->last_day = 0;
    g_hash_table_remove_all(upload->days);
    g_hash_table_remove_all(upload->moved);
    struct sender emptied = upload->under_way;
    upload->under_way = upload->next;
    upload->next = emptied;
    sender_start(&upload->under_way);
    return 0;
}

int upload_move_checkpoint(struct upload *upload, struct process_checkpoint *checkpoint,
                           struct error *err) {
    map_set(upload->moved, checkpoints_map_key(checkpoint->store, checkpoint->process), checkpoint);
    upload->newest_process = MAX(upload->newest_process, checkpoint->process);
    bool is_full = upload->next.windows.length + upload->next.zones.length >= BATCH_BYTES ||
                   g_hash_table_size(upload->days) >= BATCH_DAYS ||
                   g_hash_table_size(upload->moved) >= BATCH_CHECKPOINTS;
    return is_full ? start_sending(upload, err) : 0;
}

int upload_wait(struct upload *upload, struct error *err) {
    return sender_finish(&upload->under_way, &upload->to->shipped, err);
}

int upload_send(struct upload *upload, struct error *err) {
    TRY(start_sending(upload, err));
    return upload_wait(upload, err);
}

void upload_note_gap(struct upload *upload, struct process_checkpoint *checkpoint, int64_t time,
                     const char *format, ...) {
    checkpoint->taken++;
    checkpoint->taken_time = MAX(checkpoint->taken_time, time);
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(upload->next.warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void upload_note_gap_in_process(struct upload *upload, const struct process *process,
                                const char *what, int64_t start, int64_t end) {
    struct process_checkpoint *checkpoint = upload_checkpoint(upload, process);
    g_autofree char *words = shipping_describe_gap(process, what, start, end);
    upload_note_gap(upload, checkpoint, seconds_of(checkpoint, end), "%s", words);
}
