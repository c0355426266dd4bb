#include "store/selection.h"

#include "base/map.h"
#include "store/schema.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

enum { CHOICE_UNKNOWN, CHOICE_NO, CHOICE_YES };

static void process_free(void *data) {
    struct process *process = data;
    if (process->sites)
        g_array_unref(process->sites);
    if (process->tracks)
        g_hash_table_unref(process->tracks);
    bytes_clear(&process->snapshot);
    g_free(process->site_choices);
    g_free(process);
}

void selection_free(struct selection *selection) {
    if (!selection)
        return;
    g_ptr_array_unref(selection->processes);
    g_ptr_array_unref(selection->runs);
    g_hash_table_unref(selection->processes_by_id);
    g_hash_table_unref(selection->damage);
    g_string_chunk_free(selection->texts);
    g_free(selection);
}

static const char *keep_text(struct selection *selection, const struct rows *rows, int column) {
    return g_string_chunk_insert_const(selection->texts, rows_text(rows, column));
}

static bool is_number(const char *pattern, int64_t number) {
    gint64 value;
    return g_ascii_string_to_signed(pattern, 10, INT64_MIN, INT64_MAX, &value, NULL) &&
           value == number;
}

static bool name_matches(const char *pattern, const char *name, bool exact) {
    return strcmp(pattern, name) == 0 || (!exact && fnmatch(pattern, name, 0) == 0);
}

static int64_t bound_time(struct time_bound bound, const struct run *run, int64_t otherwise) {
    if (!bound.set)
        return otherwise;
    int64_t ns = CLAMP(bound.ns, -TRACE_MAX_TIME, TRACE_MAX_TIME);
    return CLAMP(bound.from_end ? run->end - ns : run->start + ns, 0, TRACE_MAX_TIME);
}

static void add_process(struct selection *selection, const struct run *run,
                        const struct rows *row) {
    struct process *process = g_new(struct process, 1);
    *process = (struct process){
        .selection = selection,
        .run = run,
        .id = rows_integer(row, 0),
        .pid = rows_integer(row, 1),
        .inner_pid = rows_integer(row, 2),
        .name = keep_text(selection, row, 3),
        .command = keep_text(selection, row, 4),
        .clock = keep_text(selection, row, 5),
        .state = keep_text(selection, row, 6),
        .cause = keep_text(selection, row, 7),
        .start = rows_integer(row, 8),
        .end = rows_integer(row, 9),
        .reset = rows_integer(row, 10),
        .zones = rows_integer(row, 11),
        .clock_steps = rows_integer(row, 12),
        .zone_cost = rows_integer(row, 13),
        .min_duration = rows_integer(row, 14),
        .summarised_chunk = rows_integer(row, 15),
        .last_chunk = rows_integer(row, 16),
        .since = bound_time(selection->filter.since, run, 0),
        .until = bound_time(selection->filter.until, run, TRACE_MAX_TIME),
    };
    if (selection->database->has_no_writer && strcmp(process->state, PROCESS_RUNNING) == 0) {
        process->state = PROCESS_INCOMPLETE;
        process->cause = CAUSE_DAEMON_KILLED;
    }
    struct reader snapshot = rows_blob(row, 17);
    bytes_add(&process->snapshot, snapshot.at, reader_left(&snapshot));
    g_ptr_array_add(selection->processes, process);
    map_set(selection->processes_by_id, (uint64_t)process->id, process);
}

static void load_processes(struct selection *selection, const struct run *run) {
    const char *pattern = selection->filter.process;
    bool exact = pattern && EXECUTE(selection->database,
                                    "SELECT 1 FROM process WHERE run = ? AND name = ? LIMIT 1",
                                    INTEGER(run->id), TEXT(pattern));
    QUERY(
        rows, selection->database,
        "SELECT id, pid, inner_pid, name, command, clock, state, cause, start_ns, end_ns, reset_ns,"
        " zones, clock_steps, zone_cost_ns, min_duration_ns, summarised_chunk,"
        " (SELECT max(id) FROM chunk WHERE process = p.id), snapshot"
        " FROM process p LEFT JOIN progress g ON g.process = p.id WHERE run = ? ORDER BY id",
        INTEGER(run->id));
    while (rows_next(&rows))
        if (!pattern || is_number(pattern, rows_integer(&rows, 1)) ||
            name_matches(pattern, rows_text(&rows, 3), exact))
            add_process(selection, run, &rows);
}

static void load_runs(struct selection *selection) {
    const struct filter *filter = &selection->filter;
    QUERY(rows, selection->database,
          "SELECT id, command, start_ns, max(ifnull(end_ns, start_ns),"
          " ifnull((SELECT max(end_ns) FROM process WHERE run = run.id), 0)), start_unix_ns, "
          "recorded,"
          " end_ns IS NOT NULL, exit_status, signal, name FROM run"
          " WHERE ?1 OR id = iif(?2, ?2, (SELECT max(id) FROM run)) ORDER BY id",
          INTEGER(filter->all_runs && !filter->run), INTEGER(filter->run));
    while (rows_next(&rows)) {
        struct run *run = g_new(struct run, 1);
        *run = (struct run){rows_integer(&rows, 0),      keep_text(selection, &rows, 1),
                            rows_integer(&rows, 2),      rows_integer(&rows, 3),
                            rows_integer(&rows, 4),      rows_integer(&rows, 5),
                            rows_integer(&rows, 6),      (int)rows_integer(&rows, 7),
                            (int)rows_integer(&rows, 8), keep_text(selection, &rows, 9)};
        g_ptr_array_add(selection->runs, run);
        load_processes(selection, run);
    }
}

int selection_new(struct selection **out, struct database *database, const struct filter *filter,
                  struct error *err) {
    CLEANUP(selection_free) struct selection *selection = g_new(struct selection, 1);
    *selection = (struct selection){
        .database = database,
        .filter = *filter,
        .runs = g_ptr_array_new_with_free_func(g_free),
        .processes = g_ptr_array_new_with_free_func(process_free),
        .processes_by_id = map_new(NULL),
        .damage = map_new(NULL),
        .texts = g_string_chunk_new(4096),
        .exact_thread = -1,
        .exact_name = -1,
    };
    database_begin_reading(database);
    load_runs(selection);
    database_end_reading(database);
    TRY(database_check(database, err));
    if (filter->run && selection->runs->len == 0)
        return error_set(err, -ENOENT, "there is no run %" PRId64 "; `profctl runs` lists them",
                         filter->run);
    *out = STEAL(selection);
    return 0;
}

static void load_sites(struct process *process) {
    struct selection *selection = process->selection;
    process->sites = g_array_new(FALSE, FALSE, sizeof(struct site));
    QUERY(rows, selection->database,
          "SELECT id, line, color, name, function, file, category, unit FROM site"
          " WHERE process = ? ORDER BY id",
          INTEGER(process->id));
    while (rows_next(&rows) && rows_integer(&rows, 0) == process->sites->len + 1) {
        struct site site = {(uint32_t)rows_integer(&rows, 0),
                            (uint32_t)rows_integer(&rows, 1),
                            (uint32_t)rows_integer(&rows, 2),
                            g_string_chunk_insert(selection->texts, rows_text(&rows, 3)),
                            keep_text(selection, &rows, 4),
                            keep_text(selection, &rows, 5),
                            keep_text(selection, &rows, 6),
                            keep_text(selection, &rows, 7)};
        g_array_append_val(process->sites, site);
    }
    process->site_choices = g_new0(uint8_t, process->sites->len + 1);
}

const struct site *process_site(struct process *process, uint32_t id) {
    static const struct site unknown = {0, 0, 0, "", "", "", "", ""};
    if (G_UNLIKELY(!process->sites))
        load_sites(process);
    return id - 1 < process->sites->len ? &g_array_index(process->sites, struct site, id - 1)
                                        : &unknown;
}

GHashTable *process_tracks(struct process *process) {
    if (G_LIKELY(process->tracks))
        return process->tracks;
    process->tracks = map_new(g_free);
    QUERY(rows, process->selection->database,
          "SELECT id, kind, tid, start_ns, end_ns, name FROM track WHERE process = ?",
          INTEGER(process->id));
    while (rows_next(&rows)) {
        struct track_info *track =
            map_ensure(process->tracks, (uint64_t)rows_integer(&rows, 0), sizeof(*track));
        *track = (struct track_info){
            (uint32_t)rows_integer(&rows, 0), TRACK_THREAD,
            rows_integer(&rows, 2),           rows_integer(&rows, 3),
            rows_integer(&rows, 4),           keep_text(process->selection, &rows, 5)};
        while (track->kind < TRACK_PROCESS &&
               strcmp(track_kind_name(track->kind), rows_text(&rows, 1)) != 0)
            track->kind++;
    }
    return process->tracks;
}

const struct track_info *process_track(struct process *process, uint32_t id) {
    static const struct track_info unknown = {.kind = TRACK_PROCESS, .name = ""};
    const struct track_info *track = map_get(process_tracks(process), id);
    return track ? track : &unknown;
}

static bool any_process_has(struct selection *selection, const char *sql, const char *name) {
    POINTERS_FOR_EACH(const struct process, process, selection->processes)
        if (EXECUTE(selection->database, sql, INTEGER(process->id), TEXT(name)))
            return true;
    return false;
}

bool process_picks_track(struct process *process, uint32_t id) {
    struct selection *selection = process->selection;
    const char *pattern = selection->filter.thread;
    if (!pattern)
        return true;
    if (selection->exact_thread < 0)
        selection->exact_thread = any_process_has(
            selection, "SELECT 1 FROM track WHERE process = ? AND name = ? LIMIT 1", pattern);
    const struct track_info *track = process_track(process, id);
    return is_number(pattern, track->tid) ||
           name_matches(pattern, track->name, selection->exact_thread);
}

bool selection_picks_name(struct selection *selection, const char *name) {
    const char *pattern = selection->filter.name;
    if (pattern && selection->exact_name < 0)
        selection->exact_name = any_process_has(
            selection, "SELECT 1 FROM site WHERE process = ? AND name = ? LIMIT 1", pattern);
    return !pattern || name_matches(pattern, name, selection->exact_name);
}

bool process_picks_site(struct process *process, uint32_t id) {
    const struct filter *filter = &process->selection->filter;
    if (!filter->name && !filter->category)
        return true;
    const struct site *site = process_site(process, id);
    uint8_t *choice = &process->site_choices[site->id];
    if (*choice == CHOICE_UNKNOWN)
        *choice =
            selection_picks_name(process->selection, site->name) &&
                    (!filter->category || name_matches(filter->category, site->category, false))
                ? CHOICE_YES
                : CHOICE_NO;
    return *choice == CHOICE_YES;
}

void selection_count_losses(struct selection *selection, int64_t lost[LOSS_KINDS]) {
    memset(lost, 0, LOSS_KINDS * sizeof(*lost));
    POINTERS_FOR_EACH(struct process, process, selection->processes) {
        QUERY(rows, selection->database,
              "SELECT track, kind, sum(count) FROM loss"
              " WHERE process = ? AND end_ns >= ? AND start_ns <= ? GROUP BY track, kind",
              INTEGER(process->id), INTEGER(process->since), INTEGER(process->until));
        while (rows_next(&rows)) {
            uint32_t track = (uint32_t)rows_integer(&rows, 0);
            /* A loss is counted on a thread, which may have been running the fiber asked about. */
            bool picked = track == 0 || process_picks_track(process, track);
            MAP_FOR_EACH(const struct track_info, other, process_tracks(process)) {
                if (picked)
                    break;
                picked = other->kind == TRACK_FIBER && process_picks_track(process, other->id);
            }
            for (unsigned kind = 0; picked && kind < LOSS_KINDS; kind++)
                if (strcmp(loss_kind_name(kind), rows_text(&rows, 1)) == 0)
                    lost[kind] += rows_integer(&rows, 2);
        }
    }
}

void selection_note_damage(struct selection *selection, int64_t id, bool is_window) {
    g_hash_table_add(selection->damage, GSIZE_TO_POINTER((uint64_t)id << 1 | is_window));
}

int selection_check(struct selection *selection, struct error *err) {
    TRY(database_check(selection->database, err));
    if (selection->interrupted && selection->interrupted(selection->interrupted_data))
        return error_set(err, -EINTR, "interrupted");
    return 0;
}
