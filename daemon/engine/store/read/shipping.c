#include "store/read/shipping.h"

int64_t shipping_store_id(struct database *database) {
    return EXECUTE(database, "SELECT id FROM store");
}

/* A process with run 0 is not removed, but still being imported. */
int64_t shipping_count_removed(struct database *database, int64_t after, int64_t last) {
    if (last <= after)
        return 0;
    return EXECUTE(database,
                   "SELECT ifnull(min(id) - 1, ?2) - ?1 FROM process"
                   " WHERE id > ?1 AND id <= ?2 AND run >= 0",
                   INTEGER(after), INTEGER(last));
}

bool shipping_has_unnamed_sites(struct database *database) {
    return EXECUTE(database, "SELECT 1 FROM site WHERE name GLOB '*+0x*' LIMIT 1");
}

int64_t shipping_count_lost_zones(const struct process *process, int64_t *last_time) {
    QUERY(row, process->catalog->database,
          "SELECT sum(count), max(end_ns) FROM loss WHERE process = ? AND kind IN (?, ?)",
          INTEGER(process->id), TEXT(loss_kind_name(LOSS_ZONES)), TEXT(loss_kind_name(LOSS_OTHER)));
    if (!rows_next(&row))
        return 0;
    *last_time = rows_integer(&row, 1);
    return rows_integer(&row, 0);
}

/* Leaves do not overlap, so the search starts at the last one that begins by @chunk. */
bool shipping_next_window(const struct process *process, int64_t chunk, struct stored_window *out) {
    QUERY(row, process->catalog->database,
          "SELECT id, after_chunk, last_chunk, start_ns, end_ns, level, kept FROM window"
          " WHERE process = ?1 AND leaf AND last_chunk > ?2 AND after_chunk >="
          " ifnull((SELECT after_chunk FROM window WHERE process = ?1 AND leaf"
          "  AND after_chunk <= ?2 ORDER BY after_chunk DESC LIMIT 1), 0)"
          " ORDER BY after_chunk LIMIT 1",
          INTEGER(process->id), INTEGER(chunk));
    if (!rows_next(&row))
        return false;
    *out = (struct stored_window){.id = rows_integer(&row, 0),
                                  .after_chunk = rows_integer(&row, 1),
                                  .last_chunk = rows_integer(&row, 2),
                                  .start = rows_integer(&row, 3),
                                  .end = rows_integer(&row, 4),
                                  .level = rows_integer(&row, 5),
                                  .kept = (enum kept)rows_integer(&row, 6)};
    return true;
}

static void add_blob(struct bytes *out, struct reader blob) {
    bytes_add(out, blob.at, reader_left(&blob));
}

bool shipping_read_window(struct database *database, int64_t id, struct bytes *site_stats,
                          struct bytes *snapshot) {
    QUERY(row, database, "SELECT tallies, snapshot, thinned FROM window WHERE id = ?", INTEGER(id));
    bool torn;
    if (!rows_next_unless_torn(&row, &torn))
        return false;
    add_blob(site_stats, rows_blob(&row, 0));
    add_blob(snapshot, rows_blob(&row, 1));
    return true;
}

static bool next_chunk(const struct process *process, struct chunk_ids ids, int64_t since,
                       int64_t until, struct stored_chunk *out) {
    QUERY(row, process->catalog->database,
          "SELECT id, start_ns, end_ns FROM chunk INDEXED BY chunk_by_process WHERE process = ?"
          " AND id > ? AND id <= ? AND end_ns >= ? AND reach_ns <= ? ORDER BY id LIMIT 1",
          INTEGER(process->id), INTEGER(ids.after), INTEGER(ids.last), INTEGER(since),
          INTEGER(until));
    if (!rows_next(&row))
        return false;
    *out =
        (struct stored_chunk){rows_integer(&row, 0), rows_integer(&row, 1), rows_integer(&row, 2)};
    return true;
}

bool shipping_next_chunk(const struct process *process, struct chunk_ids ids,
                         struct stored_chunk *out) {
    return next_chunk(process, ids, INT64_MIN, INT64_MAX, out);
}

bool shipping_next_chunk_in_range(const struct process *process, struct chunk_ids ids,
                                  struct stored_chunk *out) {
    return next_chunk(process, ids, process->since, process->until, out);
}

bool shipping_find_trimmed(const struct process *process, struct chunk_ids ids, int64_t *start,
                           int64_t *end) {
    QUERY(row, process->catalog->database,
          "SELECT min(start_ns), max(end_ns) FROM window WHERE process = ? AND leaf AND kept < 2"
          " AND last_chunk > ? AND last_chunk <= ? AND end_ns >= ? AND start_ns <= ?",
          INTEGER(process->id), INTEGER(ids.after), INTEGER(ids.last), INTEGER(process->since),
          INTEGER(process->until));
    if (!rows_next(&row) || rows_is_null(&row, 0))
        return false;
    *start = rows_integer(&row, 0);
    *end = rows_integer(&row, 1);
    return true;
}
