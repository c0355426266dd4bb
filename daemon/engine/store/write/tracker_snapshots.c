#include "store/write/tracker_snapshots.h"

#include "trace/event.h"

/* A scan reads about this much before its range, which takes a few milliseconds at most. */
enum { SPACING_BYTES = 512 << 10 };
/* A snapshot may take about 1/CHUNK_SHARE of the bytes of the chunks after it, unless it is
 * small. */
enum { CHUNK_SHARE = 24, SMALL_BYTES = 256 };
/* A plan has windows with this many bytes, or else this many windows. */
enum { MIN_BYTES = 2 * SPACING_BYTES, MIN_WINDOWS = 4 };
enum { ENOUGH_WINDOWS = 32, WINDOWS_LISTED = 256 };

bool tracker_snapshot_is_due(size_t snapshot_bytes, int64_t chunk_bytes_since) {
    return snapshot_bytes <= SMALL_BYTES ||
           chunk_bytes_since >= CHUNK_SHARE * (int64_t)snapshot_bytes;
}

void snapshot_plan_clear(struct snapshot_plan *plan) {
    bytes_clear(&plan->last.data);
    g_clear_pointer(&plan->places, g_array_unref);
}

static struct new_snapshot read_last(struct database *database, int64_t process) {
    QUERY(row, database,
          "SELECT time_ns, types, whole, data FROM tracker_snapshot WHERE process = ?"
          " ORDER BY time_ns DESC LIMIT 1",
          INTEGER(process));
    if (!rows_next(&row))
        return (struct new_snapshot){-1, EVENT_BITS_PAIRED, true};
    struct new_snapshot last = {rows_integer(&row, 0),
                                (uint64_t)rows_integer(&row, 1) & EVENT_BITS_PAIRED,
                                rows_integer(&row, 2)};
    struct reader data = rows_blob(&row, 3);
    bytes_add(&last.data, data.at, reader_left(&data));
    return last;
}

/* Evenly through a window, and at its end, which is where retention cuts. */
static void add_places(GArray *places, struct snapshot_place *last, int64_t start, int64_t end,
                       int64_t bytes) {
    enum { MAX_PLACES = 1024 };
    int64_t count = CLAMP(bytes / SPACING_BYTES, 1, MAX_PLACES);
    for (int64_t left = count; left-- > 0;) {
        int64_t time = end - (end - start) / count * left;
        if (time <= last->time)
            continue;
        *last = (struct snapshot_place){time, last->bytes + bytes / count};
        g_array_append_val(places, *last);
    }
}

bool tracker_snapshots_plan(struct database *database, int64_t process,
                            struct snapshot_plan *plan) {
    *plan = (struct snapshot_plan){
        process, EXECUTE(database, "SELECT max(id) FROM chunk WHERE process = ?", INTEGER(process)),
        read_last(database, process), g_array_new(FALSE, FALSE, sizeof(struct snapshot_place))};
    QUERY(windows, database,
          "SELECT after_chunk, start_ns, end_ns, bytes FROM window INDEXED BY window_by_process"
          " WHERE process = ? AND leaf AND kept = 2 AND end_ns > ? ORDER BY after_chunk",
          INTEGER(process), INTEGER(plan->last.time));
    struct snapshot_place last = {plan->last.time};
    int64_t count = 0, after_chunk = INT64_MAX;
    bool is_due = false;
    for (; (count < ENOUGH_WINDOWS || !is_due) && rows_next(&windows); count++) {
        after_chunk = MIN(after_chunk, rows_integer(&windows, 0));
        add_places(plan->places, &last, rows_integer(&windows, 1), rows_integer(&windows, 2),
                   rows_integer(&windows, 3));
        is_due = tracker_snapshot_is_due(plan->last.data.length, last.bytes);
    }
    if (!is_due || plan->places->len == 0 || (count < MIN_WINDOWS && last.bytes < MIN_BYTES)) {
        snapshot_plan_clear(plan);
        return false;
    }
    plan->has_events =
        EXECUTE(database,
                "SELECT 1 FROM chunk INDEXED BY chunk_by_process WHERE process = ?1 AND id > ?2"
                " AND end_ns > ?3 AND start_ns <= ?4 AND types & ?5 UNION ALL"
                " SELECT 1 FROM window INDEXED BY window_trimmed"
                " WHERE leaf AND kept < 2 AND process = ?1 AND end_ns > ?3 LIMIT 1",
                INTEGER(process), INTEGER(after_chunk), INTEGER(plan->last.time),
                INTEGER(last.time), INTEGER(plan->last.types));
    return true;
}

bool tracker_snapshots_add(struct database *database, const struct snapshot_plan *plan,
                           const struct new_snapshot *snapshot) {
    return EXECUTE(database,
                   "INSERT OR IGNORE INTO tracker_snapshot"
                   " SELECT NULL, id, ?2, ?3, ?4, ?5, ifnull(?6, x'') FROM process"
                   " WHERE id = ?1 AND run > 0 AND NOT EXISTS (SELECT 1 FROM chunk"
                   " INDEXED BY chunk_by_process"
                   " WHERE process = ?1 AND id > ?3 AND start_ns <= ?2 AND types & ?4) RETURNING 1",
                   INTEGER(plan->process), INTEGER(snapshot->time), INTEGER(plan->last_chunk),
                   INTEGER(snapshot->types), INTEGER(snapshot->is_whole), BLOB(snapshot->data));
}

bool tracker_snapshots_list_changed(struct database *database, int64_t *window, GArray *processes) {
    /* SQLite gives the numbers of the newest windows out again, once those are deleted. */
    int64_t newest = EXECUTE(database, "SELECT max(id) FROM window");
    int64_t last = newest;
    QUERY(rows, database, "SELECT id, process FROM window WHERE id > ? ORDER BY id LIMIT ?",
          INTEGER(*window), INTEGER(WINDOWS_LISTED));
    while (rows_next(&rows)) {
        last = rows_integer(&rows, 0);
        g_array_append_vals(processes, &(int64_t){rows_integer(&rows, 1)}, 1);
    }
    *window = last;
    return last < newest;
}
