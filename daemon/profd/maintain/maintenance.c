#include "maintain/maintenance.h"

#include "base/map.h"
#include "maintain/indexer.h"
#include "maintain/watcher.h"
#include "store/db/schema.h"
#include "store/retention/retention.h"
#include "store/retention/watches.h"
#include "store/write/wall_clock.h"
#include "store/write/windows.h"

#define TURN_NS INT64_C(4000000)
/* While the store is nearly at its cap, retention gets a longer turn, and recording waits for
 * it. */
#define URGENT_TURN_NS INT64_C(40000000)
#define NAMES_PATIENCE_NS INT64_C(5000000000)

enum { AT_ONCE_MS = 1, SETTLED_MS = 500, AGE_CHECK_MS = 1000, RETRY_MS = 1000 };

struct maintenance {
    struct producer_table *producer_table;
    struct sampler_table *sampler_table;
    struct database *database;
    struct symbols *symbols;
    struct checkpointer *checkpointer;
    struct watcher *watcher;
    int64_t watched_at, watched_changes;
    struct indexer *indexer;
    struct retention retention;
    struct wall_clock wall_clock;
    bool expects_removal, has_said_pinned;
    int64_t failed_at;
    int64_t settled_at, settled_changes; /* when there was last nothing to do */
};

struct maintenance *maintenance_new(struct producer_table *producer_table,
                                    struct sampler_table *sampler_table, struct symbols *symbols,
                                    struct checkpointer *checkpointer) {
    struct maintenance *maintenance = g_new(struct maintenance, 1);
    *maintenance = (struct maintenance){producer_table,
                                        sampler_table,
                                        producer_table->database,
                                        symbols,
                                        checkpointer,
                                        watcher_new(producer_table->database),
                                        .indexer = indexer_new(producer_table->database),
                                        .wall_clock = wall_clock_start(producer_table->database),
                                        .expects_removal = true};
    return maintenance;
}

void maintenance_free(struct maintenance *maintenance) {
    if (!maintenance)
        return;
    watcher_free(maintenance->watcher);
    indexer_free(maintenance->indexer);
    g_free(maintenance);
}

static void renew_watcher(struct maintenance *maintenance) {
    watcher_free(maintenance->watcher);
    maintenance->watcher = watcher_new(maintenance->database);
}

static bool commit_quietly(struct maintenance *maintenance) {
    struct error err;
    bool committed = database_commit(maintenance->database, &err) == 0;
    if (!committed && !maintenance->failed_at)
        log_line("cannot apply retention or watches: %s", err.text);
    maintenance->failed_at = committed ? 0 : clock_now();
    return committed;
}

static void watch(struct maintenance *maintenance) {
    sqlite3 *handle = maintenance->database->handle;
    maintenance->watched_at = clock_now();
    if (!maintenance->watcher || maintenance->watched_changes == sqlite3_total_changes(handle))
        return;
    database_begin_writing(maintenance->database);
    watcher_catch_up(maintenance->watcher);
    if (commit_quietly(maintenance))
        maintenance->watched_changes = sqlite3_total_changes(handle);
    else
        renew_watcher(maintenance);
}

int maintenance_change_watches(struct maintenance *maintenance,
                               void (*change)(struct database *database, void *data), void *data,
                               struct error *err) {
    watch(maintenance);
    database_begin_writing(maintenance->database);
    watches_skip_stored(maintenance->database);
    change(maintenance->database, data);
    int result = database_commit(maintenance->database, err);
    renew_watcher(maintenance);
    return result;
}

static void configure_watches(struct database *database, void *data) {
    const struct policy *policy = data;
    watches_configure(database, policy->watches, policy->n_watches);
}

void maintenance_set_policy(struct maintenance *maintenance, const struct policy *policy) {
    maintenance->settled_at = 0;
    maintenance->retention.max_bytes = policy->max_bytes;
    maintenance->retention.max_age_ns = policy->max_age_ns;
    checkpointer_limit(maintenance->checkpointer, retention_log_bytes(policy->max_bytes));
    name_quota_update(maintenance->producer_table->names, maintenance->database, policy->max_bytes);
    struct error err;
    if ((maintenance->watcher || policy->n_watches) &&
        maintenance_change_watches(maintenance, configure_watches, (void *)policy, &err) < 0)
        log_line("cannot set the watches: %s", err.text);
}

void maintenance_expect_removal(struct maintenance *maintenance) {
    maintenance->expects_removal = true;
    maintenance->settled_at = 0;
}

uint64_t maintenance_batch_bytes(const struct maintenance *maintenance) {
    int64_t cap = maintenance->retention.max_bytes;
    return cap ? (uint64_t)retention_batch_bytes(cap) : UINT64_MAX;
}

/* Closes the open windows that are larger than @larger_than, and all those of @uid unless that is
 * -1. */
static void close_windows(struct maintenance *maintenance, int64_t larger_than, int64_t uid) {
    g_autoptr(GArray) processes = windows_list_open(maintenance->database, larger_than, uid);
    ARRAY_FOR_EACH(const int64_t, process, processes) {
        sampler_table_close_window(maintenance->sampler_table, *process);
        POINTERS_FOR_EACH(struct producer, producer, maintenance->producer_table->producers)
            if (producer->id == *process)
                producer->closes_window = producer->has_news = producer->wants_commit = true;
    }
}

static void cut_off(struct maintenance *maintenance, int64_t process) {
    POINTERS_FOR_EACH(struct producer, producer, maintenance->producer_table->producers)
        if (producer->id == process)
            producer_cut_off(producer, "the threads, open zones and names of its user's running "
                                       "programs fill that user's share of the store");
}

static enum retention_result retain(struct maintenance *maintenance, int64_t now_unix_ns) {
    struct retention *retention = &maintenance->retention;
    bool urgent = retention->max_bytes &&
                  database_size(maintenance->database).used > retention->max_bytes / 100 * 92;
    int64_t deadline = clock_now() + (urgent ? URGENT_TURN_NS : TURN_NS);
    enum retention_result result;
    database_begin_writing(maintenance->database);
    do
        result = retention_step(retention, maintenance->database, now_unix_ns);
    while (result == RETENTION_MORE && clock_now() < deadline && !maintenance->database->failure);
    if (!commit_quietly(maintenance))
        return RETENTION_MORE;
    if (retention->has_taken_pinned && !maintenance->has_said_pinned)
        log_line("pinned runs fill the store's cap, so the oldest events of uid %lld, who has "
                 "pinned most, are being removed",
                 (long long)retention->pinned_uid);
    maintenance->has_said_pinned = retention->has_taken_pinned;
    return result;
}

static uint64_t watch_and_retain(struct maintenance *maintenance) {
    const struct retention *retention = &maintenance->retention;
    wall_clock_follow(&maintenance->wall_clock, maintenance->database);
    /* Most passes store nothing, so skip the work. Another process may have written to the store,
     * so check again soon. */
    if (maintenance->settled_changes == sqlite3_total_changes(maintenance->database->handle) &&
        clock_now() - maintenance->settled_at < SETTLED_MS * INT64_C(1000000))
        return SETTLED_MS;
    int64_t now_unix_ns = g_get_real_time() * 1000;
    bool is_due = (retention->max_bytes || retention->max_age_ns || maintenance->expects_removal) &&
                  retention_is_due(retention, maintenance->database, now_unix_ns);
    /* A function's first calls can be matched only once its name has been read. */
    bool is_watched = is_due || symbols_are_idle(maintenance->symbols) ||
                      clock_now() - maintenance->watched_at > NAMES_PATIENCE_NS;
    if (is_watched)
        watch(maintenance);
    enum retention_result result = is_due ? retain(maintenance, now_unix_ns) : RETENTION_DONE;
    if (retention->max_bytes)
        close_windows(maintenance, retention_window_bytes(retention->max_bytes),
                      result == RETENTION_NEEDS_WINDOWS ? retention->uid : -1);
    if (result == RETENTION_NEEDS_CUT_OFF)
        cut_off(maintenance, retention->process);
    name_quota_update(maintenance->producer_table->names, maintenance->database,
                      retention->max_bytes);
    /* A failed read must not be taken for the next commit's failure. */
    database_check(maintenance->database, &(struct error){0});
    maintenance->expects_removal &= result != RETENTION_DONE;
    maintenance->settled_at = is_due || !is_watched ? 0 : clock_now();
    maintenance->settled_changes = sqlite3_total_changes(maintenance->database->handle);
    return result != RETENTION_DONE ? AT_ONCE_MS
           : retention->max_age_ns  ? AGE_CHECK_MS
                                    : UINT64_MAX;
}

uint64_t maintenance_run(struct maintenance *maintenance) {
    if (maintenance->failed_at &&
        clock_now() - maintenance->failed_at < RETRY_MS * INT64_C(1000000))
        return RETRY_MS;
    uint64_t wait_ms = watch_and_retain(maintenance);
    uint64_t indexer_wait_ms = indexer_run(maintenance->indexer);
    return MIN(wait_ms, indexer_wait_ms);
}
