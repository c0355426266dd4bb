#include "store/retention/removal.h"

#include "store/db/schema.h"
#include "store/outlines/slice_outlines.h"
#include "trace/event.h"

enum { CHUNKS_A_STEP = 64, EXTRACTS_A_STEP = 1024, WINDOWS_A_STEP = 64 };
enum { SITES_A_STEP = 16384, TRACKS_A_STEP = 4096 };

struct window_row {
    int64_t id, process, level, after, last, start, end, kept;
};

#define SELECT_WINDOWS                                                                             \
    "SELECT id, process, level, after_chunk, last_chunk, start_ns, end_ns, kept FROM window"
/* The windows of process ?1 that start between the chunks ?2 and ?3. */
#define WINDOWS_WITHIN " process = ?1 AND after_chunk >= ?2 AND after_chunk < ?3"
#define RANGE_OF(window) INTEGER((window).process), INTEGER((window).after), INTEGER((window).last)

/* Its id is 0 if there is none. */
static struct window_row first_window(struct rows *rows) {
    if (!rows_next(rows))
        return (struct window_row){0};
    return (struct window_row){rows_integer(rows, 0), rows_integer(rows, 1), rows_integer(rows, 2),
                               rows_integer(rows, 3), rows_integer(rows, 4), rows_integer(rows, 5),
                               rows_integer(rows, 6), rows_integer(rows, 7)};
}

static struct window_row find_window(struct database *database, int64_t id) {
    QUERY(rows, database, SELECT_WINDOWS " WHERE id = ?", INTEGER(id));
    return first_window(&rows);
}

static struct window_row parent_of(struct database *database, struct window_row child) {
    QUERY(rows, database,
          SELECT_WINDOWS " WHERE process = ? AND after_chunk <= ? AND level = ?"
                         " ORDER BY after_chunk DESC LIMIT 1",
          INTEGER(child.process), INTEGER(child.after), INTEGER(child.level + 1));
    struct window_row parent = first_window(&rows);
    return parent.last >= child.last ? parent : (struct window_row){0};
}

static struct window_row leaf_before(struct database *database, struct window_row window) {
    QUERY(rows, database,
          SELECT_WINDOWS " WHERE process = ? AND after_chunk < ? AND leaf"
                         " ORDER BY after_chunk DESC LIMIT 1",
          INTEGER(window.process), INTEGER(window.after));
    return first_window(&rows);
}

static struct window_row leaf_after(struct database *database, struct window_row window) {
    QUERY(rows, database,
          SELECT_WINDOWS " WHERE process = ? AND after_chunk >= ? AND leaf"
                         " ORDER BY after_chunk LIMIT 1",
          INTEGER(window.process), INTEGER(window.last));
    return first_window(&rows);
}

static void delete_chunks(struct database *database, struct window_row window) {
    EXECUTE(database, "DELETE FROM chunk WHERE process = ? AND id > ? AND id <= ?",
            RANGE_OF(window));
    EXECUTE(database, "DELETE FROM extract WHERE process = ? AND id > ? AND id <= ?",
            RANGE_OF(window));
    /* The snapshot at the window's end stays if there may be later events to read from there. */
    bool has_later_events =
        EXECUTE(database,
                "SELECT 1 FROM chunk WHERE process = ?1 AND id > ?2 UNION ALL SELECT 1 FROM process"
                " WHERE id = ?1 AND state = '" PROCESS_RUNNING "' LIMIT 1",
                INTEGER(window.process), INTEGER(window.last));
    EXECUTE(database,
            "DELETE FROM tracker_snapshot WHERE process = ? AND time_ns >= ? AND time_ns < ?",
            INTEGER(window.process), INTEGER(leaf_before(database, window).end),
            INTEGER(has_later_events ? window.end : INT64_MAX));
}

static void delete_outline(struct database *database, int64_t id) {
    EXECUTE(database,
            "DELETE FROM outline WHERE process = (SELECT process FROM window WHERE id = ?1)"
            " AND id = ?1",
            INTEGER(id));
}

static void delete_window(struct database *database, int64_t id) {
    delete_outline(database, id);
    EXECUTE(database, "DELETE FROM window WHERE id = ?", INTEGER(id));
}

void removal_drop_events(struct database *database, int64_t id) {
    struct window_row window = find_window(database, id);
    delete_chunks(database, window);
    slice_outlines_coarsen(database, window.process, window.start, window.end);
    do {
        EXECUTE(database,
                "UPDATE window SET kept = 1, bytes = 0, held = iif(held = ?, held, 0) WHERE id = ?",
                INTEGER(HELD_BY_PIN), INTEGER(window.id));
        window = parent_of(database, window);
    } while (window.id &&
             !EXECUTE(database,
                      "SELECT 1 FROM window WHERE" WINDOWS_WITHIN " AND leaf AND kept = 2 LIMIT 1",
                      RANGE_OF(window)));
}

void removal_coarsen(struct database *database, int64_t id) {
    struct window_row window = find_window(database, id);
    EXECUTE(database,
            "UPDATE window SET leaf = 1, snapshot = (SELECT snapshot FROM window"
            " WHERE" WINDOWS_WITHIN " AND leaf ORDER BY after_chunk DESC LIMIT 1) WHERE id = ?4",
            RANGE_OF(window), INTEGER(id));
    EXECUTE(database,
            "DELETE FROM outline WHERE process = ?1 AND id IN"
            " (SELECT id FROM window WHERE" WINDOWS_WITHIN " AND level < ?4)",
            RANGE_OF(window), INTEGER(window.level));
    EXECUTE(database, "DELETE FROM window WHERE" WINDOWS_WITHIN " AND level < ?4", RANGE_OF(window),
            INTEGER(window.level));
    slice_outlines_coarsen(database, window.process, window.start, window.end);
}

/* Tracks are numbered as they start, so the search ends at the first that started too late. A
 * sampled thread that still runs has the latest end of its kind. */
static void forget_tracks(struct database *database, int64_t process, int64_t after, int64_t before,
                          int64_t first_id, int64_t last_id) {
    int64_t too_late =
        EXECUTE(database,
                "SELECT id FROM track WHERE process = ? AND id BETWEEN ? AND ?"
                " AND start_ns >= ? ORDER BY id LIMIT 1",
                INTEGER(process), INTEGER(first_id), INTEGER(last_id), INTEGER(before));
    EXECUTE(database,
            "DELETE FROM track WHERE process = ?1 AND id BETWEEN ?2 AND ?3 AND start_ns > ?4"
            " AND end_ns < ?5 AND (kind != 'sampled' OR end_ns < (SELECT max(end_ns) FROM track"
            " WHERE process = ?1 AND id >= ?2 AND kind = 'sampled'))",
            INTEGER(process), INTEGER(first_id), INTEGER(too_late ? too_late : last_id),
            INTEGER(after), INTEGER(before));
}

/* Losses are stored in about the order of their times, so this search ends early too. */
static void merge_losses(struct database *database, int64_t process, int64_t after,
                         int64_t before) {
    int64_t last = EXECUTE(database,
                           "SELECT ifnull((SELECT rowid FROM loss WHERE process = ? AND pending = 0"
                           " AND start_ns >= ? ORDER BY rowid LIMIT 1), max(rowid)) FROM loss",
                           INTEGER(process), INTEGER(before));
#define LOSSES_WITHIN                                                                              \
    " FROM loss WHERE process = ? AND pending = 0 AND rowid <= ? AND start_ns > ? AND end_ns < ?"
    EXECUTE(database,
            "INSERT INTO loss SELECT process, 0, 0, kind, min(start_ns), max(end_ns),"
            " sum(count)" LOSSES_WITHIN " GROUP BY kind",
            INTEGER(process), INTEGER(last), INTEGER(after), INTEGER(before));
    EXECUTE(database, "DELETE" LOSSES_WITHIN, INTEGER(process), INTEGER(last), INTEGER(after),
            INTEGER(before));
}

/* Deletes or merges the rows that would pile up without end for a program that keeps making
 * threads, losses or misses. */
static void forget_details(struct database *database, int64_t process, int64_t after,
                           int64_t before) {
    forget_tracks(database, process, after, before, 1, TRACK_FIRST_SAMPLED - 1);
    forget_tracks(database, process, after, before, TRACK_FIRST_SAMPLED, UINT32_MAX);
    merge_losses(database, process, after, before);
    EXECUTE(database,
            "DELETE FROM miss WHERE process = ?1 AND start_ns > ?2 AND start_ns < ?3"
            " AND start_ns + duration_ns < ?3 AND keep_end_ns IS NULL",
            INTEGER(process), INTEGER(after), INTEGER(before));
}

/* Where the events begin that follow a process's last window. */
static int64_t start_of_unsummarised(struct database *database, struct window_row last) {
    return EXECUTE(database,
                   "SELECT ifnull(min(start_ns), ?) FROM chunk INDEXED BY chunk_by_process"
                   " WHERE process = ? AND id > ?",
                   INTEGER(last.end + 1), INTEGER(last.process), INTEGER(last.last));
}

void removal_forget(struct database *database, int64_t id) {
    struct window_row tombstone = find_window(database, id);
    delete_outline(database, id);
    for (struct window_row above = parent_of(database, tombstone); above.id;
         above = parent_of(database, above))
        delete_window(database, above.id);
    /* Neighbouring tombstones are merged into the row of the last one, which has the right open
     * zones. */
    struct window_row before = leaf_before(database, tombstone),
                      after = leaf_after(database, tombstone);
    if (before.id && before.kept == KEPT_NOTHING) {
        delete_window(database, before.id);
        tombstone.after = before.after;
        tombstone.start = MIN(tombstone.start, before.start);
        tombstone.end = MAX(tombstone.end, before.end);
        before = leaf_before(database, tombstone);
    }
    if (after.id && after.kept == KEPT_NOTHING) {
        delete_window(database, tombstone.id);
        tombstone.id = after.id;
        tombstone.last = after.last;
        tombstone.start = MIN(tombstone.start, after.start);
        tombstone.end = MAX(tombstone.end, after.end);
        after = leaf_after(database, tombstone);
    }
    EXECUTE(database,
            "UPDATE window SET level = 0, kept = 0, held = 0, bytes = 0, tallies = x'', tree = x'',"
            " after_chunk = ?, start_ns = ?, end_ns = ? WHERE id = ?",
            INTEGER(tombstone.after), INTEGER(tombstone.start), INTEGER(tombstone.end),
            INTEGER(tombstone.id));
    /* Over the whole tombstone, since the indexer may have stored a snapshot after its window had
     * gone. */
    delete_chunks(database, tombstone);
    slice_outlines_forget(database, tombstone.process, before.id ? before.end : 0, tombstone.end);
    if (!before.id && !after.id &&
        EXECUTE(database,
                "UPDATE process SET windows = 0 WHERE id = ?"
                " RETURNING run > 0 AND state != '" PROCESS_RUNNING "'",
                INTEGER(tombstone.process)))
        removal_condemn_process(database, tombstone.process);
    else
        forget_details(database, tombstone.process, before.end,
                       after.id ? after.start : start_of_unsummarised(database, tombstone));
}

#define CONDEMN "UPDATE process SET run = -1, arena = NULL, state = 'removed'"

static void delete_suspends(struct database *database, int64_t run) {
    EXECUTE(database, "DELETE FROM suspend WHERE run = ?", INTEGER(run));
}

void removal_condemn_process(struct database *database, int64_t process) {
    int64_t run = EXECUTE(database,
                          "UPDATE run SET forgotten_ns = max(forgotten_ns, p.end_ns, 1)"
                          " FROM process p WHERE p.id = ? AND run.id = p.run RETURNING run.id",
                          INTEGER(process));
    EXECUTE(database, CONDEMN " WHERE id = ?", INTEGER(process));
    if (EXECUTE(database,
                "DELETE FROM run WHERE id = ?1 AND (end_ns IS NOT NULL OR NOT recorded)"
                " AND NOT EXISTS (SELECT 1 FROM process WHERE run = ?1) RETURNING 1",
                INTEGER(run)))
        delete_suspends(database, run);
}

bool removal_condemn_run(struct database *database, int64_t run) {
    EXECUTE(database, CONDEMN " WHERE run = ?", INTEGER(run));
    delete_suspends(database, run);
    return EXECUTE(database, "DELETE FROM run WHERE id = ? RETURNING 1", INTEGER(run));
}

/* Yields whether there were any. */
#define DELETE_SOME(table, limit)                                                                  \
    EXECUTE(database,                                                                              \
            "DELETE FROM " #table " WHERE process = ?1 AND id IN"                                  \
            " (SELECT id FROM " #table " WHERE process = ?1 LIMIT ?2) RETURNING 1",                \
            INTEGER(process), INTEGER(limit))
#define DELETE_ALL(table)                                                                          \
    EXECUTE(database, "DELETE FROM " #table " WHERE process = ?", INTEGER(process));

bool removal_step(struct database *database, int64_t process) {
    if (DELETE_SOME(chunk, CHUNKS_A_STEP) || DELETE_SOME(extract, EXTRACTS_A_STEP) ||
        DELETE_SOME(outline, WINDOWS_A_STEP) || DELETE_SOME(window, WINDOWS_A_STEP) ||
        DELETE_SOME(tracker_snapshot, WINDOWS_A_STEP) ||
        DELETE_SOME(slice_outline, WINDOWS_A_STEP) || DELETE_SOME(site, SITES_A_STEP) ||
        DELETE_SOME(track, TRACKS_A_STEP))
        return false;
    TABLES_OF_PROCESSES(DELETE_ALL)
    EXECUTE(database, "DELETE FROM process WHERE id = ?", INTEGER(process));
    return true;
}

bool removal_tidy(struct database *database, int64_t spare_bytes) {
    int64_t process = EXECUTE(database, "SELECT id FROM process WHERE run = -1 LIMIT 1");
    if (process)
        removal_step(database, process);
    else if (database_size(database).free > spare_bytes)
        EXECUTE(database, "PRAGMA incremental_vacuum(256)");
    else
        return false;
    return !database->failure;
}

/* ?1 is has_no_writer. On a full disk, processes that a killed daemon left may still be marked as
 * running. */
#define RUNNING_RUNS "(SELECT run FROM process WHERE state = '" PROCESS_RUNNING "' AND NOT ?1)"

enum run_removability removal_check_run(struct database *database, int64_t run) {
    QUERY(row, database, "SELECT pinned, id IN " RUNNING_RUNS " FROM run WHERE id = ?2",
          INTEGER(database->has_no_writer), INTEGER(run));
    return !rows_next(&row)        ? RUN_IS_MISSING
           : rows_integer(&row, 0) ? RUN_IS_PINNED
           : rows_integer(&row, 1) ? RUN_IS_RUNNING
                                   : RUN_IS_REMOVABLE;
}

void removal_list_removable_runs(struct database *database, GArray *runs) {
    QUERY(rows, database, "SELECT id FROM run WHERE NOT pinned AND id NOT IN " RUNNING_RUNS,
          INTEGER(database->has_no_writer));
    while (rows_next(&rows))
        g_array_append_vals(runs, &(int64_t){rows_integer(&rows, 0)}, 1);
}

bool removal_has_trimmed_run(struct database *database, int64_t run) {
    return EXECUTE(database,
                   "SELECT forgotten_ns OR EXISTS (SELECT 1 FROM process p JOIN window"
                   " ON process = p.id WHERE p.run = run.id AND leaf AND kept < 2)"
                   " FROM run WHERE id = ?",
                   INTEGER(run));
}
