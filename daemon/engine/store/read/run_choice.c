#include "store/read/run_choice.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/process_names.h"

#define SELECT_CANDIDATES "SELECT run, id, pid, name FROM process"

static bool names_process(struct database *database, const struct filter *filter,
                          const struct rows *process) {
    if (filter->process && !pattern_is_number(filter->process, rows_integer(process, 2)) &&
        !pattern_matches(filter->process, rows_text(process, 3), false))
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

GList *run_choice_make(struct catalog *catalog) {
    struct database *database = catalog->database;
    const struct filter *filter = &catalog->filter;
    int64_t newest = catalog->newest_run, match = newest_named(database, filter);
    bool stands_alone =
        !match || (match == newest &&
                   (!filter->process ||
                    EXECUTE(database, "SELECT recorded FROM run WHERE id = ?", INTEGER(match))));

    g_autoptr(GHashTable) runs = map_new(NULL);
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
    return g_list_sort(g_hash_table_get_keys(runs), compare_numbers);
}
