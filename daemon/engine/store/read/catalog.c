#include "store/read/catalog.h"

#include "base/labels.h"
#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/call_stack.h"
#include "store/read/counts.h"
#include "store/read/present.h"
#include "store/read/process_names.h"
#include "store/read/run_choice.h"
#include "store/read/run_dates.h"
#include "store/read/untraced.h"
#include "store/where/matches.h"

#include <errno.h>
#include <inttypes.h>

static void process_free(void *data) {
    struct process *process = data;
    process_names_clear(process);
    call_stacks_free(process->stacks);
    matches_free(process->matches);
    g_hash_table_unref(process->gaps);
    g_string_chunk_free(process->texts);
    bytes_clear(&process->snapshot);
    g_free(process);
}

static void run_free(void *data) {
    struct run *run = data;
    g_free((char *)run->command);
    g_free((char *)run->name);
    g_clear_pointer(&run->suspends, g_array_unref);
    g_free(run);
}

void catalog_free(struct catalog *catalog) {
    if (!catalog)
        return;
    g_ptr_array_unref(catalog->processes);
    g_ptr_array_unref(catalog->runs);
    g_hash_table_unref(catalog->processes_by_id);
    conditions_free(catalog->conditions);
    scan_status_clear(&catalog->status);
    g_string_chunk_free(catalog->texts);
    g_free(catalog);
}

int64_t time_bound_in_run(struct time_bound bound, const struct run *run) {
    if (bound.is_clock)
        return CLAMP(run_time_at(run, bound.ns), 0, TRACE_MAX_TIME);
    int64_t ns = CLAMP(bound.ns, -TRACE_MAX_TIME, TRACE_MAX_TIME);
    return CLAMP(bound.from_end ? run->present - ns : run->start + ns, 0, TRACE_MAX_TIME);
}

static int64_t bound_time(struct time_bound bound, const struct run *run, int64_t otherwise) {
    return bound.set ? time_bound_in_run(bound, run) : otherwise;
}

int64_t catalog_since(const struct catalog *catalog, const struct run *run) {
    return bound_time(catalog->filter.since, run, MAX(catalog->miss_range.start, 0));
}

#define SELECT_PROCESSES                                                                           \
    "SELECT id, pid, inner_pid, name, command, clock, state, cause, start_ns, end_ns, reset_ns,"   \
    " zones, clock_steps, zone_cost_ns, min_duration_ns, summarised_chunk,"                        \
    " max(summarised_chunk, ifnull((SELECT max(id) FROM chunk WHERE process = p.id), 0)),"         \
    " snapshot, labels, run, ring_wait_ns, traces_functions,"                                      \
    " CAST(zones * ifnull(zone_ps / 1e3, zone_cost_ns) AS INTEGER) + ifnull(extra_ns, 0),"         \
    " EXISTS (SELECT 1 FROM gap WHERE process = p.id)"                                             \
    " FROM process p LEFT JOIN progress g ON g.process = p.id LEFT JOIN cost c ON c.process = "    \
    "p.id"
#define SELECT_RUNS                                                                                \
    "SELECT id, command, start_ns, max(ifnull(end_ns, start_ns), forgotten_ns,"                    \
    " ifnull((SELECT max(end_ns) FROM process WHERE run = run.id), 0)), start_unix_ns, recorded,"  \
    " end_ns IS NOT NULL, exit_status, signal, name, ifnull(recording, id), pinned, forgotten_ns," \
    " (SELECT " PROCESS_WAS_IMPORTED " FROM process WHERE run = run.id LIMIT 1),"                  \
    " " RUN_HAS_SUSPENDS("run.id") " FROM run"

static void read_process(struct process *process, const struct rows *row) {
    process->id = rows_integer(row, 0);
    process->pid = rows_integer(row, 1);
    process->inner_pid = rows_integer(row, 2);
    process->name = process_names_text(process, row, 3);
    process->command = process_names_text(process, row, 4);
    process->clock = process_names_text(process, row, 5);
    process->state = process_names_text(process, row, 6);
    process->cause = process_names_text(process, row, 7);
    process->start = rows_integer(row, 8);
    process->end = rows_integer(row, 9);
    process->reset = rows_integer(row, 10);
    process->zones = rows_integer(row, 11);
    process->clock_steps = rows_integer(row, 12);
    process->zone_cost = rows_integer(row, 13);
    process->min_duration = rows_integer(row, 14);
    process->summarised_chunk = rows_integer(row, 15);
    process->last_chunk = rows_integer(row, 16);
    process->labels = process_names_text(process, row, 18);
    process->ring_wait = rows_integer(row, 20);
    process->traces_functions = rows_integer(row, 21);
    process->overhead = rows_integer(row, 22);
    if (rows_integer(row, 23))
        untraced_load(process);
    if (process->catalog->database->has_no_writer && strcmp(process->state, PROCESS_RUNNING) == 0) {
        process->state = PROCESS_INCOMPLETE;
        process->cause = CAUSE_DAEMON_KILLED;
    }
    struct reader snapshot = rows_blob(row, 17);
    process->snapshot.length = 0;
    bytes_add(&process->snapshot, snapshot.at, reader_left(&snapshot));
}

static bool has_process_named(struct catalog *catalog, int64_t run, const char *name) {
    return name &&
           EXECUTE(catalog->database, "SELECT 1 FROM process WHERE run = ? AND name = ? LIMIT 1",
                   INTEGER(run), TEXT(name));
}

static void add_process(struct catalog *catalog, const struct run *run, const struct rows *row,
                        bool exact) {
    const struct filter *filter = &catalog->filter;
    const struct time_range *miss = &catalog->miss_range;
    if ((filter->process && !pattern_is_number(filter->process, rows_integer(row, 1)) &&
         !pattern_matches(filter->process, rows_text(row, 3), exact)) ||
        (miss->set && (rows_integer(row, 8) > miss->end || rows_integer(row, 9) < miss->start)) ||
        !labels_include(rows_text(row, 18), filter->labels) ||
        !run_choice_is_in_time(filter, run, rows_integer(row, 8), rows_integer(row, 9),
                               rows_text(row, 6)))
        return;
    const struct process blank = {
        .catalog = catalog,
        .run = run,
        .since = catalog_since(catalog, run),
        .until = bound_time(filter->until, run, miss->set ? miss->end : TRACE_MAX_TIME),
        .texts = g_string_chunk_new(256),
        .gaps = map_new(g_free),
    };
    struct process *process = g_memdup2(&blank, sizeof(blank));
    read_process(process, row);
    g_ptr_array_add(catalog->processes, process);
    map_set(catalog->processes_by_id, (uint64_t)process->id, process);
}

static void read_run(struct database *database, struct run *run, const struct rows *row) {
    g_clear_pointer(&run->suspends, g_array_unref);
    const char *command = run->command ? run->command : g_strdup(rows_text(row, 1));
    const char *name = run->name;
    if (g_strcmp0(name, rows_text(row, 9)) != 0) {
        g_free((char *)name);
        name = g_strdup(rows_text(row, 9));
    }
    *run = (struct run){.id = rows_integer(row, 0),
                        .command = command,
                        .start = rows_integer(row, 2),
                        .end = rows_integer(row, 3),
                        .unix_start = rows_integer(row, 4),
                        .recorded = rows_integer(row, 5),
                        .finished = rows_integer(row, 6),
                        .exit_status = (int)rows_integer(row, 7),
                        .signal = (int)rows_integer(row, 8),
                        .name = name,
                        .recording = rows_integer(row, 10),
                        .pinned = rows_integer(row, 11),
                        .forgotten = rows_integer(row, 12),
                        .imported = rows_integer(row, 13),
                        .present = run->present};
    if (rows_integer(row, 14))
        run->suspends = run_load_suspends(database, run->id);
}

static void add_runs(struct catalog *catalog, struct rows *runs) {
    while (rows_next(runs)) {
        struct run *run = g_new0(struct run, 1);
        read_run(catalog->database, run, runs);
        g_ptr_array_add(catalog->runs, run);
    }
}

/* Returns @id if there is no such run, and otherwise 0. */
static int64_t load_run(struct catalog *catalog, int64_t id) {
    guint before = catalog->runs->len;
    QUERY(run, catalog->database, SELECT_RUNS " WHERE id = ?", INTEGER(id));
    add_runs(catalog, &run);
    return catalog->runs->len > before ? 0 : id;
}

/* Returns the first number in the list if none of its runs is there, and otherwise 0. */
static int64_t load_listed_runs(struct catalog *catalog) {
    const char *list = catalog->filter.run_list;
    QUERY(runs, catalog->database,
          SELECT_RUNS " WHERE id IN (SELECT value FROM json_each('[' || ? || ']')) ORDER BY id",
          TEXT(list));
    add_runs(catalog, &runs);
    return catalog->runs->len ? 0 : g_ascii_strtoll(list, NULL, 10);
}

/* The clock starts again at each boot, so a run of another boot may seem to overlap. */
static void load_runs_around_miss(struct catalog *catalog) {
    QUERY(miss, catalog->database,
          "SELECT ifnull(keep_start_ns, start_ns - keep_ns / 2),"
          " ifnull(keep_end_ns, start_ns + duration_ns + keep_ns / 2), start_unix_ns - start_ns"
          " FROM miss JOIN watch ON watch.id = watch WHERE miss.id = ?",
          INTEGER(catalog->filter.miss));
    if (!rows_next(&miss))
        return;
    time_range_widen(&catalog->miss_range, rows_integer(&miss, 0), rows_integer(&miss, 1));
    QUERY(runs, catalog->database,
          SELECT_RUNS " WHERE start_unix_ns <= ?2 + ?3 AND ?4 IN (0, id) AND EXISTS"
                      " (SELECT 1 FROM process p JOIN window w ON w.process = p.id"
                      "  WHERE run = run.id AND p.start_ns <= ?2 AND p.end_ns >= ?1"
                      "  AND stored_unix_ns >= ?1 + ?3"
                      "  UNION ALL SELECT 1 FROM process WHERE run = run.id AND start_ns <= ?2"
                      "  AND state = '" PROCESS_RUNNING "') ORDER BY id",
          INTEGER(catalog->miss_range.start), INTEGER(catalog->miss_range.end),
          INTEGER(rows_integer(&miss, 2)), INTEGER(catalog->filter.run));
    add_runs(catalog, &runs);
}

static void note_newest(struct catalog *catalog) {
    catalog->newest_run = EXECUTE(catalog->database, "SELECT max(id) FROM run");
    catalog->newest_process = EXECUTE(catalog->database, "SELECT max(id) FROM process");
    catalog->newest_chunk = database_last_id(catalog->database, "chunk");
}

/* Returns the number of a run that is wanted and is not there, or 0. */
static int64_t load_runs(struct catalog *catalog) {
    const struct filter *filter = &catalog->filter;
    int64_t missing = 0;
    note_newest(catalog);
    if (filter->only_process) {
        load_run(catalog, EXECUTE(catalog->database, "SELECT run FROM process WHERE id = ?",
                                  INTEGER(filter->only_process)));
    } else if (filter->miss) {
        load_runs_around_miss(catalog);
        missing = catalog->runs->len ? 0 : filter->run;
    } else if (filter->run) {
        missing = load_run(catalog, filter->run);
    } else if (filter->run_list) {
        missing = load_listed_runs(catalog);
    } else if (filter->all_runs) {
        QUERY(runs, catalog->database, SELECT_RUNS " ORDER BY id");
        add_runs(catalog, &runs);
    } else if (filter->origin) {
        POINTERS_FOR_EACH(const struct run, run, filter->origin->runs)
            missing = load_run(catalog, run->id) ?: missing;
    } else {
        g_autoptr(GList) chosen = run_choice_make(catalog);
        for (const GList *each = chosen; each; each = each->next)
            load_run(catalog, (int64_t)GPOINTER_TO_SIZE(each->data));
    }
    return missing;
}

static void load_present(struct catalog *catalog) {
    present_find(catalog->database, catalog->runs);
    const struct catalog *origin = catalog->filter.origin;
    if (!origin)
        return;
    g_autoptr(GHashTable) originals = map_new(NULL);
    POINTERS_FOR_EACH(struct run, original, origin->runs)
        map_set(originals, (uint64_t)original->id, original);
    POINTERS_FOR_EACH(struct run, run, catalog->runs) {
        const struct run *original = map_get(originals, (uint64_t)run->id);
        run->present = original ? original->present : run->present;
    }
}

static void load_processes(struct catalog *catalog) {
    POINTERS_FOR_EACH(const struct run, run, catalog->runs) {
        bool exact = has_process_named(catalog, run->id, catalog->filter.process);
        int64_t only = catalog->filter.only_process;
        QUERY(processes, catalog->database,
              only ? SELECT_PROCESSES " WHERE id = ?"
                   : SELECT_PROCESSES " WHERE run = ? ORDER BY id",
              INTEGER(only ?: run->id));
        while (rows_next(&processes))
            add_process(catalog, run, &processes, exact);
    }
}

static bool is_running(const struct process *process) {
    return strcmp(process->state, PROCESS_RUNNING) == 0;
}

/* Applies filter.recent. The time counts back from the last stored time of any running process or,
 * if none is running, of any process. */
static void keep_recent(struct catalog *catalog) {
    int64_t idle = INT64_MAX, idle_running = INT64_MAX;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        int64_t *least = is_running(process) ? &idle_running : &idle;
        *least = MIN(*least, process->run->present - process->end);
    }
    for (guint i = catalog->processes->len; i-- > 0;) {
        struct process *process = catalog->processes->pdata[i];
        int64_t now = process->run->present - (idle_running < INT64_MAX ? idle_running : idle);
        /* `since` is const for the sake of readers, and the catalog has no readers yet. */
        *(int64_t *)&process->since = CLAMP(now - catalog->filter.since.ns, 0, TRACE_MAX_TIME);
        if (is_running(process) || (process->end >= process->since && process->start <= now))
            continue;
        map_remove(catalog->processes_by_id, (uint64_t)process->id);
        g_ptr_array_remove_index(catalog->processes, i);
    }
}

int catalog_new(struct catalog **out, struct database *database, const struct filter *filter,
                struct error *err) {
    CLEANUP(catalog_free) struct catalog *catalog = g_new(struct catalog, 1);
    *catalog = (struct catalog){
        .database = database,
        .filter = *filter,
        .runs = g_ptr_array_new_with_free_func(run_free),
        .processes = g_ptr_array_new_with_free_func(process_free),
        .processes_by_id = map_new(NULL),
        .status = scan_status_new(database),
        .texts = g_string_chunk_new(4096),
        .exact_thread = -1,
        .exact_name = -1,
    };
    if (filter->where)
        TRY(conditions_new(&catalog->conditions, filter->where, err));
    database_begin_reading(database);
    int64_t missing_run = load_runs(catalog);
    load_present(catalog);
    load_processes(catalog);
    if (filter->recent && filter->since.from_end)
        keep_recent(catalog);
    catalog->filter.origin = catalog;
    database_end_reading(database);
    TRY(database_check(database, err));
    if (filter->miss && !catalog->miss_range.set)
        return error_suggest(
            err, error_set(err, -ENOENT, "there is no miss %" PRId64, filter->miss), "misses");
    if (missing_run)
        return error_suggest(err, error_set(err, -ENOENT, "there is no run %" PRId64, missing_run),
                             "runs");
    *out = STEAL(catalog);
    return 0;
}

/* Until `record` finishes a run, it may still store how one of the run's processes died. */
static bool may_change(const struct process *process) {
    return is_running(process) || strcmp(process->state, PROCESS_INCOMPLETE) == 0 ||
           (process->run->recorded && !process->run->finished && process->end == process->run->end);
}

static void refresh_process(struct process *process) {
    process->is_spent |= !may_change(process);
    if (process->is_spent)
        return;
    int64_t end_before = process->end, last_chunk_before = process->last_chunk;
    QUERY(row, process->catalog->database, SELECT_PROCESSES " WHERE id = ? AND run >= 0",
          INTEGER(process->id));
    process->is_spent = !rows_next(&row);
    if (process->is_spent)
        return;
    read_process(process, &row);
    if (process->last_chunk > last_chunk_before)
        process_names_refresh(process, end_before);
}

static struct run *find_run(const struct catalog *catalog, int64_t id) {
    for (guint i = catalog->runs->len; i-- > 0;)
        if (((struct run *)catalog->runs->pdata[i])->id == id)
            return catalog->runs->pdata[i];
    return NULL;
}

/* A run that appears while the store is being followed is from the same boot as the newest run
 * before it. */
static int64_t present_of_newcomer(const struct catalog *catalog, const struct run *run) {
    for (guint i = catalog->runs->len; i-- > 0;) {
        const struct run *known = catalog->runs->pdata[i];
        if (!known->imported)
            return run->imported ? RUN_LONG_PAST : known->present;
    }
    return run->end;
}

static struct run *add_later_run(struct catalog *catalog, const struct rows *row) {
    struct run *run = g_new0(struct run, 1);
    read_run(catalog->database, run, row);
    run->present = present_of_newcomer(catalog, run);
    g_ptr_array_add(catalog->runs, run);
    return run;
}

static void add_newcomers(struct catalog *catalog, int64_t after_chunk) {
    const struct filter *filter = &catalog->filter;
    bool takes_all = (filter->all_runs || filter->live) && !filter->run && !filter->miss;
    if (takes_all || catalog->runs->len == 0) {
        QUERY(runs, catalog->database, SELECT_RUNS " WHERE id > ? ORDER BY id LIMIT ?",
              INTEGER(catalog->newest_run), INTEGER(takes_all ? -1 : 1));
        while (rows_next(&runs))
            add_later_run(catalog, &runs);
    }
    /* A process that rejoins a restarted daemon is not new, but has new chunks. */
    QUERY(processes, catalog->database,
          SELECT_PROCESSES " WHERE id IN (SELECT id FROM process WHERE id > ?"
                           " UNION SELECT process FROM chunk NOT INDEXED WHERE id > ?) ORDER BY id",
          INTEGER(catalog->newest_process), INTEGER(after_chunk));
    while (rows_next(&processes)) {
        if (map_get(catalog->processes_by_id, (uint64_t)rows_integer(&processes, 0)))
            continue;
        int64_t run_id = rows_integer(&processes, 19);
        const struct run *run = find_run(catalog, run_id);
        if (!run && takes_all) {
            QUERY(older, catalog->database, SELECT_RUNS " WHERE id = ?", INTEGER(run_id));
            run = rows_next(&older) ? add_later_run(catalog, &older) : NULL;
        }
        if (run)
            add_process(catalog, run, &processes,
                        has_process_named(catalog, run_id, filter->process));
    }
    note_newest(catalog);
}

int catalog_advance(struct catalog *catalog, int64_t after_chunk, struct error *err) {
    /* A `since` that is counted back must not cut off the start of a process that is first seen
     * late. */
    if (catalog->filter.since.from_end)
        catalog->filter.since.set = false;
    catalog->followed_chunk = after_chunk;
    database_begin_reading(catalog->database);
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        refresh_process(process);
    if (!catalog->filter.only_process)
        add_newcomers(catalog, after_chunk);
    g_autoptr(GHashTable) changing = map_new(NULL);
    bool has_news = false;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        has_news |= process->last_chunk > after_chunk;
        if (!process->is_spent)
            g_hash_table_add(changing, (void *)process->run);
    }
    POINTERS_FOR_EACH(struct run, run, catalog->runs) {
        if (!g_hash_table_contains(changing, run) && (run->finished || !run->recorded))
            continue;
        QUERY(row, catalog->database, SELECT_RUNS " WHERE id = ?", INTEGER(run->id));
        if (rows_next(&row))
            read_run(catalog->database, run, &row);
    }
    database_end_reading(catalog->database);
    TRY(database_check(catalog->database, err));
    return has_news;
}

void catalog_drop_spent(struct catalog *catalog, const struct process *kept) {
    g_autoptr(GHashTable) needed = map_new(NULL);
    for (guint i = catalog->processes->len; i-- > 0;) {
        const struct process *process = catalog->processes->pdata[i];
        if (!process->is_spent || process == kept) {
            g_hash_table_add(needed, (void *)process->run);
            continue;
        }
        map_remove(catalog->processes_by_id, (uint64_t)process->id);
        g_ptr_array_remove_index(catalog->processes, i);
    }
    for (int i = (int)catalog->runs->len - 2; i >= 0; i--)
        if (!g_hash_table_contains(needed, catalog->runs->pdata[i]))
            g_ptr_array_remove_index(catalog->runs, (guint)i);
}

void catalog_count_losses(struct catalog *catalog, int64_t lost[LOSS_KINDS]) {
    memset(lost, 0, LOSS_KINDS * sizeof(*lost));
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        g_autoptr(GArray) losses = counts_losses_by_track(process, false);
        ARRAY_FOR_EACH(const struct loss_count, loss, losses) {
            /* A loss is counted on a thread, which may have been running the fiber asked about. */
            bool picked = loss->track == 0 || process_picks_track(process, loss->track);
            MAP_FOR_EACH(const struct track_info, other, process_tracks(process)) {
                if (picked)
                    break;
                picked = other->kind == TRACK_FIBER && process_picks_track(process, other->id);
            }
            if (picked)
                lost[loss->kind] += loss->count;
        }
    }
}

int catalog_check(struct catalog *catalog, struct error *err) {
    TRY(database_check(catalog->database, err));
    if (scan_is_interrupted(&catalog->status))
        return error_set(err, -EINTR, "interrupted");
    return 0;
}
