/* One round of shipping: each process of the store, and word of those that have left it. */
#include "formats/clickhouse/shipment.h"

#include "base/map.h"
#include "base/text.h"
#include "store/provenance.h"
#include "store/schema.h"

#include <inttypes.h>

static bool is_unfinished(const struct mark *mark) {
    return mark->behind || strcmp(mark->state, PROCESS_RUNNING) == 0;
}

/* Once a process has ended, its store may not show that the wall clock was wrong. What was shipped
 * of it earlier does, since that was dated by the server's clock. */
static int64_t unix_offset(const struct shipment *shipment, const struct mark *mark,
                           const struct process *process) {
    int64_t offset = provenance_unix_offset(process) + shipment->to->clock_skew;
    if (!mark->start_time || strcmp(process->state, PROCESS_RUNNING) == 0)
        return offset;
    return MAX(offset, mark->start_time * NS_IN_A_SECOND - process->start);
}

static void describe(struct shipment *shipment, struct mark *mark, const struct process *process) {
    /* A copy of the store, under the same host name, took the process for one that it had lost. */
    if (strcmp(mark->state, PROCESS_REMOVED) == 0)
        mark->taken--;
    mark->unix_offset = unix_offset(shipment, mark, process);
    mark->host = shipment->to->host;
    mark->run = process->run->id;
    mark->pid = process->pid;
    mark->program = g_string_chunk_insert_const(shipment->texts, process->name);
    mark->labels = g_string_chunk_insert_const(shipment->texts, process->labels);
    mark->state = g_string_chunk_insert_const(shipment->texts, process->state);
    if (!mark->start_time)
        mark->start_time = seconds_of(mark, process->start);
    mark->end_time = seconds_of(mark, process->end);
    mark->was_reset = process->reset != 0;
    QUERY(losses, process->selection->database,
          "SELECT sum(count), max(end_ns) FROM loss WHERE process = ? AND kind IN (?, ?)",
          INTEGER(process->id), TEXT(loss_kind_name(LOSS_ZONES)), TEXT(loss_kind_name(LOSS_OTHER)));
    if (rows_next(&losses) && (mark->lost = rows_integer(&losses, 0)))
        mark->lost_time = seconds_of(mark, rows_integer(&losses, 1));
}

static bool is_ours(const struct shipment *shipment, const struct mark *mark) {
    return strcmp(mark->host, shipment->to->host) == 0;
}

static bool is_due(const struct shipment *shipment, const struct mark *mark,
                   const struct process *process, bool with_zones) {
    /* The store was copied while the process ran, and the original has gone on with it. */
    if (ship_windows_is_ahead(mark, process) && !(is_ours(shipment, mark) && is_unfinished(mark)))
        return false;
    /* A running process's mark goes each time, to tell its silence from the shipper's. */
    return is_unfinished(mark) || strcmp(mark->state, process->state) != 0 ||
           ship_windows_is_due(mark, process) || (with_zones && ship_zones_is_due(mark, process));
}

static int ship_process(struct shipment *shipment, struct mark *mark, struct process *process,
                        bool with_zones, struct error *err) {
    mark->behind = true;
    TRY(ship_windows(shipment, process, err));
    if (with_zones)
        TRY(ship_zones(shipment, process, err));
    mark->behind = ship_windows_is_due(mark, process);
    return shipment_move_mark(shipment, mark, err);
}

/* Processes are numbered without gaps, and get their marks in order. So those after the newest mark
 * and up to @last were removed unseen, by @time. One mark stands for them all. */
static int note_unseen(struct shipment *shipment, struct database *database, int64_t last,
                       int64_t time, struct error *err) {
    /* A process that is being imported has a number, but no run yet. */
    if (last > shipment->newest_process)
        last = EXECUTE(database,
                       "SELECT ifnull(min(id) - 1, ?2) FROM process"
                       " WHERE id > ?1 AND id <= ?2 AND run >= 0",
                       INTEGER(shipment->newest_process), INTEGER(last));
    int64_t count = last - shipment->newest_process;
    if (count <= 0)
        return 0;
    int64_t key = marks_store_key(shipment->store, g_str_hash(shipment->to->host));
    struct mark *mark = shipment_mark_at(shipment, key, last);
    mark->state = PROCESS_REMOVED;
    mark->end_time = time;
    mark->taken = count - 1;
    shipment_note_taken(shipment, mark, time,
                        "retention or `profctl rm` took %s whole %s before %s could be shipped",
                        text_count(count).text, text_plural(count, "process", "processes"),
                        text_plural(count, "it", "they"));
    return shipment_move_mark(shipment, mark, err);
}

/* Marks of processes that have left the store are of no more use, so memory stays bounded. */
static int settle_removed(struct shipment *shipment, int64_t now, struct error *err) {
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    MAP_FOR_EACH(struct mark, mark, shipment->marks)
        if (!marks_is_stored(mark, shipment->store, shipment->fingerprints))
            g_ptr_array_add(removed, mark);
    POINTERS_FOR_EACH(struct mark, mark, removed) {
        if (!is_unfinished(mark) || !is_ours(shipment, mark))
            continue;
        mark->state = PROCESS_REMOVED;
        mark->behind = false;
        shipment_note_taken(shipment, mark, mark->end_time = now,
                            "retention or `profctl rm` took the rest of %s (pid %" PRId64
                            ") of run %" PRId64 " before it could be shipped",
                            mark->program, mark->pid, mark->run);
        TRY(shipment_move_mark(shipment, mark, err));
    }
    TRY(shipment_send(shipment, err));
    POINTERS_FOR_EACH(const struct mark, mark, removed)
        map_remove(shipment->marks, marks_map_key(mark->store, mark->process));
    return 0;
}

static int compare_ids(gconstpointer left, gconstpointer right) {
    int64_t a = (*(struct process *const *)left)->id, b = (*(struct process *const *)right)->id;
    return (a > b) - (a < b);
}

int ship_store(struct shipment *shipment, struct selection *selection, int64_t last_numbered,
               bool with_zones, struct error *err) {
    bool has_all = !selection->filter.run && !selection->filter.process && !selection->filter.miss;
    int64_t now = shipment_now(shipment);
    g_hash_table_unref(shipment->fingerprints);
    shipment->fingerprints = provenance_fingerprints(selection->database);
    TRY(database_check(selection->database, err));
    g_ptr_array_sort(selection->processes, compare_ids);
    POINTERS_FOR_EACH(struct process, process, selection->processes) {
        if (!map_get(shipment->fingerprints, (uint64_t)process->id))
            continue; /* it has been removed since the selection was made */
        struct mark *mark = shipment_mark(shipment, process);
        if (!is_due(shipment, mark, process, with_zones))
            continue;
        describe(shipment, mark, process);
        if (has_all)
            TRY(note_unseen(shipment, selection->database, process->id - 1, mark->start_time, err));
        TRY(ship_process(shipment, mark, process, with_zones, err));
    }
    if (has_all)
        TRY(note_unseen(shipment, selection->database, last_numbered, now, err));
    TRY(database_check(selection->database, err));
    return settle_removed(shipment, now, err);
}
