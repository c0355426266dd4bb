#include "store/write/zone_series.h"

#include "base/map.h"
#include "store/write/windows.h"

enum { MAX_OF_PROGRAM = 100, MAX_OF_USER = 500, MAX_OF_STORE = 2000, MAX_NAME_CHARACTERS = 200 };
/* When room is short, a series that has had no call for this long is forgotten. */
enum { IDLE_S = 7 * 24 * 3600 };

#define IS_SERIES "(uid, program, service, zone) = (?1, ?2, ?3, ?4)"
#define SERIES_KEY(series)                                                                         \
    INTEGER((series)->uid), TEXT((series)->program), TEXT((series)->service), TEXT((series)->zone)

/* The last bucket of a summary's histogram that falls in this bucket of a series. */
static uint32_t last_fine_bucket(int bucket) {
    int64_t round = (const int64_t[]){1000, 2000, 5000}[bucket % 3];
    for (int i = 0; i < bucket / 3; i++)
        round *= 10;
    return histogram_bucket(round);
}

int64_t zone_series_bound(int bucket) {
    return histogram_bucket_start(last_fine_bucket(bucket) + 1) - 1;
}

static struct zone_series *series_new(int64_t uid, const char *program, const char *service,
                                      const char *zone) {
    struct zone_series *series = g_new(struct zone_series, 1);
    *series = (struct zone_series){uid, g_strdup(program), g_strdup(service), g_strdup(zone)};
    return series;
}

static void series_free(struct zone_series *series) {
    if (!series)
        return;
    g_free(series->program);
    g_free(series->service);
    g_free(series->zone);
    g_free(series);
}
DEFINE_CLEANUP(struct zone_series *, series_free)

static GPtrArray *series_array_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
}

static void series_merge(struct zone_series *series, const struct zone_series *other) {
    series->sum_ns += other->sum_ns;
    for (int i = 0; i <= ZONE_SERIES_BOUNDS; i++)
        series->counts[i] += other->counts[i];
}

static uint64_t series_calls(const struct zone_series *series) {
    uint64_t calls = 0;
    for (int i = 0; i <= ZONE_SERIES_BOUNDS; i++)
        calls += series->counts[i];
    return calls;
}

static void series_add_stats(struct zone_series *series, const struct site_stats *stats) {
    const struct histogram *histogram = &stats->finished;
    uint32_t at = 0;
    for (int bucket = 0; at < histogram->length; bucket++) {
        uint32_t last = bucket < ZONE_SERIES_BOUNDS ? last_fine_bucket(bucket) : UINT32_MAX;
        for (; at < histogram->length && histogram->first + at <= last; at++)
            series->counts[bucket] += histogram->counts[at];
    }
    series->sum_ns += (uint64_t)stats->sums[STAT_TOTAL] - (uint64_t)stats->unfinished_ns;
}

/* A blob is varints: the low and high halves of the sum, and then the counts. */
static void series_add_blob(struct zone_series *series, struct reader blob) {
    series->sum_ns += reader_unsigned(&blob);
    series->sum_ns += (unsigned __int128)reader_unsigned(&blob) << 64;
    for (int i = 0; i <= ZONE_SERIES_BOUNDS; i++)
        series->counts[i] += reader_unsigned(&blob);
}

static void series_store(struct database *database, const struct zone_series *series) {
    CLEANUP(bytes_clear) struct bytes blob = {0};
    bytes_add_unsigned(&blob, (uint64_t)series->sum_ns);
    bytes_add_unsigned(&blob, (uint64_t)(series->sum_ns >> 64));
    for (int i = 0; i <= ZONE_SERIES_BOUNDS; i++)
        bytes_add_unsigned(&blob, series->counts[i]);
    EXECUTE(database, "REPLACE INTO zone_series VALUES (?, ?, ?, ?, ?, ?)", SERIES_KEY(series),
            INTEGER(g_get_real_time() / G_USEC_PER_SEC), BLOB(blob));
}

static char *service_of(const char *labels) {
    g_auto(GStrv) pairs = g_strsplit(labels, ",", -1);
    for (char **pair = pairs; *pair; pair++)
        if (g_str_has_prefix(*pair, "service="))
            return g_strdup(*pair + strlen("service="));
    return g_strdup("");
}

/* Returns an empty series for the program's folded names, or NULL for a process that is being
 * imported. */
static struct zone_series *program_of(struct database *database, int64_t process) {
    QUERY(row, database, "SELECT uid, name, labels FROM process WHERE id = ? AND run != 0",
          INTEGER(process));
    if (!rows_next(&row))
        return NULL;
    g_autofree char *service = service_of(rows_text(&row, 2));
    return series_new(rows_integer(&row, 0), rows_text(&row, 1), service, SITE_FOLDED_NAME);
}

/* Returns a series for each name that has finished calls in @summary. A function that is known only
 * by its address may get its name later, so its calls go to @program instead. */
static GPtrArray *group_by_name(struct database *database, int64_t process,
                                struct zone_series *program, const struct summary *summary) {
    GPtrArray *groups = series_array_new();
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_site = map_new(NULL); /* many threads share a site */
    MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats) {
        if (histogram_is_empty(&stats->finished))
            continue;
        struct zone_series *group = map_get(by_site, stats->site);
        if (group) {
            series_add_stats(group, stats);
            continue;
        }
        QUERY(site, database,
              "SELECT substr(name, 1, ?) FROM site WHERE process = ? AND id = ?"
              " AND NOT (function = '' AND line = 0 AND name GLOB '*+0x*')",
              INTEGER(MAX_NAME_CHARACTERS), INTEGER(process), INTEGER(stats->site));
        const char *name = rows_next(&site) ? rows_text(&site, 0) : SITE_FOLDED_NAME;
        group = strcmp(name, SITE_FOLDED_NAME) == 0 ? program : g_hash_table_lookup(by_name, name);
        if (!group) {
            group = series_new(program->uid, program->program, program->service, name);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_name, group->zone, group);
        }
        map_set(by_site, stats->site, group);
        series_add_stats(group, stats);
    }
    return groups;
}

/* Returns false, and does nothing, unless the series is stored. */
static bool add_to_stored(struct database *database, struct zone_series *series) {
    QUERY(row, database, "SELECT data FROM zone_series WHERE " IS_SERIES, SERIES_KEY(series));
    if (!rows_next(&row))
        return false;
    series_add_blob(series, rows_blob(&row, 0));
    rows_finish(&row);
    series_store(database, series);
    return true;
}

/* How many more series fit, if a program may have @max_of_program. */
static int64_t room_for(struct database *database, const struct zone_series *program,
                        int max_of_program) {
    return EXECUTE(database,
                   "SELECT min(?4 - count(*) FILTER (WHERE (uid, program, service) = (?1, ?2, ?3)),"
                   " ?5 - count(*) FILTER (WHERE uid = ?1), ?6 - count(*)) FROM zone_series",
                   INTEGER(program->uid), TEXT(program->program), TEXT(program->service),
                   INTEGER(max_of_program), INTEGER(MAX_OF_USER), INTEGER(MAX_OF_STORE));
}

static int compare_sums_descending(gconstpointer left, gconstpointer right) {
    const struct zone_series *a = *(struct zone_series *const *)left,
                             *b = *(struct zone_series *const *)right;
    return (a->sum_ns < b->sum_ns) - (a->sum_ns > b->sum_ns);
}

/* Stores as many as fit, starting with those that took most time, and folds the rest into
 * @program. If not all fit, a name with one call is taken to have an id in it, and gets no room. */
static void admit(struct database *database, struct zone_series *program, GPtrArray *newcomers) {
    int64_t room = room_for(database, program, MAX_OF_PROGRAM);
    if (room < newcomers->len &&
        EXECUTE(database, "DELETE FROM zone_series WHERE used_unix_s < ? RETURNING 1",
                INTEGER(g_get_real_time() / G_USEC_PER_SEC - IDLE_S)))
        room = room_for(database, program, MAX_OF_PROGRAM);
    g_ptr_array_sort(newcomers, compare_sums_descending);
    bool all_fit = room >= newcomers->len;
    POINTERS_FOR_EACH(const struct zone_series, series, newcomers)
        if ((all_fit || series_calls(series) > 1) && room-- > 0)
            series_store(database, series);
        else
            series_merge(program, series);
}

static void store_folded(struct database *database, struct zone_series *program) {
    if (add_to_stored(database, program))
        return;
    if (room_for(database, program, MAX_OF_PROGRAM + 1) > 0)
        return series_store(database, program);
    CLEANUP(series_free)
    struct zone_series *rest = series_new(-1, SITE_FOLDED_NAME, "", SITE_FOLDED_NAME);
    series_merge(rest, program);
    if (!add_to_stored(database, rest))
        series_store(database, rest);
}

void zone_series_add(struct database *database, int64_t process, const struct summary *window) {
    CLEANUP(series_free) struct zone_series *program = program_of(database, process);
    if (!program)
        return;
    g_autoptr(GPtrArray) groups = group_by_name(database, process, program, window);
    g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
    POINTERS_FOR_EACH(struct zone_series, group, groups)
        if (!add_to_stored(database, group))
            g_ptr_array_add(newcomers, group);
    if (newcomers->len > 0)
        admit(database, program, newcomers);
    if (series_calls(program) > 0)
        store_folded(database, program);
}

static int compare_programs(const struct zone_series *a, const struct zone_series *b) {
    return strcmp(a->program, b->program) ?: strcmp(a->service, b->service) ?: (a->uid > b->uid) - (a->uid < b->uid);
}

static int compare_keys(gconstpointer left, gconstpointer right) {
    const struct zone_series *a = left, *b = right;
    return compare_programs(a, b) ?: strcmp(a->zone, b->zone);
}

static gboolean append_series(gpointer series, gpointer value, gpointer array) {
    (void)value;
    g_ptr_array_add(array, series);
    return FALSE;
}

/* Adds each name's calls to its series in @stored, or else in @newcomers. One newcomer more than a
 * program can have is enough to show that they do not fit. */
static void add_open_window(struct database *database, int64_t process, GTree *stored,
                            GTree *newcomers) {
    CLEANUP(series_free) struct zone_series *program = program_of(database, process);
    if (!program)
        return;
    CLEANUP(summary_free) struct summary *summary = summary_new();
    windows_recount_open(database, process, summary);
    g_autoptr(GPtrArray) groups = group_by_name(database, process, program, summary);
    int n_added = 0;
    POINTERS_FOR_EACH(const struct zone_series, group, groups) {
        struct zone_series *series =
            g_tree_lookup(stored, group) ?: g_tree_lookup(newcomers, group);
        if (!series && n_added++ <= MAX_OF_PROGRAM) {
            series = series_new(group->uid, group->program, group->service, group->zone);
            g_tree_insert(newcomers, series, series);
        }
        if (series)
            series_merge(series, group);
    }
}

/* The calls of open windows are shown only in the series where they will be stored, or a counter
 * could fall. So a program's newcomers move to @all only if those of all its processes fit. The
 * others are freed. */
static void show_newcomers(struct database *database, GTree *newcomers, GTree *all) {
    g_autoptr(GPtrArray) sorted = series_array_new();
    g_tree_foreach(newcomers, append_series, sorted);
    struct zone_series **series = (struct zone_series **)sorted->pdata;
    for (guint first = 0, end = 0, n_shown = 0; first < sorted->len; first = end) {
        while (end < sorted->len && compare_programs(series[first], series[end]) == 0)
            end++;
        if (n_shown + end - first > MAX_OF_USER ||
            end - first > room_for(database, series[first], MAX_OF_PROGRAM))
            continue;
        n_shown += end - first;
        for (guint i = first; i < end; i++) {
            g_tree_insert(all, series[i], series[i]);
            series[i] = NULL;
        }
    }
}

/* The tree does not own the series. */
static GTree *read_stored(struct database *database) {
    GTree *all = g_tree_new(compare_keys);
    QUERY(rows, database, "SELECT uid, program, service, zone, data FROM zone_series");
    while (rows_next(&rows)) {
        struct zone_series *series = series_new(rows_integer(&rows, 0), rows_text(&rows, 1),
                                                rows_text(&rows, 2), rows_text(&rows, 3));
        series_add_blob(series, rows_blob(&rows, 4));
        g_tree_insert(all, series, series);
    }
    return all;
}

GPtrArray *zone_series_read(struct database *database) {
    database_begin_reading(database);
    g_autoptr(GTree) all = read_stored(database);
    g_autoptr(GArray) open = windows_list_open(database, 0, -1);
    g_autoptr(GTree) newcomers = g_tree_new(compare_keys);
    ARRAY_FOR_EACH(const int64_t, process, open)
        add_open_window(database, *process, all, newcomers);
    show_newcomers(database, newcomers, all);
    database_end_reading(database);
    GPtrArray *array = series_array_new();
    g_tree_foreach(all, append_series, array);
    return array;
}

/* Adds to @set, or removes from it, each series of @stored for which the process has a name. */
static void update_set(struct database *database, int64_t process, GTree *stored, GHashTable *set,
                       bool adds) {
    CLEANUP(series_free) struct zone_series *program = program_of(database, process);
    if (!program)
        return;
    struct zone_series key = *program;
    QUERY(names, database,
          "SELECT substr(name, 1, ?) FROM site WHERE process = ? UNION ALL SELECT ?",
          INTEGER(MAX_NAME_CHARACTERS), INTEGER(process), TEXT(SITE_FOLDED_NAME));
    while (rows_next(&names)) {
        key.zone = (char *)rows_text(&names, 0);
        struct zone_series *series = g_tree_lookup(stored, &key);
        if (series && adds)
            g_hash_table_add(set, series);
        else if (series)
            g_hash_table_remove(set, series);
    }
}

void zone_series_remove_condemned(struct database *database) {
    g_autoptr(GTree) stored = read_stored(database);
    g_autoptr(GPtrArray) all = series_array_new();
    g_tree_foreach(stored, append_series, all);
    g_autoptr(GHashTable) unused = g_hash_table_new(NULL, NULL);
    QUERY(condemned, database, "SELECT id FROM process WHERE run = -1");
    while (rows_next(&condemned))
        update_set(database, rows_integer(&condemned, 0), stored, unused, true);
    QUERY(kept, database,
          "SELECT id FROM process WHERE run > 0"
          " AND name IN (SELECT name FROM process WHERE run = -1)");
    while (g_hash_table_size(unused) > 0 && rows_next(&kept))
        update_set(database, rows_integer(&kept, 0), stored, unused, false);
    POINTERS_FOR_EACH(const struct zone_series, series, all)
        if (g_hash_table_contains(unused, series))
            EXECUTE(database, "DELETE FROM zone_series WHERE " IS_SERIES, SERIES_KEY(series));
}
