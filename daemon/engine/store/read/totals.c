#include "store/read/totals.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/chunks.h"
#include "store/where/grouped_totals.h"
#include "trace/replay.h"

struct totals_reader {
    struct scan_status *status;
    struct process *process;
    unsigned options;
    int64_t since, until;
    struct totals totals;
    struct summary *edges;
    /* A window that has lost its events cannot be clipped, so if it crosses an edge of the range it
     * counts in full. */
    struct time_range straddling;
    int64_t last_straddler;
};

static bool choose_track(void *data, uint32_t *track) {
    const struct totals_reader *reading = data;
    bool picked = process_picks_track(reading->process, *track);
    if (!(reading->options & TOTALS_BY_TRACK))
        *track = 0;
    return picked;
}

static bool add_blob(struct totals_reader *reading, struct reader blob) {
    struct track_chooser chooser = {choose_track, reading};
    return reading->options & TOTALS_TREE
               ? summary_load_tree(reading->totals.summary, blob, &chooser)
               : summary_load_site_stats(reading->totals.summary, blob, &chooser);
}

static bool add_window(struct totals_reader *reading, int64_t id) {
    QUERY(window, reading->status->database,
          reading->options & TOTALS_TREE ? "SELECT tree FROM window WHERE id = ?"
                                         : "SELECT tallies FROM window WHERE id = ?",
          INTEGER(id));
    bool torn, found = rows_next_unless_torn(&window, &torn);
    if (found && add_blob(reading, rows_blob(&window, 0)))
        return true;
    if (found || torn)
        log_line("%s: summary %lld is damaged, so its events are counted again",
                 reading->status->database->path, (long long)id);
    return false;
}

static void add_chunks(struct totals_reader *reading, int64_t after, int64_t last) {
    QUERY(chunks, reading->status->database,
          "SELECT id FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ? AND end_ns >= ? AND start_ns <= ?",
          INTEGER(reading->process->id), INTEGER(after), INTEGER(last), INTEGER(reading->since),
          INTEGER(reading->until));
    while (rows_next(&chunks)) {
        int64_t id = rows_integer(&chunks, 0);
        CLEANUP(chunk_reader_free)
        struct chunk_reader *reader = chunks_open(reading->status, id, false);
        if (reader && !replay_chunk(reader, reading->edges, reading->since, reading->until))
            scan_note_damage(reading->status, id, false);
    }
}

/* Of windows that start together, the largest comes first, and each chunk is counted once. If a
 * window is damaged, the smaller windows that it was made from are used instead, and failing those,
 * its chunks. */
static void add_windows(struct totals_reader *reading) {
    const struct process *process = reading->process;
    QUERY(windows, reading->status->database,
          "SELECT id, level, after_chunk, last_chunk, start_ns, end_ns, thinned, leaf, kept"
          " FROM window"
          " WHERE process = ? AND last_chunk <= ? AND end_ns >= ? AND start_ns <= ?"
          " ORDER BY after_chunk, level DESC",
          INTEGER(process->id), INTEGER(process->summarised_chunk), INTEGER(reading->since),
          INTEGER(reading->until));
    for (int64_t counted = 0; rows_next(&windows);) {
        int64_t after = rows_integer(&windows, 2), last = rows_integer(&windows, 3);
        bool inside = rows_integer(&windows, 4) >= reading->since &&
                      rows_integer(&windows, 5) <= reading->until;
        int64_t id = rows_integer(&windows, 0), kept = rows_integer(&windows, 8);
        bool is_leaf = rows_integer(&windows, 7);
        if (after < counted || kept == KEPT_NOTHING)
            continue;
        if ((inside || (is_leaf && kept == KEPT_SUMMARY)) && add_window(reading, id)) {
            counted = last;
            if (!inside)
                time_range_widen(&reading->straddling, rows_integer(&windows, 4),
                                 rows_integer(&windows, 5));
            if (rows_integer(&windows, 5) > reading->until)
                reading->last_straddler = id;
        } else if (is_leaf && kept == KEPT_SUMMARY) {
            scan_note_damage(reading->status, id, true);
        } else if (is_leaf) {
            add_chunks(reading, after, last);
            reading->totals.misses_short_zones |= rows_integer(&windows, 6) != 0;
            counted = last;
        }
    }
    add_chunks(reading, process->summarised_chunk, process->last_chunk);
}

/* Frees @snapshot. */
static void add_open_zones(struct totals_reader *reading, GHashTable *snapshot, int64_t time,
                           int sign) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *track, *value; g_hash_table_iter_next(&iter, &track, &value);) {
        struct zone_tracker *zone_tracker = value;
        summary_attach(reading->edges, zone_tracker, GPOINTER_TO_UINT(track));
        summary_add_open(reading->edges, zone_tracker, MAX(time, zone_tracker->time), sign);
    }
    g_hash_table_unref(snapshot);
}

static void add_whole_range(struct totals_reader *reading, int64_t since, int64_t until) {
    struct process *process = reading->process;
    if (since > until)
        return;
    reading->since = since;
    reading->until = until;
    reading->straddling = (struct time_range){0};
    reading->last_straddler = 0;
    add_windows(reading);
    struct scan_status edges = scan_status_branch(reading->status);
    const struct time_range *trimmed = &edges.trimmed;
    struct time_range counted = reading->straddling;
    time_range_widen(&counted, since, until);
    if (since > 0)
        add_open_zones(reading, chunks_read_snapshot(&edges, process, since - 1), counted.start,
                       -1);
    add_open_zones(reading,
                   reading->last_straddler ? chunks_snapshot_after(&edges, reading->last_straddler)
                                           : chunks_read_snapshot(&edges, process, until),
                   counted.end, 1);
    reading->totals.reaches_past_range |= reading->straddling.set || trimmed->set;
    if (trimmed->set)
        time_range_widen(&reading->totals.summarised, trimmed->start, trimmed->end);
}

/* Splits the range wherever retention has left not even a summary, because zones may have ended in
 * that gap. */
static void add_around_gaps(struct totals_reader *reading, int64_t since, int64_t until) {
    struct totals *totals = &reading->totals;
    QUERY(gone, reading->status->database,
          "SELECT start_ns, end_ns, kept FROM window INDEXED BY window_trimmed"
          " WHERE leaf AND kept < 2 AND process = ? AND end_ns >= ? AND start_ns <= ?"
          " ORDER BY end_ns",
          INTEGER(reading->process->id), INTEGER(since), INTEGER(until));
    while (rows_next(&gone)) {
        int64_t start = rows_integer(&gone, 0), end = rows_integer(&gone, 1);
        bool is_forgotten = rows_integer(&gone, 2) == KEPT_NOTHING;
        time_range_widen(is_forgotten ? &totals->forgotten : &totals->summarised, start, end);
        if (!is_forgotten)
            continue;
        add_whole_range(reading, since, start - 1);
        since = MAX(since, end + 1);
    }
    add_whole_range(reading, since, until);
}

struct totals totals_of_range(struct scan_status *status, const struct scan_range *range,
                              unsigned options) {
    CLEANUP(summary_free) struct summary *edges = summary_new();
    struct totals_reader reading = {
        .status = status,
        .process = range->process,
        .options = options,
        .since = range->since,
        .until = MIN(range->until, range->process->end),
        .totals = {.summary = summary_new()},
        .edges = edges,
    };
    if (reading.since > reading.until)
        return reading.totals;
    database_begin_reading(status->database);
    add_around_gaps(&reading, reading.since, reading.until);
    database_end_reading(status->database);

    CLEANUP(bytes_clear) struct bytes site_stats = {0};
    CLEANUP(bytes_clear) struct bytes tree = {0};
    summary_seal(edges);
    summary_save(edges, &site_stats, &tree);
    const struct bytes *blob = options & TOTALS_TREE ? &tree : &site_stats;
    add_blob(&reading, reader_of(blob->data, blob->length));
    return reading.totals;
}

static bool counts_from_reset(const struct process *process) {
    return process->reset && !process->catalog->filter.since.set &&
           process->reset <= process->until;
}

struct scan_range totals_usual_range(struct process *process) {
    return (struct scan_range){
        process, counts_from_reset(process) ? process->reset : process->since, process->until};
}

struct totals totals_read(struct process *process, unsigned options) {
    struct scan_range range = totals_usual_range(process);
    struct totals totals = totals_of_matches(&process->catalog->status, &range, options);
    totals.counts_from_reset = counts_from_reset(process);
    return totals;
}

struct summary *totals_read_ended_after(struct process *process, int64_t chunk) {
    struct totals_reader reading = {.status = &process->catalog->status,
                                    .process = process,
                                    .until = TRACE_MAX_TIME,
                                    .edges = summary_new()};
    add_chunks(&reading, chunk, process->last_chunk);
    summary_seal(reading.edges);
    return reading.edges;
}
