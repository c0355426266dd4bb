#include "store/read/process_names.h"

#include "base/map.h"

#include "proto/function_name.h"
#include "store/where/matches.h"

#include <fnmatch.h>

enum { CHOICE_UNKNOWN, CHOICE_NO, CHOICE_YES };
/* Sites of stripped code never get a name. Without this limit, they would all be read again at
 * every refresh. */
enum { MAX_NAMELESS_SITES = 4096 };
/* A thread's end may be stored this long after later events of other threads. */
#define TRACK_END_LAG_NS INT64_C(10000000000)

#define SELECT_SITES "SELECT id, line, color, name, function, file, category, unit FROM site"

static const struct site unknown_site = {0, 0, 0, "", "", "", "", ""};

bool pattern_is_number(const char *pattern, int64_t number) {
    gint64 value;
    return g_ascii_string_to_signed(pattern, 10, INT64_MIN, INT64_MAX, &value, NULL) &&
           value == number;
}

bool pattern_matches(const char *pattern, const char *name, bool exact) {
    return strcmp(pattern, name) == 0 || (!exact && fnmatch(pattern, name, 0) == 0);
}

const char *site_short_name(const struct site *site) {
    return site->name + function_name_start(site->name, strlen(site->name), site->function,
                                            strlen(site->function));
}

bool pattern_matches_site(const char *pattern, const struct site *site, bool exact) {
    return pattern_matches(pattern, site->name, exact) ||
           pattern_matches(pattern, site_short_name(site), exact);
}

bool site_matches_search(const char *text, const struct site *site) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *pattern = g_utf8_casefold(valid, -1);
    g_autofree char *name = g_utf8_casefold(site->name, -1);
    return strstr(name, pattern) || pattern_matches(pattern, name, false);
}

bool site_is_nameless(const struct site *site) {
    return !site->line && strstr(site->name, "0x");
}

bool process_names_has_track_ended(const struct process *process, uint32_t track) {
    return EXECUTE(process->catalog->database,
                   "SELECT 1 FROM track WHERE process = ?1 AND id = ?2 AND end_ns IS NOT NULL"
                   " AND NOT EXISTS (SELECT 1 FROM chunk WHERE process = ?1 AND id > ?3)",
                   INTEGER(process->id), INTEGER(track), INTEGER(process->last_chunk));
}

int64_t process_names_count_folded(struct database *database, int64_t process) {
    return EXECUTE(database, "SELECT sum(count) FROM mistake WHERE process = ? AND kind = ?",
                   INTEGER(process), INTEGER(MISTAKE_NAME_FOLDED));
}

bool process_names_any_site(struct database *database, int64_t process,
                            bool (*matches)(const char *pattern, const struct site *site),
                            const char *pattern) {
    QUERY(rows, database, "SELECT name, function, category FROM site WHERE process = ?",
          INTEGER(process));
    while (rows_next(&rows))
        if (matches(pattern, &(struct site){.name = rows_text(&rows, 0),
                                            .function = rows_text(&rows, 1),
                                            .category = rows_text(&rows, 2)}))
            return true;
    return false;
}

const char *process_names_text(struct process *process, const struct rows *row, int column) {
    return g_string_chunk_insert_const(process->texts, rows_text(row, column));
}

void process_names_clear(struct process *process) {
    g_clear_pointer(&process->sites, g_ptr_array_unref);
    g_clear_pointer(&process->single_sites, g_hash_table_unref);
    g_clear_pointer(&process->nameless_sites, g_array_unref);
    g_clear_pointer(&process->tracks, g_hash_table_unref);
    g_clear_pointer(&process->site_choices, g_free);
}

static struct site read_site(struct process *process, const struct rows *row) {
    return (struct site){(uint32_t)rows_integer(row, 0),
                         (uint32_t)rows_integer(row, 1),
                         (uint32_t)rows_integer(row, 2),
                         g_string_chunk_insert(process->texts, rows_text(row, 3)),
                         process_names_text(process, row, 4),
                         process_names_text(process, row, 5),
                         process_names_text(process, row, 6),
                         process_names_text(process, row, 7)};
}

static void load_new_sites(struct process *process) {
    if (!process->sites) {
        process->sites = g_ptr_array_new_with_free_func(g_free);
        process->nameless_sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    }
    guint known = process->site_choices ? process->sites->len + 1 : 0;
    QUERY(rows, process->catalog->database,
          SELECT_SITES " WHERE process = ? AND id > ? ORDER BY id", INTEGER(process->id),
          INTEGER(process->sites->len));
    while (rows_next(&rows) && rows_integer(&rows, 0) == process->sites->len + 1) {
        struct site site = read_site(process, &rows);
        g_ptr_array_add(process->sites, g_memdup2(&site, sizeof(site)));
        if (site_is_nameless(&site))
            g_array_append_val(process->nameless_sites, site.id);
    }
    process->site_choices = g_realloc(process->site_choices, process->sites->len + 1);
    memset(process->site_choices + known, CHOICE_UNKNOWN, process->sites->len + 1 - known);
}

static void reload_nameless_sites(struct process *process) {
    GArray *ids = process->nameless_sites;
    guint kept = 0;
    for (guint i = ids->len - MIN(ids->len, MAX_NAMELESS_SITES); i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        struct site *site = process->sites->pdata[id - 1];
        QUERY(row, process->catalog->database,
              SELECT_SITES " WHERE process = ? AND id = ? AND name != ?", INTEGER(process->id),
              INTEGER(id), TEXT(site->name));
        if (!rows_next(&row)) {
            g_array_index(ids, uint32_t, kept++) = id;
            continue;
        }
        *site = read_site(process, &row);
        process->site_choices[id] = CHOICE_UNKNOWN;
        process->renamings++;
    }
    g_array_set_size(ids, kept);
}

static const struct site *find_single_site(struct process *process, uint32_t id) {
    if (!process->single_sites)
        process->single_sites = map_new(g_free);
    struct site *site = map_get(process->single_sites, id);
    if (site)
        return site;
    QUERY(row, process->catalog->database, SELECT_SITES " WHERE process = ? AND id = ?",
          INTEGER(process->id), INTEGER(id));
    site = map_ensure(process->single_sites, id, sizeof(*site));
    *site = rows_next(&row) ? read_site(process, &row) : unknown_site;
    return site;
}

const struct site *process_site(struct process *process, uint32_t id) {
    if (G_UNLIKELY(!process->sites)) {
        if (process->catalog->filter.only_process)
            return find_single_site(process, id);
        load_new_sites(process);
    }
    return id - 1 < process->sites->len ? process->sites->pdata[id - 1] : &unknown_site;
}

static void load_tracks(struct process *process, int64_t ended_since) {
    QUERY(rows, process->catalog->database,
          "SELECT id, kind, tid, start_ns, end_ns, name FROM track"
          " WHERE process = ? AND (end_ns IS NULL OR end_ns >= ?)",
          INTEGER(process->id), INTEGER(ended_since));
    while (rows_next(&rows)) {
        struct track_info *track =
            map_ensure(process->tracks, (uint64_t)rows_integer(&rows, 0), sizeof(*track));
        *track = (struct track_info){
            (uint32_t)rows_integer(&rows, 0), TRACK_THREAD,
            rows_integer(&rows, 2),           rows_integer(&rows, 3),
            rows_integer(&rows, 4),           process_names_text(process, &rows, 5)};
        while (track->kind < TRACK_PROCESS &&
               strcmp(track_kind_name(track->kind), rows_text(&rows, 1)) != 0)
            track->kind++;
    }
}

GHashTable *process_tracks(struct process *process) {
    if (G_UNLIKELY(!process->tracks)) {
        process->tracks = map_new(g_free);
        load_tracks(process, INT64_MIN);
    }
    return process->tracks;
}

const struct track_info *process_track(struct process *process, uint32_t id) {
    static const struct track_info unknown = {.kind = TRACK_PROCESS, .name = ""};
    const struct track_info *track = map_get(process_tracks(process), id);
    return track ? track : &unknown;
}

static bool any_process_has(struct catalog *catalog, const char *sql, const char *name) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (EXECUTE(catalog->database, sql, INTEGER(process->id), TEXT(name)))
            return true;
    return false;
}

bool process_picks_track(struct process *process, uint32_t id) {
    struct catalog *catalog = process->catalog;
    const char *pattern = catalog->filter.thread;
    if (!pattern)
        return true;
    if (catalog->exact_thread < 0)
        catalog->exact_thread = any_process_has(
            catalog, "SELECT 1 FROM track WHERE process = ? AND name = ? LIMIT 1", pattern);
    const struct track_info *track = process_track(process, id);
    return pattern_is_number(pattern, track->tid) ||
           pattern_matches(pattern, track->name, catalog->exact_thread);
}

static bool any_site_is_named(struct catalog *catalog, const char *name) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        QUERY(rows, catalog->database,
              "SELECT name, function FROM site WHERE process = ?1"
              " AND (name = ?2 OR substr(name, -length(?2) - 2) = '::' || ?2)",
              INTEGER(process->id), TEXT(name));
        while (rows_next(&rows)) {
            struct site site = {.name = rows_text(&rows, 0), .function = rows_text(&rows, 1)};
            if (pattern_matches_site(name, &site, true))
                return true;
        }
    }
    return false;
}

bool catalog_picks_site(struct catalog *catalog, const struct site *site) {
    const char *pattern = catalog->filter.name, *category = catalog->filter.category;
    if (pattern && catalog->exact_name < 0)
        catalog->exact_name = any_site_is_named(catalog, pattern);
    return (!pattern || pattern_matches_site(pattern, site, catalog->exact_name)) &&
           (!category || pattern_matches(category, site->category, false));
}

bool process_picks_site(struct process *process, uint32_t id) {
    const struct filter *filter = &process->catalog->filter;
    if (!filter->name && !filter->category)
        return true;
    const struct site *site = process_site(process, id);
    uint8_t *choice = &process->site_choices[site->id];
    if (*choice == CHOICE_UNKNOWN)
        *choice = catalog_picks_site(process->catalog, site) ? CHOICE_YES : CHOICE_NO;
    return *choice == CHOICE_YES;
}

void catalog_share(struct catalog *catalog) {
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        process_tracks(process);
        process_picks_track(process, 0);
        process_site(process, 0);
        for (uint32_t id = 0; id <= process->sites->len; id++)
            process_picks_site(process, id);
        process_matches(process);
    }
}

/* An exact name wins over a glob, from the moment that the name first appears. */
static void look_for_exact_names(struct process *process, guint known_sites) {
    struct catalog *catalog = process->catalog;
    if (catalog->exact_thread == 0)
        catalog->exact_thread = -1;
    for (guint i = known_sites; catalog->exact_name == 0 && i < process->sites->len; i++)
        if (pattern_matches_site(catalog->filter.name, process_site(process, i + 1), true)) {
            catalog->exact_name = 1;
            POINTERS_FOR_EACH(struct process, other, catalog->processes)
                if (other->sites)
                    memset(other->site_choices, CHOICE_UNKNOWN, other->sites->len + 1);
        }
}

void process_names_refresh(struct process *process, int64_t time) {
    if (process->tracks)
        load_tracks(process, time - TRACK_END_LAG_NS);
    if (!process->sites)
        return;
    guint known_sites = process->sites->len;
    reload_nameless_sites(process);
    load_new_sites(process);
    look_for_exact_names(process, known_sites);
}
