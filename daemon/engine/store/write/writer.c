#include "store/write/writer.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/outlines/slice_outlines.h"
#include "store/retention/accounts.h"
#include "store/write/windows.h"
#include "trace/crash.h"

#include <string.h>

enum { CHUNK_ROW_BYTES = 120 };

int64_t writer_start_run(struct database *database, const struct run_start *run) {
    /* A fork may be seen before its parent, and times count from the earliest. */
    int64_t known = EXECUTE(database,
                            "UPDATE run SET start_unix_ns = start_unix_ns + min(?2 - start_ns, 0),"
                            " start_ns = min(start_ns, ?2) WHERE token = ?1 RETURNING id",
                            INTEGER(run->token), INTEGER(run->time));
    return known
               ? known
               : EXECUTE(database,
                         "INSERT INTO run (token, command, start_ns, start_unix_ns, recorded,"
                         " recording) VALUES (?, ?, ?, ?, ?, nullif(?, 0)) RETURNING id",
                         INTEGER(run->token), TEXT(run->command), INTEGER(run->time),
                         INTEGER(run->unix_time), INTEGER(run->recorded), INTEGER(run->recording));
}

void writer_end_run(struct database *database, const struct run_end *run) {
    int64_t id = EXECUTE(database,
                         "UPDATE run SET pid = ?2, end_ns = ?3, exit_status = iif(?5, NULL, ?4),"
                         " signal = nullif(?5, 0) WHERE token = ?1 RETURNING id",
                         INTEGER(run->token), INTEGER(run->pid), INTEGER(run->time),
                         INTEGER(run->exit_status), INTEGER(run->signal));
    g_autofree char *cause = run->signal ? crash_signal_text(run->signal)
                                         : g_strdup_printf("status %d", run->exit_status);
    EXECUTE(database,
            "UPDATE process SET state = ?3, cause = ?4 WHERE id ="
            " (SELECT id FROM process WHERE run = ?1 AND ?2 IN (pid, inner_pid)"
            " ORDER BY start_ns DESC, id DESC LIMIT 1)"
            " AND state IN ('" PROCESS_EXITED "', '" PROCESS_VANISHED "')",
            INTEGER(id), INTEGER(run->pid), TEXT(run->signal ? PROCESS_KILLED : PROCESS_EXITED),
            TEXT(cause));
}

int64_t writer_start_process(struct database *database, int64_t run,
                             const struct process_start *process) {
    return EXECUTE(database,
                   "INSERT INTO process (run, arena, uid, pid, inner_pid, name, command, clock,"
                   " zone_cost_ns, min_duration_ns, start_ns, end_ns, labels, state)"
                   " VALUES (?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?11, ?11, ifnull(?, ''),"
                   " '" PROCESS_RUNNING "')"
                   " RETURNING id",
                   INTEGER(run), INTEGER(process->arena), INTEGER(process->uid),
                   INTEGER(process->pid), INTEGER(process->inner_pid), TEXT(process->name),
                   TEXT(process->command), TEXT(process->clock), INTEGER(process->zone_cost),
                   INTEGER(process->min_duration), INTEGER(process->time), TEXT(process->labels));
}

static void add_site(struct database *database, int64_t process, const struct site_record *record) {
    const struct site *site = &record->site;
    EXECUTE(database, "INSERT INTO site VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", INTEGER(process),
            INTEGER(site->id), INTEGER(record->key), TEXT(site->name), TEXT(site->function),
            TEXT(site->file), INTEGER(site->line), INTEGER(site->color), TEXT(site->category),
            TEXT(site->unit));
}

void writer_name_site(struct database *database, int64_t process, const struct site *site) {
    EXECUTE(database,
            "UPDATE site SET name = ?, function = ?, file = iif(?3 = '', file, ?3), line = ?"
            " WHERE process = ? AND id = ?",
            TEXT(site->name), TEXT(site->function), TEXT(site->file), INTEGER(site->line),
            INTEGER(process), INTEGER(site->id));
}

/* Retention may have deleted the process while its modules were being read. */
void writer_add_site_frames(struct database *database, int64_t process, struct bytes blob) {
    if (blob.length)
        EXECUTE(database,
                "INSERT INTO stack SELECT NULL, id, 1, ? FROM process WHERE id = ? AND run >= 0",
                BLOB(blob), INTEGER(process));
}

/* One thread may name another, and its ring may be read first. So these are upserts. */
static void change_track(struct database *database, int64_t process,
                         const struct track_record *record) {
    if (record->change == TRACK_STARTED)
        EXECUTE(database,
                "INSERT INTO track (process, id, kind, tid, start_ns) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT DO UPDATE SET kind = ?3, tid = ?4, start_ns = ?5",
                INTEGER(process), INTEGER(record->track), TEXT(track_kind_name(record->kind)),
                INTEGER(record->tid), INTEGER(record->time));
    else if (record->change == TRACK_NAMED_AS_SITE)
        EXECUTE(database,
                "UPDATE track SET name = (SELECT name FROM site WHERE process = ?1 AND id = ?3)"
                " WHERE process = ?1 AND id = ?2",
                INTEGER(process), INTEGER(record->track), INTEGER(record->site));
    else if (record->change == TRACK_ENDED)
        EXECUTE(database, "UPDATE track SET end_ns = ? WHERE process = ? AND id = ?",
                INTEGER(record->time), INTEGER(process), INTEGER(record->track));
    else
        EXECUTE(database,
                "INSERT INTO track (process, id, name, named) VALUES (?, ?, ?, ?)"
                " ON CONFLICT DO UPDATE SET name = ?3, named = ?4 WHERE named <= ?4",
                INTEGER(process), INTEGER(record->track), TEXT(record->name),
                INTEGER(record->change == TRACK_NAMED));
}

static void change_tracks(struct database *database, int64_t process, GArray *records) {
    bool has_accounts = records->len > 0 && accounts_are_open(database);
    int64_t growth = 0;
    ARRAY_FOR_EACH(const struct track_record, record, records) {
        bool is_charged = has_accounts && record->change != TRACK_ENDED;
        growth -= is_charged ? accounts_track_bytes(database, process, record->track) : 0;
        change_track(database, process, record);
        growth += is_charged ? accounts_track_bytes(database, process, record->track) : 0;
    }
    if (growth)
        accounts_charge_tracks(database, process, growth);
}

static void add_loss(struct database *database, int64_t process, const struct loss_record *loss,
                     bool pending) {
    EXECUTE(database, "INSERT INTO loss VALUES (?, ?, ?, ?, ?, ?, ?)", INTEGER(process),
            INTEGER(pending), INTEGER(loss->track), TEXT(loss_kind_name(loss->kind)),
            INTEGER(loss->start), INTEGER(loss->end), INTEGER(loss->count));
}

static void add_losses(struct database *database, int64_t process, const struct batch *batch,
                       const struct process_progress *progress) {
    MAP_FOR_EACH(const struct loss_record, loss, batch->losses)
        add_loss(database, process, loss, false);
    if (!progress)
        return;
    EXECUTE(database, "DELETE FROM loss WHERE process = ? AND pending = 1", INTEGER(process));
    if (progress->pending_losses)
        ARRAY_FOR_EACH(const struct loss_record, loss, progress->pending_losses)
            add_loss(database, process, loss, true);
}

/* Returns about how many bytes it takes. */
static size_t add_chunk(struct database *database, int64_t process, const struct chunk *chunk) {
    const struct chunk_extent *extent = &chunk->extent;
    EXECUTE(database, "INSERT INTO chunk VALUES (NULL, ?, ?, ?, ?, ?, ?)", INTEGER(process),
            INTEGER(extent->start), INTEGER(extent->end), INTEGER(extent->reach),
            INTEGER(extent->types), BLOB(chunk->blob));
    const struct chunk *extract = chunk->extract;
    if (extract)
        EXECUTE(database, "INSERT INTO extract VALUES (?, last_insert_rowid(), ?, ?)",
                INTEGER(process), INTEGER(extract->extent.types), BLOB(extract->blob));
    /* Its events may be earlier than those that a snapshot or a slice outline has taken in. */
    if (extent->types & EVENT_BITS_PAIRED)
        EXECUTE(database, "DELETE FROM tracker_snapshot WHERE process = ? AND time_ns >= ?",
                INTEGER(process), INTEGER(extent->start));
    slice_outlines_delete_from(database, process, extent->types, extent->start);
    return CHUNK_ROW_BYTES + chunk->blob.length + (extract ? extract->blob.length : 0);
}

/* Rings are read in turn, so a site's changes may come in any order. */
static void change_tracing(struct database *database, int64_t process,
                           const struct tracing_record *record) {
    if (record->change == TRACING_RESUMED)
        EXECUTE(database,
                "INSERT INTO gap (process, site, resumed_ns) VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET resumed_ns = max(resumed_ns, ?3)",
                INTEGER(process), INTEGER(record->site), INTEGER(record->time));
    else
        EXECUTE(database,
                "INSERT INTO gap (process, site, start_ns, stopped_ns, dropped)"
                " VALUES (?1, ?2, ?3, ?3, ?4)"
                " ON CONFLICT DO UPDATE SET start_ns = min(ifnull(start_ns, ?3), ?3),"
                " stopped_ns = max(stopped_ns, ?3), dropped = dropped OR ?4",
                INTEGER(process), INTEGER(record->site), INTEGER(record->time),
                INTEGER(record->change == TRACING_DROPPED));
}

static void set_cost(struct database *database, int64_t process, const struct process_cost *cost) {
    EXECUTE(database,
            "INSERT INTO cost VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            " zone_ps = ?2, extra_ns = ?3, ring_wait_ns = ?4, traces_functions = ?5",
            INTEGER(process), INTEGER(cost->zone_ps), INTEGER(cost->extra_ns),
            INTEGER(cost->ring_wait_ns), INTEGER(cost->traces_functions));
}

void writer_add_batch(struct database *database, int64_t process, const struct batch *batch,
                      const struct process_progress *progress) {
    ARRAY_FOR_EACH(const struct site_record, site, batch->sites)
        add_site(database, process, site);
    change_tracks(database, process, batch->tracks);
    ARRAY_FOR_EACH(const struct tracing_record, record, batch->tracings)
        change_tracing(database, process, record);
    if (batch->cost.zone_ps)
        set_cost(database, process, &batch->cost);
    int64_t zones = 0;
    size_t bytes = 0;
    POINTERS_FOR_EACH(const struct chunk, chunk, batch->chunks) {
        zones += chunk->extent.zones;
        bytes += add_chunk(database, process, chunk);
    }
    if (batch->stack_frames.length)
        EXECUTE(database, "INSERT INTO sample_frame VALUES (?, ?, ?)", INTEGER(process),
                INTEGER(batch->first_stack_frame), BLOB(batch->stack_frames));
    if (batch->stacks.length)
        EXECUTE(database, "INSERT INTO stack VALUES (NULL, ?, 0, ?)", INTEGER(process),
                BLOB(batch->stacks));
    add_losses(database, process, batch, progress);
    MAP_FOR_EACH(const struct mistake_record, mistake, batch->mistakes)
        EXECUTE(
            database,
            "INSERT INTO mistake VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + ?4",
            INTEGER(process), INTEGER(mistake->site), INTEGER(mistake->mistake),
            INTEGER(mistake->count));
    if (progress)
        EXECUTE(database,
                "INSERT INTO progress VALUES (?, ?, ?)"
                " ON CONFLICT DO UPDATE SET snapshot = ?2, reader = ?3",
                INTEGER(process), BLOB(batch->snapshot), BLOB(progress->reader));
    if (progress)
        EXECUTE(database,
                "UPDATE process SET end_ns = max(end_ns, ?), state = ?, cause = ?, clock_steps = ?"
                " WHERE id = ?",
                INTEGER(progress->time), TEXT(progress->state),
                TEXT(progress->cause ? progress->cause : ""), INTEGER(progress->clock_steps),
                INTEGER(process));
    EXECUTE(database,
            "UPDATE process SET end_ns = max(end_ns, ?), reset_ns = max(reset_ns, ?),"
            " zones = zones + ?, unsummarised_bytes = unsummarised_bytes + ? WHERE id = ?",
            INTEGER(batch->last_time), INTEGER(batch->reset_time), INTEGER(zones), INTEGER(bytes),
            INTEGER(process));
    if (batch->run_name)
        EXECUTE(database,
                "UPDATE run SET name = ? WHERE id = (SELECT run FROM process WHERE id = ?)",
                TEXT(batch->run_name), INTEGER(process));
    if (batch->window)
        windows_add(database, process, batch->window);
}

int writer_recover(struct database *database, struct error *err) {
    for (int64_t process;
         (process = EXECUTE(database, "SELECT id FROM process"
                                      " WHERE state = '" PROCESS_RUNNING "' LIMIT 1"));) {
        TRY(windows_rebuild_last(database, process, err));
        EXECUTE(database,
                "UPDATE process SET state = '" PROCESS_INCOMPLETE "',"
                " cause = '" CAUSE_DAEMON_KILLED "' WHERE id = ?",
                INTEGER(process));
    }
    return database_check(database, err);
}

bool writer_find_process(struct database *database, uint64_t arena, struct stored_process *out,
                         struct builder *builder) {
    /* The process may still be marked as running, if writer_recover() is waiting for disk space or
     * for the write lock. */
    QUERY(process, database,
          "SELECT id, uid, clock_steps, state = '" PROCESS_INCOMPLETE "'"
          " OR ?2 AND state = '" PROCESS_RUNNING "', snapshot, reader, run,"
          " pid FROM process LEFT JOIN progress ON process = id WHERE arena = ?1",
          INTEGER(arena), INTEGER(database->has_no_writer));
    if (!rows_next(&process))
        return false;
    *out = (struct stored_process){
        .id = rows_integer(&process, 0),
        .run = rows_integer(&process, 6),
        .uid = rows_integer(&process, 1),
        .pid = rows_integer(&process, 7),
        .clock_steps = rows_integer(&process, 2),
        .can_resume =
            rows_integer(&process, 3) && builder_restore_tracks(builder, rows_blob(&process, 4)),
    };
    if (!out->can_resume)
        return true;
    struct reader reader = rows_blob(&process, 5);
    bytes_add(&out->reader, reader.at, reader_left(&reader));
    QUERY(sites, database, "SELECT id, key FROM site WHERE process = ?", INTEGER(out->id));
    while (rows_next(&sites))
        builder_restore_site(builder, (uint32_t)rows_integer(&sites, 0),
                             (uint64_t)rows_integer(&sites, 1));
    return true;
}

int64_t writer_find_staged(struct database *database) {
    return EXECUTE(database, "SELECT id FROM process WHERE run = 0 LIMIT 1");
}

int64_t writer_last_staged_serial(struct database *database) {
    return EXECUTE(database, "SELECT max(CAST(reader AS INTEGER)) FROM progress"
                             " WHERE process IN (SELECT id FROM process WHERE run = 0)");
}

void writer_publish_staged(struct database *database, const struct run_start *run,
                           int64_t first_process) {
    int64_t id = writer_start_run(database, run);
    EXECUTE(database, "UPDATE process SET run = ? WHERE run = 0 AND id >= ?", INTEGER(id),
            INTEGER(first_process));
}

int64_t writer_find_run(struct database *database, uint64_t token) {
    return EXECUTE(database, "SELECT id FROM run WHERE token = ?", INTEGER(token));
}

bool writer_has_runs(struct database *database) {
    return EXECUTE(database, "SELECT count(*) FROM run") > 0;
}
