#include "store/read/follow.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/process_names.h"

static bool is_running(const struct process *process) {
    return strcmp(process->state, PROCESS_RUNNING) == 0;
}

struct follow follow_start(struct catalog *catalog, bool from_now) {
    catalog->followed_chunk = from_now ? catalog->newest_chunk : 0;
    return (struct follow){catalog, catalog->followed_chunk,
                           database_last_id(catalog->database, "process")};
}

GArray *follow_ranges(const struct follow *follow) {
    GArray *ranges = scan_ranges_of(follow->catalog);
    ARRAY_FOR_EACH(struct scan_range, range, ranges)
        range->after_chunk = follow->after_chunk;
    return ranges;
}

struct cursor *follow_cursor(const struct follow *follow, uint64_t types, unsigned flags) {
    g_autoptr(GArray) ranges = follow_ranges(follow);
    return cursor_of_scan(follow->catalog, &(struct scan){SCAN_RANGES(ranges), types, flags});
}

/* Processes are numbered without gaps, so those that came and went unseen can be counted. The
 * row of a removed one lingers for a while, with a run of -1. */
static bool some_went_unseen(struct follow *follow) {
    struct catalog *catalog = follow->catalog;
    int64_t before = follow->processes_begun;
    follow->processes_begun = database_last_id(catalog->database, "process");
    bool any = follow->processes_begun - before >
               EXECUTE(catalog->database, "SELECT count(*) FROM process WHERE id > ? AND run >= 0",
                       INTEGER(before));
    const struct run *run = catalog->filter.run ? catalog->runs->pdata[0] : NULL;
    return any && (!run || run->forgotten);
}

int follow_step(struct follow *follow, struct error *err) {
    struct catalog *catalog = follow->catalog;
    database_begin_reading(catalog->database);
    follow->after_chunk = catalog->newest_chunk;
    int result = catalog_advance(catalog, follow->after_chunk, err);
    follow->missed_processes = some_went_unseen(follow);
    database_end_reading(catalog->database);
    TRY(result);
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        follow->missed_processes |= process->is_spent && is_running(process);
    if (!follow->keeps_processes)
        catalog_drop_spent(catalog, NULL);
    TRY(database_check(catalog->database, err));
    return result;
}

bool follow_has_new_addresses(struct follow *follow) {
    bool any = false;
    POINTERS_FOR_EACH(struct process, process, follow->catalog->processes) {
        if (process->last_chunk <= follow->after_chunk)
            continue;
        process_site(process, 0); /* reads the sites, if nothing has yet */
        const GArray *nameless = process->nameless_sites;
        uint32_t last = nameless->len ? g_array_index(nameless, uint32_t, nameless->len - 1) : 0;
        any |= last > process->last_awaited_site;
        process->last_awaited_site = MAX(process->last_awaited_site, last);
    }
    return any;
}

void follow_reload_names(struct follow *follow) {
    POINTERS_FOR_EACH(struct process, process, follow->catalog->processes)
        if (process->last_chunk > follow->after_chunk)
            process_names_refresh(process, process->end);
}

bool follow_has_ended(const struct follow *follow) {
    const struct catalog *catalog = follow->catalog;
    const struct filter *filter = &catalog->filter;
    if ((!filter->run && (filter->all_runs || filter->live)) || catalog->runs->len == 0)
        return false;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (is_running(process))
            return false;
    /* Check all of the run's processes, because one that is not picked may yet start one that
     * is. */
    POINTERS_FOR_EACH(const struct run, run, catalog->runs)
        if ((run->recorded && !run->finished) ||
            EXECUTE(catalog->database,
                    "SELECT 1 FROM process WHERE run = ? AND (state = '" PROCESS_RUNNING
                    "' OR id > ?)",
                    INTEGER(run->id), INTEGER(catalog->newest_process)))
            return false;
    return true;
}
