#include "store/db/disk.h"

#include "store/db/database.h"
#include "store/db/file_lock.h"
#include "store/db/wal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { WAL_RESERVE_BYTES = 2 * DISK_MIN_BYTES, COPY_STEP_BYTES = 64 << 20 };
/* Offsets in the header of an SQLite file. */
enum { JOURNAL_KIND = 18, USER_VERSION = 60, APPLICATION_ID = 68 };

struct disk_room disk_room(const char *path) {
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return (struct disk_room){INT64_MAX / 2, INT64_MAX / 2};
    /* File systems keep some blocks for root. */
    return (struct disk_room){
        (int64_t)((geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize),
        (int64_t)(disk.f_blocks * disk.f_frsize)};
}

int64_t disk_file_bytes(const char *path, const char *ending) {
    g_autofree char *file = g_strconcat(path, ending, NULL);
    struct stat status;
    return stat(file, &status) == 0 ? status.st_size : 0;
}

void disk_unlink(const char *path, const char *ending) {
    g_autofree char *file = g_strconcat(path, ending, NULL);
    unlink(file);
}

bool disk_reserve_store(const char *path, int64_t bytes) {
    /* st_blocks also counts the file system's own blocks, which SLACK_SHARE allows for. */
    enum {
        AHEAD_BYTES = 4 << 20,
        AMPLE_BYTES = 1 << 30,
        BUSY_BYTES = 256 << 10,
        SLACK_SHARE = 4096
    };
    struct stat status = {0};
    stat(path, &status);
    int64_t missing = bytes - status.st_size;
    if (missing <= 0 || status.st_blocks * 512 >= bytes + bytes / SLACK_SHARE + BUSY_BYTES)
        return true;
    /* A call for each commit would take several percent of a busy daemon's time. */
    if (missing > BUSY_BYTES && disk_room(path).free > AMPLE_BYTES)
        missing += AHEAD_BYTES;
    return fallocate(file_lock_lasting_descriptor(path), FALLOC_FL_KEEP_SIZE, status.st_size,
                     missing) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

/* SQLite holds no lock on the WAL file, so closing this descriptor cannot drop one. */
static int open_wal(const char *path, int flags) {
    g_autofree char *wal = g_strconcat(path, "-wal", NULL);
    return open(wal, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

void disk_reserve_wal(const char *path) {
    CLEANUP(close) int wal = open_wal(path, O_WRONLY);
    if (wal >= 0)
        fallocate(wal, FALLOC_FL_KEEP_SIZE, 0, WAL_RESERVE_BYTES);
}

int disk_copy(int from, int to) {
    off_t offset = 0;
    ssize_t copied;
    /* copy_file_range() shares blocks where the file system can; sendfile() works everywhere. */
    while (copy_file_range(from, &offset, to, NULL, COPY_STEP_BYTES, 0) > 0)
        continue;
    while ((copied = sendfile(to, from, &offset, COPY_STEP_BYTES)) > 0)
        continue;
    return copied < 0 ? -errno : 0;
}

/* Returns a descriptor of a copy of @wal on another disk, and its name for the caller to free. */
static int copy_elsewhere(int wal, char **name) {
    const char *const folders[] = {g_get_tmp_dir(), "/dev/shm"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *path = g_build_filename(folders[i], "profd-wal-XXXXXX", NULL);
        CLEANUP(close) int copy = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
        if (copy >= 0 && disk_copy(wal, copy) == 0 && fsync(copy) == 0) {
            *name = STEAL(path);
            return steal_fd(&copy);
        }
        if (copy >= 0)
            unlink(path);
    }
    return -1;
}

static int take_in_wal(const char *path, int store, struct error *err) {
    CLEANUP(close) int wal = open_wal(path, O_RDWR);
    if (wal < 0 && errno != ENOENT)
        return error_set(err, -errno, "cannot open %s-wal: %s", path, g_strerror(errno));
    struct wal_place start = wal_file_start(wal), end = wal_file_end(wal, start);
    int result = wal_file_apply(wal, &start, &end, store);
    g_autofree char *name = NULL;
    CLEANUP(close) int copy = result == -ENOSPC ? copy_elsewhere(wal, &name) : -1;
    /* The store grows by less than the size of its WAL, so truncating the WAL frees enough room. */
    if (copy >= 0) {
        log_line("%s-wal is in %s for a moment; copy it back if this is cut short", path, name);
        result = ftruncate(wal, 0) == 0 ? wal_file_apply(copy, &start, &end, store) : -errno;
    }
    if (result == 0 && fsync(store) != 0)
        result = -errno;
    if (result < 0 && name)
        return error_set(err, -EIO, "cannot write %s: %s; make room, and move %s back to %s-wal",
                         path, g_strerror(-result), name, path);
    if (result < 0)
        return error_set(err, result, "cannot write %s: %s", path, g_strerror(-result));
    if (name)
        unlink(name);
    return 0;
}

static uint32_t number_in_header(int store, off_t offset) {
    uint32_t number;
    return pread(store, &number, sizeof(number), offset) == sizeof(number) ? GUINT32_FROM_BE(number)
                                                                           : 0;
}

static int remove_wal(const char *path, int store, struct error *err) {
    TRY(take_in_wal(path, store, err));
    disk_unlink(path, "-wal");
    disk_unlink(path, "-shm");
    const uint8_t rollback_journal[] = {1, 1};
    if (pwrite(store, rollback_journal, sizeof(rollback_journal), JOURNAL_KIND) < 0)
        return error_set(err, -errno, "cannot write %s: %s", path, g_strerror(errno));
    return 0;
}

int disk_remove_wal(const char *path, struct error *err) {
    int store = file_lock_lasting_descriptor(path);
    /* Any other file is left for SQLite to refuse. */
    if (number_in_header(store, APPLICATION_ID) != STORE_APPLICATION_ID ||
        number_in_header(store, USER_VERSION) > STORE_VERSION)
        return 0;
    if (!file_lock_bar(store, FILE_LOCK_BAR_EVERYONE))
        return error_set(err, -EBUSY,
                         "%s: the disk is full, and another program has the store open", path);
    int result = remove_wal(path, store, err);
    file_lock_bar(store, FILE_LOCK_BAR_NOBODY);
    return result;
}
