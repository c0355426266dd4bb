#include "store/write/excerpt.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/chunks.h"
#include "store/read/cursor.h"
#include "store/read/provenance.h"
#include "store/write/windows.h"
#include "store/write/writer.h"

enum { EVENTS_A_BATCH = 1 << 18 };

DEFINE_CLEANUP(sqlite3_stmt *, sqlite3_finalize)

struct excerpt {
    struct catalog *catalog;
    struct database *source, *target;
    void (*show_progress)(double share);
    guint processes_done;
};

/* Both stores have the same columns. */
static void copy_rows(struct excerpt *excerpt, const char *table, struct rows rows) {
    struct database *target = excerpt->target;
    CLEANUP(sqlite3_finalize) sqlite3_stmt *insert = NULL;
    while (!target->failure && rows_next(&rows)) {
        int columns = sqlite3_column_count(rows.statement);
        if (!insert) {
            g_autoptr(GString) sql = g_string_new(NULL);
            g_string_printf(sql, "INSERT INTO %s VALUES (?", table);
            for (int i = 1; i < columns; i++)
                g_string_append(sql, ", ?");
            sqlite3_prepare_v2(target->handle, g_string_append_c(sql, ')')->str, -1, &insert, NULL);
        }
        for (int i = 0; insert && i < columns; i++)
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(rows.statement, i));
        if (!insert || sqlite3_step(insert) != SQLITE_DONE)
            database_fail(target);
        sqlite3_reset(insert);
    }
    rows_finish(&rows);
}

#define COPY(table, condition, ...)                                                                \
    copy_rows(excerpt, #table,                                                                     \
              rows_start(excerpt->source, "SELECT * FROM " #table " WHERE " condition,             \
                         VALUES_(__VA_ARGS__)))
#define COPY_ALL_OF_PROCESS(table) COPY(table, "process = ?", INTEGER(process->id));

static void mark_clipped(struct excerpt *excerpt, const struct process *process, int64_t end) {
    EXECUTE(excerpt->target,
            "UPDATE process SET state = '" PROCESS_CLIPPED "',"
            " cause = 'it ran on past the end of this excerpt' WHERE id = ?1 AND (?2 OR ?3)",
            INTEGER(process->id), INTEGER(end < process->end),
            INTEGER(strcmp(process->state, PROCESS_RUNNING) == 0));
}

static void copy_whole(struct excerpt *excerpt, const struct process *process) {
    database_begin_reading(excerpt->source);
    COPY(process, "id = ?", INTEGER(process->id));
    TABLES_OF_PROCESSES(COPY_ALL_OF_PROCESS)
    database_end_reading(excerpt->source);
    mark_clipped(excerpt, process, process->end);
}

struct clipped_process {
    struct excerpt *excerpt;
    struct process *process;
    struct builder *builder;
    int64_t start, end;
};

static struct track *find_track(struct clipped_process *part, uint32_t id) {
    struct track *track = builder_track(part->builder, id);
    if (track)
        return track;
    const struct track_info *info = process_track(part->process, id);
    struct excerpt *excerpt = part->excerpt;
    COPY(track, "process = ? AND id = ?", INTEGER(part->process->id), INTEGER(id));
    return builder_start_track(part->builder, id, info->kind, info->tid, info->start);
}

struct reopened_zone {
    struct builder *builder;
    struct track *track;
};

static void add_note(void *data, const struct event *note) {
    const struct reopened_zone *zone = data;
    builder_add(zone->builder, zone->track, note);
}

static void reopen_zone(struct clipped_process *part, struct track *track,
                        const struct open_zone *frame, uint32_t depth) {
    struct event event = {.time = part->start, .type = EVENT_BEGIN, .site = frame->site};
    builder_add(part->builder, track, &event);
    zone_extras_replay(frame->extras, (struct event){part->start, EVENT_ZONE_ATTRIBUTE, .b = depth},
                       add_note, &(struct reopened_zone){part->builder, track});
    if (frame->extras && frame->extras->moved)
        builder_mark_moved(part->builder, track_id(track), depth, frame->site, part->start);
}

static void reopen_zones(struct clipped_process *part) {
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(part->process, part->start - 1);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *id, *value; g_hash_table_iter_next(&iter, &id, &value);) {
        const struct zone_tracker *zone_tracker = value;
        if ((!zone_tracker->depth && !zone_tracker->paused) ||
            !process_picks_track(part->process, GPOINTER_TO_UINT(id)))
            continue;
        struct track *track = find_track(part, GPOINTER_TO_UINT(id));
        for (uint32_t depth = 0; depth <= zone_tracker->depth; depth++) {
            if (depth > 0)
                reopen_zone(part, track, &zone_tracker->zones[depth], depth - 1);
            if (zone_tracker->paused &&
                depth == MIN(zone_tracker->paused_depth, zone_tracker->depth))
                builder_add(part->builder, track, &(struct event){part->start, EVENT_PAUSE});
        }
        if (zone_tracker->suspended)
            builder_add(part->builder, track, &(struct event){part->start, EVENT_FIBER_LEAVE});
    }
}

static void store_batch(struct clipped_process *part, bool last) {
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(part->builder, last);
    const struct process *process = part->process;
    struct excerpt *excerpt = part->excerpt;
    writer_add_batch(excerpt->target, process->id, batch,
                     &(struct process_progress){.time = last ? part->end : 0,
                                                .state = process->state,
                                                .cause = process->cause,
                                                .clock_steps = process->clock_steps});
    double share = (double)(batch->last_time - part->start) / (double)(part->end - part->start + 1);
    if (excerpt->show_progress)
        excerpt->show_progress((excerpt->processes_done + share) /
                               excerpt->catalog->processes->len);
}

static void add_events(struct clipped_process *part) {
    struct catalog *catalog = part->excerpt->catalog;
    struct scan_range range = {part->process, part->process->since, part->process->until};
    struct scan scan = {&range, 1, EVENT_BITS_ALL, CURSOR_ANY_ORDER};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(catalog, &scan);
    struct track *track = NULL;
    int64_t count = 0;
    for (const struct item *item;
         !part->excerpt->target->failure && (item = cursor_next(cursor));) {
        if (!track || track_id(track) != item->track)
            track = find_track(part, item->track);
        builder_add(part->builder, track, &item->event);
        if (++count % EVENTS_A_BATCH == 0)
            store_batch(part, false);
    }
}

static void copy_part(struct excerpt *excerpt, struct process *process) {
    CLEANUP(builder_free) struct builder *builder = builder_new();
    struct clipped_process part = {excerpt, process, builder, MAX(process->since, process->start),
                                   MIN(process->until, process->end)};
    if (part.start > part.end)
        return;
    COPY(process, "id = ?", INTEGER(process->id));
    TABLES_OF_NAMES(COPY_ALL_OF_PROCESS)
    COPY(mistake, "process = ? AND kind = ?", INTEGER(process->id), INTEGER(MISTAKE_NAME_FOLDED));
    COPY_ALL_OF_PROCESS(gap)
    COPY_ALL_OF_PROCESS(cost)
    /* When these times were spent is not stored, so the part gets its share of each. */
    EXECUTE(excerpt->target,
            "UPDATE cost SET extra_ns = CAST(1.0 * extra_ns * ?2 / ?3 AS INTEGER),"
            " ring_wait_ns = CAST(1.0 * ring_wait_ns * ?2 / ?3 AS INTEGER) WHERE process = ?1",
            INTEGER(process->id), INTEGER(part.end - part.start + 1),
            INTEGER(process->end - process->start + 1));
    EXECUTE(excerpt->target,
            "DELETE FROM gap WHERE process = ? AND (start_ns > ?3 OR " GAP_END " <= ?2)",
            INTEGER(process->id), INTEGER(part.start), INTEGER(part.end));
    COPY(miss, "process = ? AND start_ns BETWEEN ? AND ?", INTEGER(process->id),
         INTEGER(part.start), INTEGER(part.end));
    EXECUTE(excerpt->target,
            "UPDATE process SET start_ns = ?1, end_ns = ?1, reset_ns = 0, zones = 0,"
            " summarised_chunk = 0, windows = 0, unsummarised_bytes = 0 WHERE id = ?2",
            INTEGER(part.start), INTEGER(process->id));
    excerpt->catalog->status.trimmed.set = false;
    if (process->since > process->start)
        reopen_zones(&part);
    add_events(&part);
    store_batch(&part, true);
    /* A loss becomes an event only when it is over, which may be after the excerpt's end, or never.
     * So copy such losses' rows. */
    COPY(loss, "process = ? AND start_ns <= ?3 AND end_ns >= ?2 AND (pending OR end_ns > ?3)",
         INTEGER(process->id), INTEGER(part.start), INTEGER(part.end));
    mark_clipped(excerpt, process, part.end);
    if (excerpt->catalog->status.trimmed.set || process->min_duration)
        EXECUTE(excerpt->target, "UPDATE run SET forgotten_ns = max(forgotten_ns, ?) WHERE id = ?",
                INTEGER(process->min_duration
                            ? part.end
                            : MIN(excerpt->catalog->status.trimmed.end, part.end)),
                INTEGER(process->run->id));
}

static void copy_run(struct excerpt *excerpt, const struct run *run) {
    COPY(run, "id = ?", INTEGER(run->id));
    COPY(suspend, "run = ?", INTEGER(run->id));
    EXECUTE(excerpt->target, "UPDATE run SET forgotten_ns = 0 WHERE id = ? AND forgotten_ns < ?",
            INTEGER(run->id), INTEGER(catalog_since(excerpt->catalog, run)));
}

static bool is_cut(const struct process *process) {
    return process->catalog->filter.thread || process->since > process->start ||
           process->until < process->end;
}

int excerpt_write(struct catalog *catalog, struct database *target,
                  void (*show_progress)(double share), struct error *err) {
    struct excerpt *excerpt = &(struct excerpt){catalog, catalog->database, target, show_progress};
    EXECUTE(target, "PRAGMA journal_mode = OFF");
    database_begin_writing(target);
    POINTERS_FOR_EACH(const struct run, run, catalog->runs)
        copy_run(excerpt, run);
    /* These come first, since their chunks and windows keep their ids, and a part's get new ones.
     */
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        if (is_cut(process))
            continue;
        copy_whole(excerpt, process);
        excerpt->processes_done++;
    }
    struct time_range trimmed = {0};
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        if (!is_cut(process))
            continue;
        copy_part(excerpt, process);
        if (catalog->status.trimmed.set)
            time_range_widen(&trimmed, catalog->status.trimmed.start, catalog->status.trimmed.end);
        excerpt->processes_done++;
    }
    catalog->status.trimmed = trimmed;
    COPY(watch, "true");
    EXECUTE(target, "UPDATE watch SET active = 0");
    EXECUTE(target, "DELETE FROM watch WHERE id NOT IN (SELECT watch FROM miss)");
    /* If the excerpt ends before the run did, leave out how the run ended. */
    EXECUTE(target, "UPDATE run SET end_ns = NULL, exit_status = NULL, signal = NULL WHERE id IN"
                    " (SELECT run FROM process WHERE state = '" PROCESS_CLIPPED "')");
    TRY(database_commit(target, err));
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        TRY(windows_rebuild_last(target, process->id, err));
        /* A window that is dated long after its process ended would look like a step of the wall
         * clock, so move its date back. */
        EXECUTE(target,
                "UPDATE window SET stored_unix_ns = min(stored_unix_ns,"
                " ?2 + (SELECT end_ns FROM process WHERE id = ?1)) WHERE process = ?1",
                INTEGER(process->id), INTEGER(provenance_unix_offset(process)));
    }
    /* They would count only the calls of the windows that were rebuilt. */
    EXECUTE(target, "DELETE FROM zone_series");
    return database_check(target, err);
}
