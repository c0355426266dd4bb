#include "maintain/indexer.h"

#include "analysis/index_job.h"
#include "proto/ticks.h"
#include "ring/clock.h"
#include "store/write/tracker_snapshots.h"

/* After a job, it rests for this many times the job's CPU time. */
enum { REST_FACTOR = 9 };
/* It looks for new windows only this often, since a job for several costs little more than for one.
 */
enum { LOOK_EVERY_MS = 250 };
enum { JOB_POLL_MS = 10, AT_ONCE_MS = 1 };

struct indexer {
    struct database *database;
    int64_t last_window, seen_changes;
    GQueue waiting;         /* the ids of processes that may need a job */
    GHashTable *is_waiting; /* the same, as a set */
    int64_t rests_until, looks_at;

    GHashTable *given_up; /* for index_job_new() */

    struct index_job *job; /* or NULL */
    int64_t process;
    GThread *thread;
    char *path;
    int64_t job_cpu_ns;
    atomic_bool is_done, must_stop;
};

struct indexer *indexer_new(struct database *database) {
    struct indexer *indexer = g_new(struct indexer, 1);
    *indexer = (struct indexer){database, .seen_changes = -1, .is_waiting = map_new(NULL),
                                .given_up = map_new(NULL), .path = g_strdup(database->path)};
    return indexer;
}

void indexer_free(struct indexer *indexer) {
    atomic_store(&indexer->must_stop, true);
    if (indexer->thread)
        g_thread_join(indexer->thread);
    index_job_free(indexer->job);
    g_hash_table_unref(indexer->given_up);
    g_queue_clear(&indexer->waiting);
    g_hash_table_unref(indexer->is_waiting);
    g_free(indexer->path);
    g_free(indexer);
}

static void *run_job(void *data) {
    struct indexer *indexer = data;
    struct database *own;
    if (database_open_for_reading(&own, indexer->path, &(struct error){0}) == 0) {
        index_job_run(indexer->job, own, &indexer->must_stop);
        database_free(own);
    }
    indexer->job_cpu_ns = (int64_t)clock_ns(CLOCK_THREAD_CPUTIME_ID);
    atomic_store(&indexer->is_done, true);
    return NULL;
}

static void add_waiting(struct indexer *indexer, int64_t process) {
    if (g_hash_table_add(indexer->is_waiting, GSIZE_TO_POINTER(process)))
        g_queue_push_tail(&indexer->waiting, GSIZE_TO_POINTER(process));
}

static void finish_job(struct indexer *indexer) {
    if (indexer->thread) {
        g_thread_join(STEAL(indexer->thread));
        indexer->rests_until = clock_now() + REST_FACTOR * indexer->job_cpu_ns;
    }
    database_begin_writing(indexer->database);
    bool stored = index_job_store(indexer->job, indexer->database);
    /* After a failure, the process's next window brings another try. */
    if (database_commit(indexer->database, &(struct error){0}) == 0 && stored)
        add_waiting(indexer, indexer->process);
    g_clear_pointer(&indexer->job, index_job_free);
}

static void start_job(struct indexer *indexer) {
    void *process = g_queue_pop_head(&indexer->waiting);
    g_hash_table_remove(indexer->is_waiting, process);
    indexer->process = (int64_t)GPOINTER_TO_SIZE(process);
    indexer->job = index_job_new(indexer->database, indexer->process, indexer->given_up);
    if (database_check(indexer->database, &(struct error){0}) < 0)
        g_clear_pointer(&indexer->job, index_job_free);
    if (!indexer->job)
        return;
    atomic_store(&indexer->is_done, false);
    if (index_job_has_events(indexer->job))
        indexer->thread = g_thread_new("indexer", run_job, indexer);
    else
        finish_job(indexer);
}

static bool has_news(const struct indexer *indexer) {
    return indexer->seen_changes != sqlite3_total_changes(indexer->database->handle);
}

/* Returns whether more windows are left to look at. */
static bool look_at_windows(struct indexer *indexer) {
    g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(int64_t));
    bool has_more =
        tracker_snapshots_list_changed(indexer->database, &indexer->last_window, processes);
    ARRAY_FOR_EACH(const int64_t, process, processes)
        add_waiting(indexer, *process);
    has_more &= database_check(indexer->database, &(struct error){0}) == 0;
    indexer->seen_changes = has_more ? -1 : sqlite3_total_changes(indexer->database->handle);
    return has_more;
}

uint64_t indexer_run(struct indexer *indexer) {
    const int64_t turn_ns = 2000000, ms = 1000000;
    if (!indexer->database->is_prepared)
        return UINT64_MAX;
    if (indexer->job && atomic_load(&indexer->is_done))
        finish_job(indexer);
    if (indexer->job)
        return JOB_POLL_MS;
    int64_t now = clock_now();
    if (now < indexer->rests_until)
        return (uint64_t)((indexer->rests_until - now) / ms + 1);
    if (now >= indexer->looks_at && has_news(indexer) && !look_at_windows(indexer))
        indexer->looks_at = now + LOOK_EVERY_MS * ms;
    while (!indexer->job && indexer->waiting.length && clock_now() - now < turn_ns)
        start_job(indexer);
    if (indexer->job || indexer->waiting.length)
        return indexer->job ? JOB_POLL_MS : AT_ONCE_MS;
    return has_news(indexer) ? (uint64_t)(MAX(indexer->looks_at - now, 0) / ms + 1) : UINT64_MAX;
}
