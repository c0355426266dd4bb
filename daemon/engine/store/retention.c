#include "store/retention.h"

#include "store/removal.h"
#include "store/schema.h"

#define SECOND_NS INT64_C(1000000000)
#define ABANDONED_IMPORT_NS (86400 * SECOND_NS)

/* The most of the cap that these may take, as its divisor, while unheld events are taken. */
enum { CRASH_OR_MISS_SHARE = 4, SUMMARY_SHARE = 2, UNSUMMARISED_SHARE = 16, SPARE_SHARE = 16 };
enum { LEAST_SPARE_BYTES = 256 << 10 };

struct candidate {
    int64_t window, stored; /* 0 for none */
};

static struct candidate first_candidate(struct rows *rows) {
    return rows_next(rows) ? (struct candidate){rows_integer(rows, 0), rows_integer(rows, 1)}
                           : (struct candidate){0};
}

static struct candidate oldest_leaf(struct database *database, enum held held, enum kept kept) {
    QUERY(rows, database,
          "SELECT id, stored_unix_ns FROM window INDEXED BY window_by_age"
          " WHERE leaf AND held = ? AND kept = ? ORDER BY stored_unix_ns LIMIT 1",
          INTEGER(held), INTEGER(kept));
    return first_candidate(&rows);
}

static struct candidate finest_spent_parent(struct database *database, enum held held) {
    QUERY(rows, database,
          "SELECT id, stored_unix_ns FROM window INDEXED BY window_spent"
          " WHERE NOT leaf AND kept = 1 AND held = ? ORDER BY level, stored_unix_ns LIMIT 1",
          INTEGER(held));
    return first_candidate(&rows);
}

/* A miss holds windows of its own boot: those stored after it, of runs that began before. A crash
 * holds the process's last two windows, since the last may be short, and the last second of the
 * rest of its run. */
static enum held find_hold(struct database *database, int64_t window) {
    return (enum held)EXECUTE(
        database,
        "SELECT CASE WHEN r.pinned THEN ?2 WHEN w.kept < 2 THEN 0"
        " WHEN EXISTS (SELECT 1 FROM miss m INDEXED BY miss_kept"
        "  WHERE keep_end_ns >= w.start_ns AND keep_start_ns <= w.end_ns"
        "  AND w.stored_unix_ns >= m.start_unix_ns + keep_start_ns - m.start_ns"
        "  AND r.start_unix_ns <= m.start_unix_ns + keep_end_ns - m.start_ns) THEN ?3"
        " WHEN (p." PROCESS_HAS_CRASHED " AND NOT EXISTS (SELECT 1 FROM window"
        "  WHERE process = p.id AND after_chunk >= w.last_chunk AND leaf LIMIT 1 OFFSET 1))"
        " OR EXISTS (SELECT 1 FROM process INDEXED BY process_crashed WHERE " PROCESS_HAS_CRASHED
        "  AND run = r.id AND end_ns BETWEEN w.start_ns AND w.end_ns + ?5) THEN ?4 END"
        " FROM window w JOIN process p ON p.id = w.process JOIN run r ON r.id = p.run"
        " WHERE w.id = ?1",
        INTEGER(window), INTEGER(HELD_BY_PIN), INTEGER(HELD_BY_MISS), INTEGER(HELD_BY_CRASH),
        INTEGER(SECOND_NS));
}

/* A hold is looked for only when a window's turn comes, and is then noted in it. */
static bool take_unless_held(struct database *database, struct candidate candidate,
                             void (*take)(struct database *database, int64_t window)) {
    if (!candidate.window)
        return false;
    enum held held = find_hold(database, candidate.window);
    if (held)
        EXECUTE(database, "UPDATE window SET held = ? WHERE id = ?", INTEGER(held),
                INTEGER(candidate.window));
    else
        take(database, candidate.window);
    return true;
}

static bool take_anyway(struct database *database, struct candidate candidate,
                        void (*take)(struct database *database, int64_t window)) {
    if (candidate.window)
        take(database, candidate.window);
    return candidate.window;
}

/* Processes and runs that have no window to be taken by, and ended before @unix_ns. */
static bool sweep(struct database *database, int64_t unix_ns, int64_t now) {
    int64_t process =
        EXECUTE(database,
                "SELECT p.id FROM process p INDEXED BY process_empty JOIN run r ON r.id = p.run"
                " WHERE windows = 0 AND state != '" PROCESS_RUNNING "' AND NOT pinned"
                " AND start_unix_ns + p.end_ns - r.start_ns < ?1 UNION ALL"
                " SELECT id FROM process p WHERE run = 0"
                " AND (SELECT max(stored_unix_ns) FROM window WHERE process = p.id) < ?2 LIMIT 1",
                INTEGER(unix_ns), INTEGER(now - ABANDONED_IMPORT_NS));
    if (process)
        removal_condemn_process(database, process);
    return process ||
           EXECUTE(database,
                   "DELETE FROM run WHERE id IN (SELECT id FROM run WHERE start_unix_ns < ?"
                   " AND NOT pinned AND (end_ns IS NOT NULL OR NOT recorded)"
                   " AND NOT EXISTS (SELECT 1 FROM process WHERE run = run.id) LIMIT 256)"
                   " RETURNING 1",
                   INTEGER(unix_ns));
}

/* A sweep that finds nothing has looked at every old run, so it is not repeated at once. */
static bool sweep_now_and_then(struct retention *retention, struct database *database,
                               int64_t unix_ns, int64_t now) {
    if (ABS(now - retention->swept_unix_ns) < SECOND_NS)
        return false;
    bool found = sweep(database, unix_ns, now);
    if (!found)
        retention->swept_unix_ns = now;
    return found;
}

static bool take_for_age(struct retention *retention, struct database *database, int64_t now) {
    int64_t cutoff = now - retention->max_age_ns;
    for (enum kept kept = KEPT_SUMMARY; kept <= KEPT_EVENTS; kept++) {
        struct candidate oldest = oldest_leaf(database, HELD_NOT, kept);
        if (oldest.window && oldest.stored < cutoff)
            return take_unless_held(database, oldest, removal_forget);
    }
    return sweep_now_and_then(retention, database, cutoff, now);
}

static bool take_summary(struct retention *retention, struct database *database, int64_t now) {
    struct candidate oldest = oldest_leaf(database, HELD_NOT, KEPT_SUMMARY);
    return take_unless_held(database, finest_spent_parent(database, HELD_NOT), removal_coarsen) ||
           sweep_now_and_then(retention, database, oldest.window ? oldest.stored : now, now) ||
           take_unless_held(database, oldest, removal_forget);
}

static bool take_held_events(struct database *database, enum held held) {
    return take_anyway(database, oldest_leaf(database, held, KEPT_EVENTS), removal_drop_events);
}

static bool take_pinned(struct database *database) {
    return take_held_events(database, HELD_BY_PIN) ||
           take_anyway(database, finest_spent_parent(database, HELD_BY_PIN), removal_coarsen) ||
           take_anyway(database, oldest_leaf(database, HELD_BY_PIN, KEPT_SUMMARY), removal_forget);
}

static enum retention_result take_for_size(struct retention *retention, struct database *database,
                                           int64_t used, int64_t now) {
    int64_t cap = retention->max_bytes;
    int64_t unsummarised = EXECUTE(database, "SELECT sum(unsummarised_bytes) FROM process"
                                             " WHERE state = '" PROCESS_RUNNING "'");
    int64_t summaries = used - unsummarised - EXECUTE(database, "SELECT sum(bytes) FROM usage");
    for (enum held held = HELD_BY_CRASH; held <= HELD_BY_MISS; held++)
        if (EXECUTE(database, "SELECT bytes FROM usage WHERE held = ?", INTEGER(held)) >
                cap / CRASH_OR_MISS_SHARE &&
            take_held_events(database, held))
            return RETENTION_MORE;
    if ((summaries > cap / SUMMARY_SHARE && take_summary(retention, database, now)) ||
        take_unless_held(database, oldest_leaf(database, HELD_NOT, KEPT_EVENTS),
                         removal_drop_events))
        return RETENTION_MORE;
    if (unsummarised > cap / UNSUMMARISED_SHARE)
        return RETENTION_NEEDS_WINDOWS;
    if (take_summary(retention, database, now) || take_held_events(database, HELD_BY_CRASH) ||
        take_held_events(database, HELD_BY_MISS))
        return RETENTION_MORE;
    bool taken = take_pinned(database);
    retention->has_taken_pinned |= taken;
    return taken ? RETENTION_MORE : RETENTION_DONE;
}

/* Free pages are used again, so some are left; but not so many that the file is past its cap. */
static int64_t spare_bytes(const struct retention *retention, int64_t used) {
    int64_t spare = used / SPARE_SHARE;
    if (retention->max_bytes)
        spare = MIN(spare, MAX(retention_file_bytes(retention->max_bytes) - used, 0) +
                               retention->max_bytes / 64);
    return MAX(spare, LEAST_SPARE_BYTES);
}

static bool is_too_large(const struct retention *retention, int64_t used) {
    return retention->max_bytes && used > retention_file_bytes(retention->max_bytes);
}

enum retention_result retention_step(struct retention *retention, struct database *database,
                                     int64_t now_unix_ns) {
    int64_t used = database_size(database).used;
    if (removal_tidy(database, INT64_MAX) ||
        (retention->max_age_ns && take_for_age(retention, database, now_unix_ns)))
        return RETENTION_MORE;
    enum retention_result result = is_too_large(retention, used)
                                       ? take_for_size(retention, database, used, now_unix_ns)
                                       : RETENTION_DONE;
    return result == RETENTION_DONE && removal_tidy(database, spare_bytes(retention, used))
               ? RETENTION_MORE
               : result;
}

bool retention_is_due(const struct retention *retention, struct database *database,
                      int64_t now_unix_ns) {
    struct database_size size = database_size(database);
    return is_too_large(retention, size.used) || size.free > spare_bytes(retention, size.used) ||
           (retention->max_age_ns && ABS(now_unix_ns - retention->swept_unix_ns) >= SECOND_NS) ||
           EXECUTE(database, "SELECT 1 FROM process WHERE run = -1 LIMIT 1");
}

bool retention_pin(struct database *database, int64_t run, bool pinned) {
    EXECUTE(database,
            "UPDATE window SET held = 0"
            " WHERE held > 0 AND process IN (SELECT id FROM process WHERE run = ?)",
            INTEGER(run));
    return EXECUTE(database, "UPDATE run SET pinned = ? WHERE id = ? RETURNING 1", INTEGER(pinned),
                   INTEGER(run));
}

bool retention_store_is_recording(struct database *database) {
    return !EXECUTE(database, "SELECT 1 FROM store WHERE NOT is_recording");
}

void retention_claim_store(struct database *database) {
    EXECUTE(database, "UPDATE store SET is_recording = 0 WHERE is_recording");
}
