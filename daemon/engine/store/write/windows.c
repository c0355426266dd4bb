#include "store/write/windows.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/outlines/outlines.h"
#include "store/write/zone_series.h"
#include "trace/replay.h"

enum { FAN_OUT = 8, MAX_MERGED_BYTES = 4 << 20, MAX_MERGED_SITE_STATS = 1 << 17 };

static int compare_sites(gconstpointer left, gconstpointer right) {
    const struct site_stats *a = *(struct site_stats *const *)left,
                            *b = *(struct site_stats *const *)right;
    return (a->site > b->site) - (a->site < b->site);
}

/* In the table's order, so that each of its pages is visited once. */
void windows_add_totals(struct database *database, int64_t process, const struct summary *summary) {
    g_autoptr(GPtrArray) site_stats = g_ptr_array_new();
    MAP_FOR_EACH(struct site_stats, stats, summary->site_stats)
        g_ptr_array_add(site_stats, stats);
    g_ptr_array_sort(site_stats, compare_sites);
    POINTERS_FOR_EACH(const struct site_stats, stats, site_stats) {
        const struct histogram *finished = &stats->finished;
        struct value none = {0};
        EXECUTE(database,
                "INSERT INTO total VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                " count = count + ?3, total_ns = total_ns + ?4, outermost_ns = outermost_ns + ?5,"
                " late = late + ?6, self_ns = self_ns + ?7,"
                " min_ns = coalesce(min(min_ns, ?8), min_ns, ?8),"
                " max_ns = coalesce(max(max_ns, ?9), max_ns, ?9)",
                INTEGER(process), INTEGER(stats->site), INTEGER(stats->sums[STAT_COUNT]),
                INTEGER(stats->sums[STAT_TOTAL]), INTEGER(stats->sums[STAT_OUTERMOST_TOTAL]),
                INTEGER(stats->sums[STAT_LATE]), INTEGER(stats->sums[STAT_SELF]),
                histogram_is_empty(finished) ? none : INTEGER(finished->min),
                histogram_is_empty(finished) ? none : INTEGER(finished->max));
    }
}

/* Short zones stay in the chunks until their window is stored, so that a crash cannot lose them. */
static void thin_chunks(struct database *database, int64_t process, int64_t after,
                        int64_t min_duration) {
    for (int64_t id = after;;) {
        CLEANUP(chunk_free) struct chunk *thin = NULL;
        {
            QUERY(chunk, database,
                  "SELECT id, data FROM chunk WHERE process = ? AND id > ? ORDER BY id LIMIT 1",
                  INTEGER(process), INTEGER(id));
            if (!rows_next(&chunk))
                return;
            id = rows_integer(&chunk, 0);
            thin = chunk_thin(rows_blob(&chunk, 1), min_duration);
        }
        if (!thin)
            continue;
        EXECUTE(
            database,
            "UPDATE window SET bytes = bytes + ?4 - (SELECT length(data) FROM chunk WHERE id = ?3)"
            " WHERE process = ?1 AND after_chunk = ?2",
            INTEGER(process), INTEGER(after), INTEGER(id), INTEGER(thin->blob.length));
        EXECUTE(database, "UPDATE chunk SET types = ?, data = ? WHERE id = ?",
                INTEGER(thin->extent.types), BLOB(thin->blob), INTEGER(id));
        /* The extract's annotated zones may be among those that were taken out. */
        EXECUTE(database, "UPDATE extract SET types = types & ~? WHERE process = ? AND id = ?",
                INTEGER(EVENT_BIT(EVENT_ANNOTATED_END)), INTEGER(process), INTEGER(id));
    }
}

static int64_t summarised_chunk(struct database *database, int64_t process) {
    return EXECUTE(database, "SELECT summarised_chunk FROM process WHERE id = ?", INTEGER(process));
}

/* Returns false if the windows below are missing, damaged, or too varied to be worth merging. */
static bool merge_level(struct database *database, int64_t process, int level) {
    CLEANUP(summary_free) struct summary *merged = summary_new();
    int64_t after = summarised_chunk(database, process), count = 0;
    size_t bytes = 0;
    QUERY(parts, database,
          "SELECT after_chunk, tallies, tree, last_chunk FROM window"
          " WHERE process = ? AND level = ? ORDER BY after_chunk DESC LIMIT ?",
          INTEGER(process), INTEGER(level - 1), INTEGER(FAN_OUT));
    for (; rows_next(&parts) && rows_integer(&parts, 3) == after; count++) {
        struct reader site_stats = rows_blob(&parts, 1), tree = rows_blob(&parts, 2);
        after = rows_integer(&parts, 0);
        bytes += reader_left(&site_stats) + reader_left(&tree);
        if (bytes > MAX_MERGED_BYTES || !summary_load_site_stats(merged, site_stats, NULL) ||
            g_hash_table_size(merged->site_stats) > MAX_MERGED_SITE_STATS ||
            !summary_load_tree(merged, tree, NULL))
            return false;
    }
    rows_finish(&parts);
    if (count != FAN_OUT)
        return false;
    CLEANUP(bytes_clear) struct bytes site_stats = {0};
    CLEANUP(bytes_clear) struct bytes tree = {0};
    summary_save(merged, &site_stats, &tree);
    int64_t id = EXECUTE(
        database,
        "INSERT INTO window SELECT NULL, ?1, ?2, ?3, max(last_chunk), min(start_ns), max(end_ns),"
        " max(thinned), 0, max(kept), 0, max(stored_unix_ns), 0, ?4, NULL, ?5 FROM window"
        " WHERE process = ?1 AND after_chunk >= ?3 AND level = ?2 - 1 RETURNING id",
        INTEGER(process), INTEGER(level), INTEGER(after), BLOB(site_stats), BLOB(tree));
    outlines_add(database, id, NULL);
    return true;
}

/* If @whole is false, some chunks were damaged, and the summary is stored empty. Readers then
 * decode the chunks themselves, and so find the damage and report it. */
static void add_window(struct database *database, int64_t process, const struct summary *summary,
                       bool whole) {
    int64_t after = summarised_chunk(database, process);
    int64_t min_duration =
        !whole ? 0
               : EXECUTE(database, "SELECT min_duration_ns FROM process WHERE id = ?",
                         INTEGER(process));
    CLEANUP(bytes_clear) struct bytes site_stats = {0};
    CLEANUP(bytes_clear) struct bytes tree = {0};
    summary_save(summary, &site_stats, &tree);
    if (!whole)
        site_stats.length = tree.length = 0;
    int64_t id =
        EXECUTE(database,
                "INSERT INTO window SELECT NULL, ?1, 0, ?2, max(id), min(start_ns), max(end_ns),"
                " ?3, 1, 2, 0, ?6, (SELECT unsummarised_bytes FROM process WHERE id = ?1), ?4,"
                " (SELECT snapshot FROM progress WHERE process = ?1), ?5"
                " FROM chunk WHERE process = ?1 AND id > ?2 RETURNING id",
                INTEGER(process), INTEGER(after), INTEGER(min_duration > 0), BLOB(site_stats),
                BLOB(tree), INTEGER(g_get_real_time() * 1000));
    int64_t windows = EXECUTE(database,
                              "UPDATE process SET windows = windows + 1, unsummarised_bytes = 0,"
                              " summarised_chunk = (SELECT last_chunk FROM window WHERE id = ?)"
                              " WHERE id = ? RETURNING windows",
                              INTEGER(id), INTEGER(process));
    windows_add_totals(database, process, summary);
    zone_series_add(database, process, summary);
    if (min_duration > 0)
        thin_chunks(database, process, after, min_duration);
    outlines_add(database, id, summary->outline);
    for (int level = 1; windows > 0 && windows % FAN_OUT == 0; level++, windows /= FAN_OUT)
        if (!merge_level(database, process, level))
            break;
}

void windows_add(struct database *database, int64_t process, const struct summary *summary) {
    add_window(database, process, summary, true);
}

static bool recount_chunk(struct database *database, int64_t id, struct summary *summary) {
    QUERY(row, database, "SELECT data FROM chunk WHERE id = ?", INTEGER(id));
    bool torn, found = rows_next_unless_torn(&row, &torn);
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader = found ? chunk_reader_new(rows_blob(&row, 0), false) : NULL;
    if (reader && replay_chunk(reader, summary, 0, TRACE_MAX_TIME))
        return true;
    if (found || torn)
        log_line("%s: chunk %lld is damaged, and is left out", database->path, (long long)id);
    return false;
}

enum recount windows_recount_open(struct database *database, int64_t process,
                                  struct summary *summary) {
    bool any = false, whole = true;
    QUERY(
        chunks, database,
        "SELECT id FROM chunk INDEXED BY chunk_by_process WHERE process = ? AND id > ? ORDER BY id",
        INTEGER(process), INTEGER(summarised_chunk(database, process)));
    for (; rows_next(&chunks); any = true)
        whole &= recount_chunk(database, rows_integer(&chunks, 0), summary);
    summary_seal(summary);
    return !any ? RECOUNT_EMPTY : whole ? RECOUNT_WHOLE : RECOUNT_DAMAGED;
}

/* The chunks are read first, since SQLite lets no transaction write once it has met a torn page. */
int windows_rebuild_last(struct database *database, int64_t process, struct error *err) {
    CLEANUP(summary_free) struct summary *summary = summary_new_outlined();
    enum recount recount = windows_recount_open(database, process, summary);
    database_begin_writing(database);
    if (recount != RECOUNT_EMPTY)
        add_window(database, process, summary, recount == RECOUNT_WHOLE);
    return database_commit(database, err);
}

GArray *windows_list_open(struct database *database, int64_t larger_than, int64_t uid) {
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(int64_t));
    QUERY(rows, database,
          "SELECT id FROM process WHERE state = '" PROCESS_RUNNING "'"
          " AND unsummarised_bytes > iif(uid = ?, 0, ?)",
          INTEGER(uid), INTEGER(larger_than));
    while (rows_next(&rows))
        g_array_append_vals(processes, &(int64_t){rows_integer(&rows, 0)}, 1);
    return processes;
}
