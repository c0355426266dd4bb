#include "storage/checkpoint.h"

#include "store/db/disk.h"

#include <stdatomic.h>

/* A WAL restarts only when all of it has been checkpointed, and the checkpoint thread can never
 * catch up with a busy writer. So past FINISH_PAGES, the writer finishes the checkpoint itself.
 * Past WAIT_PAGES, it first waits for the checkpoint thread, which a slow disk may be holding
 * up. */
enum {
    PAGE_BYTES = 4096,
    FINISH_PAGES = 8192,
    MIN_FINISH_PAGES = 32,
    WAIT_PAGES = 40960,
    READER_PATIENCE_MS = 20,
};

struct checkpointer {
    struct database *writer, *own;
    GThread *thread;
    GMutex mutex;
    GCond changed;
    bool wanted, stopping;
    int start_pages, finish_pages, wait_pages;
    int next_start, next_finish;
    atomic_int pages;
};

static void *checkpointer_run(void *data) {
    struct checkpointer *checkpointer = data;
    g_mutex_lock(&checkpointer->mutex);
    while (!checkpointer->stopping) {
        if (!checkpointer->wanted) {
            g_cond_wait(&checkpointer->changed, &checkpointer->mutex);
            continue;
        }
        g_mutex_unlock(&checkpointer->mutex);
        sqlite3_wal_checkpoint_v2(checkpointer->own->handle, NULL, SQLITE_CHECKPOINT_PASSIVE, NULL,
                                  NULL);
        g_mutex_lock(&checkpointer->mutex);
        checkpointer->wanted = false;
        g_cond_signal(&checkpointer->changed);
    }
    g_mutex_unlock(&checkpointer->mutex);
    return NULL;
}

static bool finish(struct database *writer) {
    int patience_ms = writer->patience_ms;
    writer->patience_ms = READER_PATIENCE_MS;
    int result =
        sqlite3_wal_checkpoint_v2(writer->handle, "main", SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    writer->patience_ms = patience_ms;
    return result != SQLITE_BUSY;
}

bool checkpointer_finish(struct checkpointer *checkpointer) {
    g_mutex_lock(&checkpointer->mutex);
    while (checkpointer->wanted)
        g_cond_wait(&checkpointer->changed, &checkpointer->mutex);
    g_mutex_unlock(&checkpointer->mutex);
    return finish(checkpointer->writer);
}

static void note_new_wal(struct checkpointer *checkpointer) {
    checkpointer->next_start = checkpointer->start_pages;
    checkpointer->next_finish = checkpointer->finish_pages;
    /* Reserve it again each time, since SQLite may have truncated the file. */
    disk_reserve_wal(checkpointer->writer->real_path);
}

static int on_commit(void *data, sqlite3 *handle, const char *name, int pages) {
    (void)handle, (void)name;
    struct checkpointer *checkpointer = data;
    if (pages < atomic_exchange(&checkpointer->pages, pages))
        note_new_wal(checkpointer);
    g_mutex_lock(&checkpointer->mutex);
    while (checkpointer->wanted && pages >= checkpointer->wait_pages)
        g_cond_wait(&checkpointer->changed, &checkpointer->mutex);
    bool busy = checkpointer->wanted, finishes = !busy && pages >= checkpointer->next_finish;
    if (!busy && !finishes && pages >= checkpointer->next_start) {
        checkpointer->next_start = pages + checkpointer->start_pages;
        checkpointer->wanted = true;
        g_cond_signal(&checkpointer->changed);
    }
    g_mutex_unlock(&checkpointer->mutex);
    if (finishes) {
        finish(checkpointer->writer);
        checkpointer->next_finish = pages + checkpointer->start_pages;
    }
    return SQLITE_OK;
}

static void limit_file(struct checkpointer *checkpointer) {
    g_autofree char *sql =
        g_strdup_printf("PRAGMA journal_size_limit = %d", checkpointer->finish_pages * PAGE_BYTES);
    if (checkpointer->own)
        sqlite3_exec(checkpointer->writer->handle, sql, NULL, NULL, NULL);
}

void checkpointer_limit(struct checkpointer *checkpointer, int64_t bytes) {
    int64_t pages = bytes ? MIN(bytes / PAGE_BYTES, WAIT_PAGES) : WAIT_PAGES;
    checkpointer->finish_pages = (int)CLAMP(pages / 2, MIN_FINISH_PAGES, FINISH_PAGES);
    checkpointer->wait_pages = (int)MAX(pages, checkpointer->finish_pages);
    checkpointer->start_pages = MIN(checkpointer->finish_pages / 2, FINISH_PAGES / 8);
    checkpointer->next_start = checkpointer->start_pages;
    checkpointer->next_finish = checkpointer->finish_pages;
    limit_file(checkpointer);
}

struct checkpointer *checkpointer_new(struct database *writer) {
    struct checkpointer *checkpointer = g_new0(struct checkpointer, 1);
    checkpointer->writer = writer;
    g_mutex_init(&checkpointer->mutex);
    g_cond_init(&checkpointer->changed);
    checkpointer_limit(checkpointer, 0);
    return checkpointer;
}

int checkpointer_attach(struct checkpointer *checkpointer, struct error *err) {
    TRY(database_open_for_writing(&checkpointer->own, checkpointer->writer->path, err));
    database_keep_wal(checkpointer->own);
    checkpointer->writer->has_checkpointer = true;
    checkpointer->stopping = checkpointer->wanted = false;
    checkpointer->thread = g_thread_new("checkpoint", checkpointer_run, checkpointer);
    limit_file(checkpointer);
    note_new_wal(checkpointer);
    sqlite3_wal_hook(checkpointer->writer->handle, on_commit, checkpointer);
    return 0;
}

int64_t checkpointer_wal_bytes(struct checkpointer *checkpointer) {
    return (int64_t)atomic_load(&checkpointer->pages) * PAGE_BYTES;
}

void checkpointer_detach(struct checkpointer *checkpointer) {
    if (!checkpointer->own)
        return;
    sqlite3_wal_hook(checkpointer->writer->handle, NULL, NULL);
    g_mutex_lock(&checkpointer->mutex);
    checkpointer->stopping = true;
    g_cond_signal(&checkpointer->changed);
    g_mutex_unlock(&checkpointer->mutex);
    g_thread_join(checkpointer->thread);
    g_clear_pointer(&checkpointer->own, database_free);
    checkpointer->writer->has_checkpointer = false;
    atomic_store(&checkpointer->pages, 0);
}

void checkpointer_free(struct checkpointer *checkpointer) {
    if (!checkpointer)
        return;
    checkpointer_detach(checkpointer);
    g_mutex_clear(&checkpointer->mutex);
    g_cond_clear(&checkpointer->changed);
    g_free(checkpointer);
}
