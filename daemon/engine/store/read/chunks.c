#include "store/read/chunks.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "trace/replay.h"
#include "trace/snapshot.h"

/* @row has the last id, the start and the end of some chunks that follow @after. */
static void add_if_overlapping(struct chunk_ids *ids, const struct scan_range *range, int64_t after,
                               const struct rows *row) {
    if (!rows_is_null(row, 0) && rows_integer(row, 1) <= range->until &&
        rows_integer(row, 2) >= range->since)
        *ids = (struct chunk_ids){ids->last ? ids->after : after,
                                  MIN(rows_integer(row, 0), range->process->last_chunk)};
}

/* Chunks are not in time order, since a thread's or a sampler's events may be stored late. So this
 * has to cover all of them. It steps by the largest windows that do not cross an edge of the
 * range. */
struct chunk_ids chunks_seek(struct database *database, const struct scan_range *range) {
    const struct process *process = range->process;
    if (range->since <= 0 && range->until >= process->end)
        return (struct chunk_ids){range->after_chunk, process->last_chunk};
    struct chunk_ids ids = {0};
    int64_t after = range->after_chunk;
    while (after < process->summarised_chunk) {
        QUERY(window, database,
              "SELECT last_chunk, start_ns, end_ns FROM window"
              " WHERE process = ?1 AND after_chunk = ?2 AND last_chunk > ?2"
              " AND (leaf OR end_ns < ?3 OR start_ns > ?4 OR (start_ns >= ?3 AND end_ns <= ?4))"
              " ORDER BY level DESC LIMIT 1",
              INTEGER(process->id), INTEGER(after), INTEGER(range->since), INTEGER(range->until));
        if (!rows_next(&window))
            break;
        add_if_overlapping(&ids, range, after, &window);
        after = rows_integer(&window, 0);
    }
    QUERY(rest, database,
          "SELECT max(id), min(start_ns), max(end_ns) FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ?",
          INTEGER(process->id), INTEGER(after), INTEGER(process->last_chunk));
    if (rows_next(&rest))
        add_if_overlapping(&ids, range, after, &rest);
    return ids;
}

struct chunk_count chunks_count(const struct scan_range *range) {
    struct database *database = range->process->catalog->database;
    struct chunk_ids ids = chunks_seek(database, range);
    struct chunk_count count = {0};
    QUERY(chunks, database,
          "SELECT types FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ? AND end_ns >= ? AND start_ns <= ?",
          INTEGER(range->process->id), INTEGER(ids.after), INTEGER(ids.last), INTEGER(range->since),
          INTEGER(range->until));
    for (; rows_next(&chunks); count.chunks++)
        count.types |= (uint64_t)rows_integer(&chunks, 0);
    return count;
}

GArray *chunks_list_zone_ends(struct database *database, int64_t process, struct chunk_ids ids,
                              int64_t since, int64_t until) {
    GArray *chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk_times));
    QUERY(rows, database,
          "SELECT id, start_ns, end_ns FROM chunk INDEXED BY chunk_by_process WHERE process = ?"
          " AND id > ? AND id <= ? AND end_ns >= ? AND reach_ns <= ? AND types & ? ORDER BY id",
          INTEGER(process), INTEGER(ids.after), INTEGER(ids.last), INTEGER(since), INTEGER(until),
          INTEGER(EVENT_BITS_ZONE_ENDS | EVENT_BIT(EVENT_MOVED)));
    while (rows_next(&rows)) {
        struct chunk_times chunk = {rows_integer(&rows, 0), rows_integer(&rows, 1),
                                    rows_integer(&rows, 2)};
        g_array_append_val(chunks, chunk);
    }
    return chunks;
}

void chunks_visit_newest_first(struct process *process, chunk_visitor *visit, void *data) {
    QUERY(rows, process->catalog->database,
          "SELECT id, start_ns, end_ns FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id <= ? ORDER BY id DESC",
          INTEGER(process->id), INTEGER(process->last_chunk));
    while (rows_next(&rows)) {
        struct chunk_times chunk = {rows_integer(&rows, 0), rows_integer(&rows, 1),
                                    rows_integer(&rows, 2)};
        if (!visit(process, &chunk, data))
            return;
    }
}

int64_t chunks_recent_start(const struct process *process, int64_t until, uint64_t types,
                            int64_t bytes) {
    enum { MIN_CHUNK_COST = 1024 };
    QUERY(chunks, process->catalog->database,
          "SELECT end_ns, length(data) FROM chunk INDEXED BY chunk_by_time"
          " WHERE start_ns BETWEEN (SELECT min(start_ns) FROM chunk WHERE process = ?1) AND ?2"
          " AND process = ?1 AND types & ?3 ORDER BY start_ns DESC",
          INTEGER(process->id), INTEGER(until), INTEGER(types));
    for (int64_t cost = 0; rows_next(&chunks);
         cost += MAX(rows_integer(&chunks, 1), MIN_CHUNK_COST))
        if (cost > bytes)
            return rows_integer(&chunks, 0) + 1;
    return 0;
}

int64_t chunks_reach(const struct catalog *catalog, uint64_t types, int64_t time, int64_t bytes) {
    struct time_range all = {0};
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        time_range_widen(&all, process->start, process->end);
#define SELECT_NEAR(condition)                                                                     \
    "SELECT process, start_ns, end_ns, " CHUNK_BYTES_READ(                                         \
        "?1") " FROM chunk c INDEXED BY chunk_by_time"                                             \
              " WHERE types & ?1 AND " condition
    QUERY(chunks, catalog->database,
          bytes < 0 ? SELECT_NEAR("start_ns BETWEEN ?3 AND ?2 ORDER BY start_ns DESC")
                    : SELECT_NEAR("start_ns BETWEEN ?2 AND ?3 ORDER BY start_ns"),
          INTEGER(types), INTEGER(time), INTEGER(bytes < 0 ? all.start : all.end));
    for (int64_t left = ABS(bytes); rows_next(&chunks);)
        if (map_get(catalog->processes_by_id, (uint64_t)rows_integer(&chunks, 0)) &&
            (left -= rows_integer(&chunks, 3)) < 0)
            return rows_integer(&chunks, bytes < 0 ? 1 : 2);
    return bytes < 0 ? 0 : TRACE_MAX_TIME;
}

struct chunk_reader *chunks_open(struct scan_status *status, int64_t id, bool directory_only) {
    QUERY(row, status->database, "SELECT data FROM chunk WHERE id = ?", INTEGER(id));
    bool torn, found = rows_next_unless_torn(&row, &torn);
    struct chunk_reader *reader =
        found ? chunk_reader_new(rows_blob(&row, 0), directory_only) : NULL;
    if (!reader && (found || torn))
        scan_note_damage(status, id, false);
    return reader;
}

struct chunk_reader *chunks_open_extract(struct scan_status *status, const struct process *process,
                                         int64_t id, uint64_t types) {
    QUERY(row, status->database,
          "SELECT data FROM extract WHERE process = ? AND id = ? AND types & ?3 = ?3",
          INTEGER(process->id), INTEGER(id), INTEGER(types));
    bool torn;
    return rows_next_unless_torn(&row, &torn) ? chunk_reader_new(rows_blob(&row, 0), false) : NULL;
}

bool chunks_may_end_annotated(struct scan_status *status, int64_t id, uint64_t types,
                              int64_t reach) {
    if (types & (EVENT_BIT(EVENT_ZONE_TEXT) | EVENT_BIT(EVENT_ZONE_VALUE) |
                 EVENT_BIT(EVENT_ZONE_ATTRIBUTE) | EVENT_BIT(EVENT_ANNOTATED_END)))
        return true;
    CLEANUP(chunk_reader_free) struct chunk_reader *directory = chunks_open(status, id, true);
    bool may = !directory;
    for (uint32_t i = 0; !may && i < directory->n_segments; i++) {
        struct zone_tracker open;
        zone_tracker_init(&open);
        may = !segment_start(&directory->segments[i], &open);
        for (uint32_t depth = open.depth; depth > 0 && open.zones[depth].start >= reach; depth--)
            may |= zone_is_annotated(open.zones[depth].extras);
        zone_tracker_clear(&open);
    }
    return may;
}

struct tracker_snapshot chunks_find_tracker_snapshot(struct database *database,
                                                     const struct scan_range *range,
                                                     uint64_t types) {
    QUERY(rows, database,
          "SELECT time_ns, whole, data FROM tracker_snapshot WHERE process = ? AND time_ns < ?"
          " AND last_chunk <= ? AND types & ?4 = ?4 ORDER BY time_ns DESC",
          INTEGER(range->process->id), INTEGER(range->since), INTEGER(range->process->last_chunk),
          INTEGER(types));
    /* An earlier one serves in place of a damaged one. */
    for (bool torn; rows_next_unless_torn(&rows, &torn);) {
        struct reader blob = rows_blob(&rows, 2);
        struct chunk_reader *events = reader_left(&blob) ? chunk_reader_new(blob, false) : NULL;
        if (events || !reader_left(&blob))
            return (struct tracker_snapshot){rows_integer(&rows, 0), rows_integer(&rows, 1),
                                             events};
    }
    return (struct tracker_snapshot){-1, true};
}

GPtrArray *chunks_tracker_snapshots_after_gaps(struct database *database,
                                               const struct scan_range *range) {
    GPtrArray *readers = g_ptr_array_new();
    QUERY(rows, database,
          "SELECT data FROM tracker_snapshot WHERE time_ns <= ?3 AND last_chunk <= ?4 AND id IN"
          " (SELECT (SELECT id FROM tracker_snapshot WHERE process = ?1 AND time_ns >= w.end_ns"
          "  ORDER BY time_ns LIMIT 1) FROM window w INDEXED BY window_trimmed"
          "  WHERE leaf AND kept < 2 AND process = ?1 AND end_ns BETWEEN ?2 AND ?3)",
          INTEGER(range->process->id), INTEGER(range->since), INTEGER(range->until),
          INTEGER(range->process->last_chunk));
    for (bool torn; rows_next_unless_torn(&rows, &torn);) {
        struct chunk_reader *events = chunk_reader_new(rows_blob(&rows, 0), false);
        if (events)
            g_ptr_array_add(readers, events);
    }
    return readers;
}

static bool segment_starts_by(const struct segment *segment, int64_t time) {
    struct reader before = segment->before;
    return (int64_t)reader_unsigned(&before) <= time;
}

/* Replays the chunk's segments into @snapshot, skipping the tracks in @settled, which a later chunk
 * has already given. */
static void settle_tracks(struct scan_status *status, int64_t id, int64_t time,
                          GHashTable *snapshot, GHashTable *settled) {
    CLEANUP(chunk_reader_free)
    struct chunk_reader *directory = chunks_open(status, id, true);
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = NULL;
    for (uint32_t i = 0; directory && i < directory->n_segments; i++) {
        uint32_t track = directory->segments[i].track;
        if (!segment_starts_by(&directory->segments[i], time) ||
            !g_hash_table_add(settled, GUINT_TO_POINTER(track)))
            continue;
        if (!reader && !(reader = chunks_open(status, id, false)))
            return;
        if (i >= reader->n_segments ||
            !replay_segment(&reader->segments[i], snapshot_reset_track(snapshot, track), NULL, 0,
                            time)) {
            scan_note_damage(status, id, false);
            map_remove(snapshot, track);
        }
    }
}

GHashTable *chunks_snapshot_after(struct scan_status *status, int64_t window) {
    GHashTable *snapshot = snapshot_new();
    QUERY(row, status->database, "SELECT snapshot FROM window WHERE id = ?", INTEGER(window));
    if (rows_next(&row) && !snapshot_load(snapshot, rows_blob(&row, 0)))
        scan_note_damage(status, window, true);
    return snapshot;
}

GHashTable *chunks_read_snapshot(struct scan_status *status, struct process *process,
                                 int64_t time) {
    struct database *database = status->database;
    if (time >= process->end) {
        GHashTable *snapshot = snapshot_new();
        if (!snapshot_load(snapshot, reader_of(process->snapshot.data, process->snapshot.length)))
            scan_note_damage(status, -process->id, true);
        return snapshot;
    }
    /* Start from the end of the last window that ends by @time, and before which every window does
     * too. */
    struct chunk_ids later =
        chunks_seek(database, &(struct scan_range){process, time + 1, TRACE_MAX_TIME});
    struct chunk_ids earlier = chunks_seek(database, &(struct scan_range){process, 0, time});
    int64_t after = MIN(later.last ? later.after : INT64_MAX, process->summarised_chunk);
    GHashTable *snapshot = chunks_snapshot_after(
        status, EXECUTE(database,
                        "SELECT id FROM window WHERE process = ?1 AND after_chunk < ?2 AND leaf"
                        " ORDER BY after_chunk DESC LIMIT 1",
                        INTEGER(process->id), INTEGER(after)));
    QUERY(gone, database,
          "SELECT start_ns, end_ns FROM window"
          " WHERE process = ? AND after_chunk >= ? AND after_chunk < ? AND leaf AND kept < 2"
          " AND start_ns <= ?",
          INTEGER(process->id), INTEGER(after), INTEGER(earlier.last), INTEGER(time));
    while (rows_next(&gone))
        time_range_widen(&status->trimmed, rows_integer(&gone, 0), rows_integer(&gone, 1));
    g_autoptr(GHashTable) settled = map_new(NULL);
    QUERY(chunks, database,
          "SELECT id FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ? AND start_ns <= ? ORDER BY id DESC",
          INTEGER(process->id), INTEGER(after), INTEGER(earlier.last), INTEGER(time));
    while (rows_next(&chunks))
        settle_tracks(status, rows_integer(&chunks, 0), time, snapshot, settled);
    return snapshot;
}

GHashTable *chunks_snapshot_at(struct process *process, int64_t time) {
    return chunks_read_snapshot(&process->catalog->status, process, time);
}
