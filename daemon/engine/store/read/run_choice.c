#include "store/read/run_choice.h"

#include "base/labels.h"
#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/process_names.h"
#include "store/read/run_dates.h"

#define SELECT_CANDIDATES "SELECT run, id, pid, name, labels FROM process"

static bool names_process(struct database *database, const struct filter *filter,
                          const struct rows *process) {
    if (filter->process && !pattern_is_number(filter->process, rows_integer(process, 2)) &&
        !pattern_matches(filter->process, rows_text(process, 3), false))
        return false;
    if (!labels_include(rows_text(process, 4), filter->labels))
        return false;
    if (!filter->thread)
        return true;
    QUERY(tracks, database, "SELECT tid, name FROM track WHERE process = ? AND id > 0",
          INTEGER(rows_integer(process, 1)));
    while (rows_next(&tracks))
        if (pattern_is_number(filter->thread, rows_integer(&tracks, 0)) ||
            pattern_matches(filter->thread, rows_text(&tracks, 1), false))
            return true;
    return false;
}

int64_t run_choice_newest_match(struct database *database, const struct filter *filter,
                                int64_t before) {
    QUERY(processes, database, SELECT_CANDIDATES " WHERE run > 0 AND run < ? ORDER BY run DESC",
          INTEGER(before));
    while (rows_next(&processes))
        if (names_process(database, filter, &processes))
            return rows_integer(&processes, 0);
    return 0;
}

static int compare_numbers(gconstpointer left, gconstpointer right) {
    uintptr_t a = (uintptr_t)left, b = (uintptr_t)right;
    return (a > b) - (a < b);
}

static void add_run(GHashTable *runs, int64_t run) {
    if (run)
        g_hash_table_add(runs, GSIZE_TO_POINTER(run));
}

static bool has_run(GHashTable *runs, int64_t run) {
    return g_hash_table_contains(runs, GSIZE_TO_POINTER(run));
}

/* 0 if the filter names no process or thread, or if nothing matches. */
static int64_t newest_named(struct database *database, const struct filter *filter) {
    int64_t match = filter->process || filter->thread
                        ? run_choice_newest_match(database, filter, INT64_MAX)
                        : 0;
    /* If no matching process has the thread, answer about the process anyway. */
    if (!match && filter->process && filter->thread)
        return newest_named(database, &(struct filter){.process = filter->process});
    return match;
}

static void leave_out(struct catalog *catalog, const struct rows *process) {
    struct left_out *left_out = &catalog->left_out;
    if (left_out->n_running < LEFT_OUT_NAMED)
        left_out->running[left_out->n_running] =
            (struct running_process){rows_integer(process, 0), rows_integer(process, 2),
                                     g_string_chunk_insert(catalog->texts, rows_text(process, 3))};
    left_out->n_running++;
}

/* For each running process that the filter picks, adds its run to @runs if @takes_them is set, and
 * otherwise counts the process as left out. */
static void weigh_running(struct catalog *catalog, GHashTable *runs, bool takes_them) {
    struct database *database = catalog->database;
    QUERY(running, database,
          SELECT_CANDIDATES " WHERE state = '" PROCESS_RUNNING "' AND +run > 0 ORDER BY id");
    while (rows_next(&running)) {
        int64_t run = rows_integer(&running, 0);
        bool is_picked =
            catalog->filter.live ||
            (!database->has_no_writer && names_process(database, &catalog->filter, &running));
        if (is_picked && takes_them)
            add_run(runs, run);
        else if (is_picked && !has_run(runs, run))
            leave_out(catalog, &running);
    }
}

bool run_choice_is_in_time(const struct filter *filter, const struct run *run, int64_t start,
                           int64_t end, const char *state) {
    int64_t first = run_date_of(run, start), last = run_date_of(run, end), at = filter->running_at;
    /* A follower goes on with a running process, whose stored end is only where it has got to. */
    if (filter->live && strcmp(state, PROCESS_RUNNING) == 0)
        last = INT64_MAX;
    return (!filter->since.is_clock || last >= filter->since.ns) &&
           (!filter->until.is_clock || first <= filter->until.ns) &&
           (!at || (first <= at && last >= at));
}

/* An imported run has the date of its import, so a clock time picks it only if it picks no other.
 */
static void add_every_match(struct catalog *catalog, GHashTable *runs) {
    const struct filter *filter = &catalog->filter;
    g_autoptr(GHashTable) imports = map_new(NULL);
    QUERY(rows, catalog->database,
          "SELECT run, p.id, p.pid, p.name, labels, p.start_ns, p.end_ns, state, r.start_ns,"
          " start_unix_ns, " PROCESS_WAS_IMPORTED
          ", " RUN_HAS_SUSPENDS("r.id") " FROM process p JOIN run r ON r.id = run");
    while (rows_next(&rows)) {
        g_autoptr(GArray) suspends =
            rows_integer(&rows, 11) ? run_load_suspends(catalog->database, rows_integer(&rows, 0))
                                    : NULL;
        struct run run = {.start = rows_integer(&rows, 8),
                          .unix_start = rows_integer(&rows, 9),
                          .suspends = suspends};
        bool is_import = rows_integer(&rows, 10) && filter_has_clock_time(filter);
        if (run_choice_is_in_time(filter, &run, rows_integer(&rows, 5), rows_integer(&rows, 6),
                                  rows_text(&rows, 7)) &&
            names_process(catalog->database, filter, &rows))
            add_run(is_import ? imports : runs, rows_integer(&rows, 0));
    }
    g_autoptr(GList) imported = g_hash_table_size(runs) ? NULL : g_hash_table_get_keys(imports);
    for (const GList *each = imported; each; each = each->next)
        g_hash_table_add(runs, each->data);
}

static void add_newest_match(struct catalog *catalog, GHashTable *runs) {
    struct database *database = catalog->database;
    const struct filter *filter = &catalog->filter;
    int64_t newest = catalog->newest_run, match = newest_named(database, filter);
    bool stands_alone =
        !match || (match == newest &&
                   (!filter->process ||
                    EXECUTE(database, "SELECT recorded FROM run WHERE id = ?", INTEGER(match))));

    add_run(runs, match);
    if (!match || filter->live)
        add_run(runs, newest);
    weigh_running(catalog, runs, filter->live || !stands_alone);
    if (!filter->live && !stands_alone) {
        int64_t earlier = match;
        while (has_run(runs, earlier))
            earlier = run_choice_newest_match(database, filter, earlier);
        catalog->left_out.earlier_match = earlier;
        catalog->left_out.newest_run = has_run(runs, newest) ? 0 : newest;
    }
}

GList *run_choice_make(struct catalog *catalog) {
    const struct filter *filter = &catalog->filter;
    g_autoptr(GHashTable) runs = map_new(NULL);
    /* A follower that starts from now, or shows the last seconds, needs no run that has ended. */
    bool looks_back = !filter->live || (filter->since.set && !filter->recent);
    bool takes_every_match = filter_has_clock_time(filter) || (filter->labels && looks_back);
    if (takes_every_match)
        add_every_match(catalog, runs);
    if (!takes_every_match || filter->live)
        add_newest_match(catalog, runs);
    return g_list_sort(g_hash_table_get_keys(runs), compare_numbers);
}
