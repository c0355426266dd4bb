#include "store/retention/retention.h"

#include "base/map.h"
#include "store/outlines/outlines.h"
#include "store/retention/accounts.h"
#include "store/retention/removal.h"

#define SECOND_NS INT64_C(1000000000)
#define ABANDONED_IMPORT_NS (86400 * SECOND_NS)

/* A user's unprotected events are normally deleted first. But crashes, misses, outlines, summaries
 * and unsummarised events each get only 1/N of the user's unpinned bytes, and are dealt with when
 * they exceed that. */
enum { CRASH_OR_MISS_SHARE = 4, OUTLINE_SHARE = 4, SUMMARY_SHARE = 2, UNSUMMARISED_SHARE = 16 };
enum { SPARE_SHARE = 16, MIN_SPARE_BYTES = 256 << 10 };

/* Pins and names together must leave 1/N of the file for events. */
enum { EVENTS_SHARE = 12 };

/* A store is full at nine tenths of its cap, so five sixths of a full store are three quarters of
 * the cap. */
static int64_t most_pinned_of(int64_t store_bytes) {
    return store_bytes / 6 * 5;
}

/* Of any user. */
static struct aged oldest_unheld_leaf(struct database *database, enum kept kept) {
    QUERY(row, database,
          "SELECT id, stored_unix_ns FROM window INDEXED BY window_by_age"
          " WHERE leaf AND held = 0 AND kept = ? ORDER BY stored_unix_ns LIMIT 1",
          INTEGER(kept));
    return rows_next(&row) ? (struct aged){rows_integer(&row, 0), rows_integer(&row, 1)}
                           : (struct aged){0};
}

/* Finds what protects a window, if anything. A miss protects only windows from the same boot, which
 * are those stored after it, in runs that began before it. A crash protects the process's last two
 * windows, since the last may be short, and the last second of the run's other processes. */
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

/* find_hold() runs only when a window is next to be deleted. If the window is protected, that is
 * stored in its row. */
static bool take_unless_held(struct database *database, struct aged window,
                             void (*take)(struct database *database, int64_t window)) {
    if (!window.id)
        return false;
    enum held held = find_hold(database, window.id);
    if (held)
        EXECUTE(database, "UPDATE window SET held = ? WHERE id = ?", INTEGER(held),
                INTEGER(window.id));
    else
        take(database, window.id);
    return true;
}

static bool take_anyway(struct database *database, struct aged thing,
                        void (*take)(struct database *database, int64_t id)) {
    if (thing.id)
        take(database, thing.id);
    return thing.id;
}

/* Removes a process of any user that has no windows, and ended before @unix_ns. */
static bool take_empty_process(struct database *database, int64_t unix_ns) {
    int64_t process =
        EXECUTE(database,
                "SELECT p.id FROM process p INDEXED BY process_empty JOIN run r ON r.id = p.run"
                " WHERE windows = 0 AND state != '" PROCESS_RUNNING "' AND NOT pinned"
                " AND start_unix_ns + p.end_ns - r.start_ns < ? LIMIT 1",
                INTEGER(unix_ns));
    return take_anyway(database, (struct aged){process}, removal_condemn_process);
}

/* Removes what belongs to no user's account: an abandoned import, or runs from before @unix_ns that
 * have no process. */
static bool take_leftovers(struct database *database, int64_t unix_ns, int64_t now) {
    int64_t import =
        EXECUTE(database,
                "SELECT id FROM process p WHERE run = 0"
                " AND (SELECT max(stored_unix_ns) FROM window WHERE process = p.id) < ? LIMIT 1",
                INTEGER(now - ABANDONED_IMPORT_NS));
    if (take_anyway(database, (struct aged){import}, removal_condemn_process))
        return true;
    bool has_taken =
        EXECUTE(database,
                "DELETE FROM run WHERE id IN (SELECT id FROM run WHERE start_unix_ns < ?"
                " AND NOT pinned AND (end_ns IS NOT NULL OR NOT recorded)"
                " AND NOT EXISTS (SELECT 1 FROM process WHERE run = run.id) LIMIT 256)"
                " RETURNING 1",
                INTEGER(unix_ns));
    if (has_taken)
        EXECUTE(database, "DELETE FROM suspend WHERE run NOT IN (SELECT id FROM run)");
    return has_taken;
}

/* A sweep that finds nothing has looked at every old run, so it is not repeated at once. */
static bool is_time_to_sweep(int64_t swept_unix_ns, int64_t now) {
    return ABS(now - swept_unix_ns) >= SECOND_NS;
}

static bool take_for_age(struct retention *retention, struct database *database, int64_t now) {
    int64_t cutoff = now - retention->max_age_ns;
    for (enum kept kept = KEPT_SUMMARY; kept <= KEPT_EVENTS; kept++) {
        struct aged oldest = oldest_unheld_leaf(database, kept);
        if (oldest.id && oldest.unix_ns < cutoff)
            return take_unless_held(database, oldest, removal_forget);
    }
    if (!is_time_to_sweep(retention->swept_for_age, now))
        return false;
    if (take_empty_process(database, cutoff) || take_leftovers(database, cutoff, now))
        return true;
    retention->swept_for_age = now;
    return false;
}

/* Removes only leftovers that are older than every window, so that one user's flood of events
 * cannot make them go early. */
static bool take_leftovers_for_size(struct retention *retention, struct database *database,
                                    int64_t now) {
    if (!is_time_to_sweep(retention->swept_for_size, now))
        return false;
    int64_t cutoff = now;
    for (enum kept kept = KEPT_SUMMARY; kept <= KEPT_EVENTS; kept++) {
        struct aged oldest = oldest_unheld_leaf(database, kept);
        cutoff = oldest.id ? MIN(cutoff, oldest.unix_ns) : cutoff;
    }
    if (take_leftovers(database, cutoff, now))
        return true;
    retention->swept_for_size = now;
    return false;
}

static bool take_summary(struct database *database, int64_t uid) {
    if (take_unless_held(database, accounts_oldest_window(database, uid, HELD_NOT, STAGE_PARENT),
                         removal_coarsen))
        return true;
    struct aged window = accounts_oldest_window(database, uid, HELD_NOT, STAGE_SUMMARY);
    struct aged process = accounts_oldest_empty_process(database, uid, false);
    return process.id && (!window.id || process.unix_ns < window.unix_ns)
               ? take_anyway(database, process, removal_condemn_process)
               : take_unless_held(database, window, removal_forget);
}

static bool take_outline(struct database *database, int64_t uid) {
    return take_unless_held(
        database, accounts_oldest_window(database, uid, HELD_NOT, STAGE_OUTLINE), outlines_shrink);
}

static bool take_held_events(struct database *database, int64_t uid, enum held held) {
    return take_anyway(database, accounts_oldest_window(database, uid, held, STAGE_EVENTS),
                       removal_drop_events);
}

static enum retention_result take_unpinned(struct retention *retention, struct database *database,
                                           const struct account *account) {
    int64_t uid = account->uid;
    int64_t removable = account->unpinned - account->running_names;
    int64_t share = MIN(removable, retention->max_bytes);
    if ((account->crashes > share / CRASH_OR_MISS_SHARE &&
         take_held_events(database, uid, HELD_BY_CRASH)) ||
        (account->misses > share / CRASH_OR_MISS_SHARE &&
         take_held_events(database, uid, HELD_BY_MISS)) ||
        (account->outlines > share / OUTLINE_SHARE && take_outline(database, uid)) ||
        (removable - account->events - account->outlines > share / SUMMARY_SHARE &&
         take_summary(database, uid)) ||
        take_unless_held(database, accounts_oldest_window(database, uid, HELD_NOT, STAGE_EVENTS),
                         removal_drop_events))
        return RETENTION_MORE;
    retention->uid = uid;
    if (account->unsummarised > MAX(share, retention->max_bytes / 16) / UNSUMMARISED_SHARE)
        return RETENTION_NEEDS_WINDOWS;
    return take_outline(database, uid) || take_summary(database, uid) ||
                   take_held_events(database, uid, HELD_BY_CRASH) ||
                   take_held_events(database, uid, HELD_BY_MISS)
               ? RETENTION_MORE
               : RETENTION_DONE;
}

static enum retention_result ask_for_cut_off(struct retention *retention, struct database *database,
                                             int64_t uid, bool pinned) {
    retention->process = accounts_largest_running_process(database, uid, pinned);
    return retention->process ? RETENTION_NEEDS_CUT_OFF : RETENTION_DONE;
}

static bool take_pinned_summary(struct database *database, int64_t uid) {
    return take_anyway(database, accounts_oldest_window(database, uid, HELD_BY_PIN, STAGE_OUTLINE),
                       outlines_shrink) ||
           take_anyway(database, accounts_oldest_window(database, uid, HELD_BY_PIN, STAGE_PARENT),
                       removal_coarsen) ||
           take_anyway(database, accounts_oldest_empty_process(database, uid, true),
                       removal_condemn_process) ||
           take_anyway(database, accounts_oldest_window(database, uid, HELD_BY_PIN, STAGE_SUMMARY),
                       removal_forget);
}

/* Deletes the user's unpinned data first. As a side effect, that marks the pinned windows as
 * HELD_BY_PIN. */
static enum retention_result take_pinned(struct retention *retention, struct database *database,
                                         const struct account *account) {
    enum retention_result result = take_unpinned(retention, database, account);
    int64_t uid = account->uid;
    if (result != RETENTION_DONE)
        return result;
    if (!take_held_events(database, uid, HELD_BY_PIN)) {
        if (account->pinned_unsummarised > retention->max_bytes / UNSUMMARISED_SHARE)
            return RETENTION_NEEDS_WINDOWS;
        if (!take_pinned_summary(database, uid))
            return ask_for_cut_off(retention, database, uid, true);
    }
    retention->has_taken_pinned = true;
    retention->pinned_uid = uid;
    return RETENTION_MORE;
}

struct account_sums {
    int64_t pinned, unpinned, running;
    const struct account *most_pinned, *most_running;
};

/* @accounts is not empty. */
static struct account_sums add_up(GArray *accounts) {
    const struct account *first = &g_array_index(accounts, struct account, 0);
    struct account_sums sums = {.most_pinned = first, .most_running = first};
    ARRAY_FOR_EACH(const struct account, account, accounts) {
        sums.pinned += account->pinned;
        sums.unpinned += account->unpinned;
        sums.running += account->running;
        if (account->pinned > sums.most_pinned->pinned)
            sums.most_pinned = account;
        if (account->running > sums.most_running->running)
            sums.most_running = account;
    }
    return sums;
}

/* Whether to cut off a program of a user who has nothing left to delete. The quota of names lets a
 * user's names take half of the unpinned bytes, so those are not counted. What remains is the rows
 * of running processes and threads, and their open zones. */
static bool holds_too_much(const struct account *account, const struct account_sums *sums) {
    return account->running - MIN(account->running_names, sums->unpinned / 2) > sums->unpinned / 3;
}

/* Sizes are compared with each other, and not with the cap, because they are estimates. */
static enum retention_result take_for_size(struct retention *retention, struct database *database,
                                           int64_t now) {
    if (take_leftovers_for_size(retention, database, now))
        return RETENTION_MORE;
    accounts_measure_imports(database);
    g_autoptr(GArray) accounts = accounts_list(database);
    if (accounts->len == 0)
        return RETENTION_DONE;
    struct account_sums sums = add_up(accounts);
    bool has_too_many_pins = sums.pinned > most_pinned_of(sums.pinned + sums.unpinned);
    enum retention_result result = RETENTION_DONE;
    /* The estimates may leave something out, so also require that the pins really are a large part
     * of the cap. */
    if (has_too_many_pins && sums.pinned > retention->max_bytes / 2)
        result = take_pinned(retention, database, sums.most_pinned);
    ARRAY_FOR_EACH(const struct account, account, accounts) {
        if (result == RETENTION_DONE)
            result = take_unpinned(retention, database, account);
        if (result == RETENTION_DONE && holds_too_much(account, &sums))
            result = ask_for_cut_off(retention, database, account->uid, false);
    }
    if (result != RETENTION_DONE)
        return result;
    /* Nothing is left but pins, what running programs need, and the names of an unfinished import.
     */
    if (has_too_many_pins)
        return take_pinned(retention, database, sums.most_pinned);
    return sums.running > sums.unpinned / 2
               ? ask_for_cut_off(retention, database, sums.most_running->uid, false)
               : RETENTION_DONE;
}

int64_t retention_pinned_bytes(int64_t max_bytes) {
    return most_pinned_of(retention_file_bytes(max_bytes));
}

int64_t retention_names_bytes(int64_t max_bytes, int64_t pinned_bytes) {
    int64_t file_bytes = retention_file_bytes(max_bytes);
    return file_bytes - MIN(pinned_bytes, retention_pinned_bytes(max_bytes)) -
           file_bytes / EVENTS_SHARE;
}

/* How many free bytes to leave in the file. Free pages are reused, so keep some, but not so many
 * that the file exceeds its cap. */
static int64_t spare_bytes(const struct retention *retention, int64_t used) {
    int64_t spare = used / SPARE_SHARE;
    if (retention->max_bytes)
        spare = MIN(spare, MAX(retention_file_bytes(retention->max_bytes) - used, 0) +
                               retention->max_bytes / 64);
    return MAX(spare, MIN_SPARE_BYTES);
}

static bool is_too_large(const struct retention *retention, int64_t used) {
    return retention->max_bytes && used > retention_file_bytes(retention->max_bytes);
}

enum retention_result retention_step(struct retention *retention, struct database *database,
                                     int64_t now_unix_ns) {
    int64_t used = database_size(database).used;
    accounts_open(database);
    if (removal_tidy(database, INT64_MAX) ||
        (retention->max_bytes && accounts_catch_up(database)) ||
        (retention->max_age_ns && take_for_age(retention, database, now_unix_ns)))
        return RETENTION_MORE;
    enum retention_result result = is_too_large(retention, used)
                                       ? take_for_size(retention, database, now_unix_ns)
                                       : RETENTION_DONE;
    return result == RETENTION_DONE && removal_tidy(database, spare_bytes(retention, used))
               ? RETENTION_MORE
               : result;
}

bool retention_is_due(const struct retention *retention, struct database *database,
                      int64_t now_unix_ns) {
    accounts_open(database);
    struct database_size size = database_size(database);
    return is_too_large(retention, size.used) || size.free > spare_bytes(retention, size.used) ||
           (retention->max_age_ns && is_time_to_sweep(retention->swept_for_age, now_unix_ns)) ||
           (retention->max_bytes && accounts_are_behind(database)) ||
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
