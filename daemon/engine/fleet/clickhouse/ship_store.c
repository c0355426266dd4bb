/* One round of shipping: each process in the store, and a record of those that were removed. */
#include "fleet/clickhouse/upload.h"

#include "base/map.h"
#include "base/text.h"
#include "store/read/provenance.h"
#include "store/read/shipping.h"

#include <inttypes.h>

static bool is_unfinished(const struct process_checkpoint *checkpoint) {
    return checkpoint->behind || strcmp(checkpoint->state, PROCESS_RUNNING) == 0;
}

/* For a process that has ended, the store may not show that this machine's wall clock was wrong. An
 * earlier checkpoint does show it, since that was dated by the server's clock. */
static int64_t unix_offset(const struct upload *upload, const struct process_checkpoint *checkpoint,
                           const struct process *process) {
    int64_t offset = provenance_unix_offset(process) + upload->to->clock_skew;
    if (!checkpoint->start_time || strcmp(process->state, PROCESS_RUNNING) == 0)
        return offset;
    return MAX(offset, checkpoint->start_time * NS_IN_A_SECOND - process->start);
}

static void describe(struct upload *upload, struct process_checkpoint *checkpoint,
                     const struct process *process) {
    /* A copy of the store, with the same host name, wrongly reported this process as removed. */
    if (strcmp(checkpoint->state, PROCESS_REMOVED) == 0)
        checkpoint->taken--;
    checkpoint->unix_offset = unix_offset(upload, checkpoint, process);
    checkpoint->host = upload->to->host;
    checkpoint->run = process->run->id;
    checkpoint->pid = process->pid;
    checkpoint->program = g_string_chunk_insert_const(upload->texts, process->name);
    checkpoint->labels = g_string_chunk_insert_const(upload->texts, process->labels);
    checkpoint->state = g_string_chunk_insert_const(upload->texts, process->state);
    if (!checkpoint->start_time)
        checkpoint->start_time = seconds_of(checkpoint, process->start);
    checkpoint->end_time = seconds_of(checkpoint, process->end);
    checkpoint->was_reset = process->reset != 0;
    int64_t lost_time = 0;
    if ((checkpoint->lost = shipping_count_lost_zones(process, &lost_time)))
        checkpoint->lost_time = seconds_of(checkpoint, lost_time);
}

static bool is_ours(const struct upload *upload, const struct process_checkpoint *checkpoint) {
    return strcmp(checkpoint->host, upload->to->host) == 0;
}

static bool is_due(const struct upload *upload, const struct process_checkpoint *checkpoint,
                   const struct process *process) {
    /* The store was copied while the process ran, and the original store has shipped more of it
     * since. */
    if (ship_windows_is_ahead(checkpoint, process) &&
        !(is_ours(upload, checkpoint) && is_unfinished(checkpoint)))
        return false;
    /* A running process's checkpoint is sent in every round, so that readers can tell a quiet
     * process from a stopped shipper. */
    return is_unfinished(checkpoint) || strcmp(checkpoint->state, process->state) != 0 ||
           ship_windows_is_due(checkpoint, process) ||
           (upload->to->ships_zones && ship_zones_is_due(checkpoint, process));
}

static int ship_process(struct upload *upload, struct process_checkpoint *checkpoint,
                        struct process *process, struct error *err) {
    checkpoint->behind = true;
    TRY(ship_windows(upload, process, err));
    if (upload->to->ships_zones)
        TRY(ship_zones(upload, process, err));
    checkpoint->behind = ship_windows_is_due(checkpoint, process);
    return upload_move_checkpoint(upload, checkpoint, err);
}

/* Process ids have no gaps, and get their checkpoints in order. So an id after the newest
 * checkpoint and up to @last that is not in the store was removed, by @time, before it was ever
 * shipped. One checkpoint stands for all such processes. */
static int note_unseen(struct upload *upload, struct database *database, int64_t last, int64_t time,
                       struct error *err) {
    int64_t count = shipping_count_removed(database, upload->newest_process, last);
    if (count == 0)
        return 0;
    int64_t key = checkpoints_store_key(upload->store, g_str_hash(upload->to->host));
    struct process_checkpoint *checkpoint =
        upload_checkpoint_at(upload, key, upload->newest_process + count);
    checkpoint->state = PROCESS_REMOVED;
    checkpoint->end_time = time;
    checkpoint->taken = count - 1;
    upload_note_gap(upload, checkpoint, time,
                    "retention or `profctl rm` took %s whole %s before %s could be shipped",
                    text_count(count).text, text_plural(count, "process", "processes"),
                    text_plural(count, "it", "they"));
    return upload_move_checkpoint(upload, checkpoint, err);
}

/* Reports the unfinished processes that have left the store. Then drops the checkpoints of all
 * removed processes, to bound memory. */
static int settle_removed(struct upload *upload, int64_t now, struct error *err) {
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    MAP_FOR_EACH(struct process_checkpoint, checkpoint, upload->checkpoints)
        if (!checkpoints_is_stored(checkpoint, upload->store, upload->fingerprints))
            g_ptr_array_add(removed, checkpoint);
    POINTERS_FOR_EACH(struct process_checkpoint, checkpoint, removed) {
        if (!is_unfinished(checkpoint) || !is_ours(upload, checkpoint))
            continue;
        checkpoint->state = PROCESS_REMOVED;
        checkpoint->behind = false;
        upload_note_gap(upload, checkpoint, checkpoint->end_time = now,
                        "retention or `profctl rm` took the rest of %s (pid %" PRId64
                        ") of run %" PRId64 " before it could be shipped",
                        checkpoint->program, checkpoint->pid, checkpoint->run);
        TRY(upload_move_checkpoint(upload, checkpoint, err));
    }
    TRY(upload_send(upload, err));
    POINTERS_FOR_EACH(const struct process_checkpoint, checkpoint, removed)
        map_remove(upload->checkpoints,
                   checkpoints_map_key(checkpoint->store, checkpoint->process));
    return 0;
}

static int compare_ids(gconstpointer left, gconstpointer right) {
    int64_t a = (*(struct process *const *)left)->id, b = (*(struct process *const *)right)->id;
    return (a > b) - (a < b);
}

int ship_store(struct upload *upload, struct catalog *catalog, int64_t last_numbered,
               struct error *err) {
    const struct filter *filter = &catalog->filter;
    bool has_all = !filter->run && !filter->process && !filter->miss && !filter->labels &&
                   !filter_has_clock_time(filter);
    int64_t now = upload_now(upload);
    g_hash_table_unref(upload->fingerprints);
    upload->fingerprints = provenance_fingerprints(catalog->database);
    TRY(database_check(catalog->database, err));
    g_ptr_array_sort(catalog->processes, compare_ids);
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        if (!map_get(upload->fingerprints, (uint64_t)process->id))
            continue; /* it has been removed since the catalog was made */
        struct process_checkpoint *checkpoint = upload_checkpoint(upload, process);
        if (!is_due(upload, checkpoint, process))
            continue;
        describe(upload, checkpoint, process);
        if (has_all)
            TRY(note_unseen(upload, catalog->database, process->id - 1, checkpoint->start_time,
                            err));
        TRY(ship_process(upload, checkpoint, process, err));
    }
    if (has_all)
        TRY(note_unseen(upload, catalog->database, last_numbered, now, err));
    TRY(database_check(catalog->database, err));
    return settle_removed(upload, now, err);
}
