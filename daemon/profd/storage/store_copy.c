#include "storage/store_copy.h"

#include "base/file_access.h"
#include "storage/store_files.h"
#include "store/db/disk.h"
#include "store/db/file_lock.h"
#include "store/db/wal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>

#define COPY_ENDING "-profd-copy"

/* The thread stops once a round has found few new frames. */
enum { MAX_ROUNDS = 8, FEW_FRAMES = 1024, BAR_TRIES = 100, BAR_PAUSE_US = 1000 };

struct store_copy {
    char *store_path, *path;
    int lock, wal, file;
    struct wal_place applied;
    GThread *thread;
    atomic_bool is_ready;
    int result; /* the thread's */
};

static void join(struct store_copy *copy) {
    if (copy->thread)
        g_thread_join(STEAL(copy->thread));
}

void store_copy_free(struct store_copy *copy) {
    if (!copy)
        return;
    join(copy);
    if (copy->file >= 0)
        unlink(copy->path);
    close_cleanup(&copy->file);
    close_cleanup(&copy->wal);
    g_free(copy->store_path);
    g_free(copy->path);
    g_free(copy);
}

void store_copy_remove_stale(const char *store_path) {
    disk_unlink(store_path, COPY_ENDING);
}

static int catch_up(struct store_copy *copy) {
    struct wal_place end = wal_file_end(copy->wal, copy->applied);
    int result = wal_file_apply(copy->wal, &copy->applied, &end, copy->file);
    if (!wal_file_still_has(copy->wal, &copy->applied))
        return -ESTALE;
    TRY(result);
    copy->applied = end;
    return fsync(copy->file) == 0 ? 0 : -errno;
}

/* A checkpoint may change the store while this copies it, but only in pages that are also in the
 * WAL, which is applied afterwards. */
static void *make_copy(void *data) {
    struct store_copy *copy = data;
    copy->result = disk_copy(copy->lock, copy->file);
    for (int round = 0; round < MAX_ROUNDS && copy->result == 0; round++) {
        int64_t before = copy->applied.frames;
        copy->result = catch_up(copy);
        if (round > 0 && copy->applied.frames - before < FEW_FRAMES)
            break;
    }
    atomic_store(&copy->is_ready, true);
    return NULL;
}

static int cannot_copy(const struct store_copy *copy, int code, struct error *err) {
    return error_set(err, code, "cannot make the copy %s: %s", copy->path, g_strerror(-code));
}

int store_copy_start(struct store_copy **out, const char *store_path, int lock, struct error *err) {
    CLEANUP(store_copy_free) struct store_copy *copy = g_new(struct store_copy, 1);
    *copy = (struct store_copy){g_strdup(store_path), g_strconcat(store_path, COPY_ENDING, NULL),
                                lock, .wal = -1, .file = -1};
    /* The copy may grow by the size of the WAL, and must then have room for its own WAL. */
    if (disk_room(store_path).free <
        disk_file_bytes(store_path, "") + disk_file_bytes(store_path, "-wal") + DISK_LITTLE_BYTES)
        return cannot_copy(copy, -ENOSPC, err);
    g_autofree char *wal = g_strconcat(store_path, "-wal", NULL);
    if ((copy->wal = open(wal, O_RDONLY | O_CLOEXEC)) < 0 && errno != ENOENT)
        return cannot_copy(copy, -errno, err);
    unlink(copy->path);
    copy->file = file_lock_take(copy->path, copy->path, 0600, err);
    int result = copy->file < 0 ? copy->file : file_access_copy(copy->file, store_path);
    if (result < 0)
        return cannot_copy(copy, result, err);
    copy->applied = wal_file_start(copy->wal);
    copy->thread = g_thread_new("copy", make_copy, copy);
    *out = STEAL(copy);
    return 0;
}

bool store_copy_is_ready(const struct store_copy *copy) {
    return atomic_load(&copy->is_ready);
}

/* A connection that is starting to read holds this lock for a moment. */
static bool bar_newcomers(int fd) {
    for (int tries = 0; tries < BAR_TRIES; tries++, g_usleep(BAR_PAUSE_US))
        if (file_lock_bar(fd, FILE_LOCK_BAR_NEWCOMERS))
            return true;
    return false;
}

static void sync_folder(const char *path) {
    g_autofree char *name = g_path_get_dirname(path);
    CLEANUP(close) int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0)
        fsync(folder);
}

/* A crash after the rename leaves the copy beside the old WAL. That is harmless, because the copy
 * already has the same pages. */
static int put_in_place(struct store_copy *copy) {
    TRY(catch_up(copy));
    if (!store_files_is_named(copy->lock, copy->store_path, ""))
        return -ESTALE;
    /* This only reserves a descriptor number. Duplicating the store's descriptor could mean closing
     * it on failure, which would drop SQLite's locks. */
    CLEANUP(close) int old = fcntl(copy->file, F_DUPFD_CLOEXEC, 0);
    if (old < 0 || !bar_newcomers(copy->file) || !bar_newcomers(copy->lock) ||
        rename(copy->path, copy->store_path) != 0) {
        int cause = errno;
        file_lock_bar(copy->lock, FILE_LOCK_BAR_NOBODY);
        return -cause;
    }
    /* An import that has the write lock may have committed just before the rename. */
    catch_up(copy);
    sync_folder(copy->store_path);
    disk_unlink(copy->store_path, "-shm");
    disk_unlink(copy->store_path, "-wal");
    dup3(copy->lock, old, O_CLOEXEC);
    dup3(copy->file, copy->lock, O_CLOEXEC);
    close(steal_fd(&copy->file));
    file_lock_bar(copy->lock, FILE_LOCK_BAR_NOBODY);
    return steal_fd(&old);
}

int store_copy_finish(struct store_copy *copy, struct error *err) {
    join(copy);
    int result = copy->result < 0 ? copy->result : put_in_place(copy);
    return result < 0 ? cannot_copy(copy, result, err) : result;
}
