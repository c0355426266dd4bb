#include "store/read/shipping.h"

#include "trace/replay.h"
#include "trace/snapshot.h"

struct window_reader {
    struct process *process;
    struct shipped_window *window;
};

static bool onto_one_track(void *data, uint32_t *track) {
    const struct window_reader *reading = data;
    bool is_picked =
        !reading->window->only_picked_threads || process_picks_track(reading->process, *track);
    *track = 0;
    return is_picked;
}

static bool add_site_stats(struct process *process, struct shipped_window *window,
                           struct reader blob) {
    struct window_reader reading = {process, window};
    return summary_load_site_stats(window->summary, blob,
                                   &(struct track_chooser){onto_one_track, &reading});
}

/* Adds up the chunks, and any zones that are @open at the window's end. */
static void recount(struct process *process, struct chunk_ids ids, GHashTable *open,
                    struct shipped_window *window) {
    struct catalog *catalog = process->catalog;
    CLEANUP(summary_free) struct summary *unmerged = summary_new();
    QUERY(chunks, catalog->database,
          "SELECT id, start_ns FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ?",
          INTEGER(process->id), INTEGER(ids.after), INTEGER(ids.last));
    while (rows_next(&chunks)) {
        window->start = MIN(window->start, rows_integer(&chunks, 1));
        CLEANUP(chunk_reader_free)
        struct chunk_reader *reader =
            chunks_open(&catalog->status, rows_integer(&chunks, 0), false);
        window->is_damaged |= !reader || !replay_chunk(reader, unmerged, 0, TRACE_MAX_TIME);
    }
    GHashTableIter iter;
    if (open)
        g_hash_table_iter_init(&iter, open);
    for (void *track, *zone_tracker;
         open && g_hash_table_iter_next(&iter, &track, &zone_tracker);) {
        summary_attach(unmerged, zone_tracker, GPOINTER_TO_UINT(track));
        summary_add_open(unmerged, zone_tracker, window->end, 1);
    }
    CLEANUP(bytes_clear) struct bytes site_stats = {0};
    CLEANUP(bytes_clear) struct bytes tree = {0};
    summary_seal(unmerged);
    summary_save(unmerged, &site_stats, &tree);
    add_site_stats(process, window, reader_of(site_stats.data, site_stats.length));
}

/* While the window was open, each open zone may have been shipped, even on an idle thread. The
 * closed window needs an empty site_stats to replace each of those. */
static void add_empty_site_stats(struct summary *summary, struct reader saved_snapshot) {
    g_autoptr(GHashTable) snapshot = snapshot_new();
    snapshot_load(snapshot, saved_snapshot);
    MAP_FOR_EACH(struct zone_tracker, zone_tracker, snapshot)
        summary_attach(summary, zone_tracker, 0);
}

static void load_summary(struct process *process, int64_t id, struct shipped_window *window) {
    QUERY(row, process->catalog->database,
          "SELECT tallies, snapshot, thinned FROM window WHERE id = ?", INTEGER(id));
    bool torn, found = rows_next_unless_torn(&row, &torn);
    if (!found || !add_site_stats(process, window, rows_blob(&row, 0))) {
        g_hash_table_remove_all(window->summary->site_stats);
        window->is_damaged = window->kept != KEPT_EVENTS || process->min_duration > 0;
        recount(process, (struct chunk_ids){window->after, window->last}, NULL, window);
    }
    if (found)
        add_empty_site_stats(window->summary, rows_blob(&row, 1));
}

/* Leaves do not overlap, so the search starts at the last one that begins by @chunk. */
static void read_window(struct process *process, int64_t chunk, struct shipped_window *window) {
    QUERY(row, process->catalog->database,
          "SELECT id, after_chunk, last_chunk, start_ns, end_ns, level, kept FROM window"
          " WHERE process = ?1 AND leaf AND last_chunk > ?2 AND after_chunk >="
          " ifnull((SELECT after_chunk FROM window WHERE process = ?1 AND leaf"
          "  AND after_chunk <= ?2 ORDER BY after_chunk DESC LIMIT 1), 0)"
          " ORDER BY after_chunk LIMIT 1",
          INTEGER(process->id), INTEGER(chunk));
    bool found = rows_next(&row);
    if (!found || rows_integer(&row, 1) > chunk) {
        window->after = chunk;
        window->last = found ? rows_integer(&row, 1) : process->summarised_chunk;
        window->start = process->start;
        window->end = found ? rows_integer(&row, 3) : process->end;
        window->kept = KEPT_NOTHING;
        return;
    }
    window->after = rows_integer(&row, 1);
    window->last = rows_integer(&row, 2);
    window->start = rows_integer(&row, 3);
    window->end = rows_integer(&row, 4);
    window->level = rows_integer(&row, 5);
    window->kept = (enum kept)rows_integer(&row, 6);
    if (window->kept != KEPT_NOTHING)
        load_summary(process, rows_integer(&row, 0), window);
}

void shipping_read_closed_window(struct process *process, int64_t chunk,
                                 struct shipped_window *window) {
    database_begin_reading(process->catalog->database);
    read_window(process, chunk, window);
    database_end_reading(process->catalog->database);
}

void shipping_add_open_window(struct process *process, bool counts_open_zones,
                              struct shipped_window *window) {
    g_autoptr(GHashTable) open =
        counts_open_zones ? chunks_snapshot_at(process, process->end) : NULL;
    window->last = process->last_chunk;
    window->end = process->end;
    database_begin_reading(process->catalog->database);
    recount(process, (struct chunk_ids){process->summarised_chunk, window->last}, open, window);
    database_end_reading(process->catalog->database);
}
