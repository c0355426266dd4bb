#include "maintain/upkeep.h"

#include "base/map.h"
#include "maintain/watcher.h"
#include "store/db/schema.h"
#include "store/retention/retention.h"
#include "store/retention/watches.h"
#include "store/write/windows.h"

#define TURN_NS INT64_C(4000000)
/* While the store is nearly at its cap, recording has to wait longer. */
#define URGENT_TURN_NS INT64_C(40000000)
#define NAMES_PATIENCE_NS INT64_C(5000000000)

enum { AT_ONCE_MS = 1, SETTLED_MS = 500, AGE_CHECK_MS = 1000, RETRY_MS = 1000 };

struct upkeep {
    struct roster *roster;
    struct feeds *feeds;
    struct database *database;
    struct symbols *symbols;
    struct checkpointer *checkpointer;
    struct watcher *watcher;
    int64_t watched_at, watched_changes;
    struct retention retention;
    bool expects_removal, has_said_pinned;
    int64_t failed_at;
    int64_t settled_at, settled_changes; /* when there was last nothing to do */
};

struct upkeep *upkeep_new(struct roster *roster, struct feeds *feeds, struct symbols *symbols,
                          struct checkpointer *checkpointer) {
    struct upkeep *upkeep = g_new(struct upkeep, 1);
    *upkeep = (struct upkeep){roster,
                              feeds,
                              roster->database,
                              symbols,
                              checkpointer,
                              watcher_new(roster->database),
                              .expects_removal = true};
    return upkeep;
}

void upkeep_free(struct upkeep *upkeep) {
    if (upkeep)
        watcher_free(upkeep->watcher);
    g_free(upkeep);
}

static void renew_watcher(struct upkeep *upkeep) {
    watcher_free(upkeep->watcher);
    upkeep->watcher = watcher_new(upkeep->database);
}

static bool commit_quietly(struct upkeep *upkeep) {
    struct error err;
    bool committed = database_commit(upkeep->database, &err) == 0;
    if (!committed && !upkeep->failed_at)
        log_line("cannot apply retention or watches: %s", err.text);
    upkeep->failed_at = committed ? 0 : clock_now();
    return committed;
}

static void watch(struct upkeep *upkeep) {
    sqlite3 *handle = upkeep->database->handle;
    upkeep->watched_at = clock_now();
    if (!upkeep->watcher || upkeep->watched_changes == sqlite3_total_changes(handle))
        return;
    database_begin_writing(upkeep->database);
    watcher_catch_up(upkeep->watcher);
    if (commit_quietly(upkeep))
        upkeep->watched_changes = sqlite3_total_changes(handle);
    else
        renew_watcher(upkeep);
}

int upkeep_change_watches(struct upkeep *upkeep,
                          void (*change)(struct database *database, void *data), void *data,
                          struct error *err) {
    watch(upkeep);
    database_begin_writing(upkeep->database);
    watches_skip_stored(upkeep->database);
    change(upkeep->database, data);
    int result = database_commit(upkeep->database, err);
    renew_watcher(upkeep);
    return result;
}

static void configure_watches(struct database *database, void *data) {
    const struct policy *policy = data;
    watches_configure(database, policy->watches, policy->n_watches);
}

void upkeep_set_policy(struct upkeep *upkeep, const struct policy *policy) {
    upkeep->settled_at = 0;
    upkeep->retention.max_bytes = policy->max_bytes;
    upkeep->retention.max_age_ns = policy->max_age_ns;
    checkpointer_limit(upkeep->checkpointer, retention_log_bytes(policy->max_bytes));
    name_quota_update(upkeep->roster->names, upkeep->database, policy->max_bytes);
    struct error err;
    if ((upkeep->watcher || policy->n_watches) &&
        upkeep_change_watches(upkeep, configure_watches, (void *)policy, &err) < 0)
        log_line("cannot set the watches: %s", err.text);
}

void upkeep_expect_removal(struct upkeep *upkeep) {
    upkeep->expects_removal = true;
    upkeep->settled_at = 0;
}

uint64_t upkeep_batch_bytes(const struct upkeep *upkeep) {
    int64_t cap = upkeep->retention.max_bytes;
    return cap ? (uint64_t)retention_batch_bytes(cap) : UINT64_MAX;
}

/* Those of @uid close whatever their size, unless that is -1. */
static void close_windows(struct upkeep *upkeep, int64_t larger_than, int64_t uid) {
    g_autoptr(GArray) processes = windows_list_open(upkeep->database, larger_than, uid);
    ARRAY_FOR_EACH(const int64_t, process, processes) {
        feeds_close_window(upkeep->feeds, *process);
        POINTERS_FOR_EACH(struct producer, producer, upkeep->roster->producers)
            if (producer->id == *process)
                producer->closes_window = producer->has_news = producer->wants_commit = true;
    }
}

static void cut_off(struct upkeep *upkeep, int64_t process) {
    POINTERS_FOR_EACH(struct producer, producer, upkeep->roster->producers)
        if (producer->id == process)
            producer_cut_off(producer, "the threads, open zones and names of its user's running "
                                       "programs fill that user's share of the store");
}

static enum retention_result retain(struct upkeep *upkeep, int64_t now_unix_ns) {
    struct retention *retention = &upkeep->retention;
    bool urgent = retention->max_bytes &&
                  database_size(upkeep->database).used > retention->max_bytes / 100 * 92;
    int64_t deadline = clock_now() + (urgent ? URGENT_TURN_NS : TURN_NS);
    enum retention_result result;
    database_begin_writing(upkeep->database);
    do
        result = retention_step(retention, upkeep->database, now_unix_ns);
    while (result == RETENTION_MORE && clock_now() < deadline && !upkeep->database->failure);
    if (!commit_quietly(upkeep))
        return RETENTION_MORE;
    if (retention->has_taken_pinned && !upkeep->has_said_pinned)
        log_line("pinned runs fill the store's cap, so the oldest events of uid %lld, who has "
                 "pinned most, are being removed",
                 (long long)retention->pinned_uid);
    upkeep->has_said_pinned = retention->has_taken_pinned;
    return result;
}

uint64_t upkeep_run(struct upkeep *upkeep) {
    const struct retention *retention = &upkeep->retention;
    if (upkeep->failed_at && clock_now() - upkeep->failed_at < RETRY_MS * INT64_C(1000000))
        return RETRY_MS;
    /* Most passes store nothing. Another process may have, so it looks again soon. */
    if (upkeep->settled_changes == sqlite3_total_changes(upkeep->database->handle) &&
        clock_now() - upkeep->settled_at < SETTLED_MS * INT64_C(1000000))
        return SETTLED_MS;
    int64_t now_unix_ns = g_get_real_time() * 1000;
    bool is_due = (retention->max_bytes || retention->max_age_ns || upkeep->expects_removal) &&
                  retention_is_due(retention, upkeep->database, now_unix_ns);
    /* A function's first calls can be matched only once its name has been read. */
    bool is_watched = is_due || symbols_are_idle(upkeep->symbols) ||
                      clock_now() - upkeep->watched_at > NAMES_PATIENCE_NS;
    if (is_watched)
        watch(upkeep);
    enum retention_result result = is_due ? retain(upkeep, now_unix_ns) : RETENTION_DONE;
    if (retention->max_bytes)
        close_windows(upkeep, retention_window_bytes(retention->max_bytes),
                      result == RETENTION_NEEDS_WINDOWS ? retention->uid : -1);
    if (result == RETENTION_NEEDS_CUT_OFF)
        cut_off(upkeep, retention->process);
    name_quota_update(upkeep->roster->names, upkeep->database, retention->max_bytes);
    /* A failed read must not be taken for the next commit's failure. */
    database_check(upkeep->database, &(struct error){0});
    upkeep->expects_removal &= result != RETENTION_DONE;
    upkeep->settled_at = is_due || !is_watched ? 0 : clock_now();
    upkeep->settled_changes = sqlite3_total_changes(upkeep->database->handle);
    return result != RETENTION_DONE ? AT_ONCE_MS
           : retention->max_age_ns  ? AGE_CHECK_MS
                                    : UINT64_MAX;
}
