#include "storage/store_files.h"

#include "store/db/disk.h"
#include "store/db/file_lock.h"
#include "store/db/wal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>

/* The start of the -shm file, by SQLite's published format. */
struct index_header {
    uint32_t version, unused, changes;
    uint8_t is_initialised, is_big_endian;
    uint16_t page_bytes;
    uint32_t frames, store_pages, frame_checksum[2], salt[2], checksum[2];
};

enum { INDEX_MIN_BYTES = 32768, WAL_SALT_OFFSET = 16, FRAME_SALT_OFFSET = 8 };
/* Each time that a WAL starts again, its first salt grows by one. */
enum { MAX_GENERATIONS_UNSEEN = 64 };

void store_files_init(struct store_files *files, int lock, bool uses_inotify) {
    *files = (struct store_files){lock, uses_inotify ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1,
                                  .watch = -1, .wal = -1, .index = -1};
}

void store_files_clear(struct store_files *files) {
    store_files_stop(files);
    close_cleanup(&files->changes);
}

int store_files_start(struct store_files *files, struct database *database, struct error *err) {
    store_files_stop(files);
    files->id = soundness_find_id(database);
    TRY(database_check(database, err));
    g_autofree char *wal = g_strconcat(database->real_path, "-wal", NULL);
    g_autofree char *index = g_strconcat(database->real_path, "-shm", NULL);
    /* A file system that cannot share memory gets no WAL. */
    if (((files->index = file_lock_lasting_descriptor(index)) < 0 ||
         (files->wal = open(wal, O_RDONLY | O_CLOEXEC)) < 0) &&
        errno != ENOENT)
        return error_set(err, -errno, "cannot open %s: %s", wal, g_strerror(errno));
    files->watch = inotify_add_watch(files->changes, database->real_path,
                                     IN_ATTRIB | IN_MOVE_SELF | IN_CLOSE_WRITE);
    store_files_check(files, database);
    return 0;
}

void store_files_stop(struct store_files *files) {
    if (files->watch >= 0)
        inotify_rm_watch(files->changes, files->watch);
    close_cleanup(&files->wal);
    *files =
        (struct store_files){files->store, files->changes, .watch = -1, .wal = -1, .index = -1};
}

void store_files_forget_changes(struct store_files *files) {
    for (char events[1024]; read(files->changes, events, sizeof(events)) > 0;)
        continue;
}

bool store_files_is_named(int fd, const char *path, const char *ending) {
    g_autofree char *name = g_strconcat(path, ending, NULL);
    struct stat named, open;
    if (stat(name, &named) != 0)
        return errno != ENOENT && errno != ENOTDIR; /* other errors say nothing of the file */
    return fstat(fd, &open) == 0 && named.st_dev == open.st_dev && named.st_ino == open.st_ino;
}

static int64_t size_of(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_size : INT64_MAX;
}

static struct index_header read_index(const struct store_files *files) {
    struct index_header header;
    return pread(files->index, &header, sizeof(header), 0) == sizeof(header)
               ? header
               : (struct index_header){0};
}

static bool has_salt(const struct store_files *files, int64_t offset,
                     const struct index_header *index) {
    uint32_t salt[2];
    return pread(files->wal, salt, sizeof(salt), offset) == sizeof(salt) &&
           memcmp(salt, index->salt, sizeof(salt)) == 0;
}

/* If a commit was under way during the truncation, the file is as long as before, but has a hole.
 * The hole then covers the last frame that we saw. */
static bool is_wal_truncated(struct store_files *files, const struct index_header *before) {
    int64_t frame_bytes = files->id.page_bytes + WAL_FRAME_HEADER_BYTES;
    int64_t needed = before->frames ? WAL_HEADER_BYTES + before->frames * frame_bytes : 0;
    uint32_t generation = needed ? GUINT32_FROM_BE(before->salt[0]) : 0;
    int64_t salt_offset = generation && generation == files->wal_generation && files->wal_bytes
                              ? files->wal_bytes - frame_bytes + FRAME_SALT_OFFSET
                              : WAL_SALT_OFFSET;
    if (!needed || (size_of(files->wal) >= needed && has_salt(files, salt_offset, before))) {
        files->wal_bytes = needed;
        return false;
    }
    /* If the index has changed, another connection may have just restarted the WAL in the normal
     * way. */
    struct index_header after = read_index(files);
    return memcmp(before, &after, sizeof(after)) == 0;
}

static int64_t bytes_of_pages(const struct store_files *files, const struct index_header *index) {
    return index->store_pages ? index->store_pages * files->id.page_bytes : INT64_MAX;
}

enum store_fault store_files_check(struct store_files *files, const struct database *database) {
    if (!store_files_is_named(files->store, database->path, ""))
        return STORE_FAULT_GONE;
    if (files->wal < 0)
        return STORE_FAULT_NONE;
    int64_t bytes = size_of(files->store);
    struct index_header index = read_index(files);
    if (bytes < files->id.page_offset + files->id.page_bytes || is_wal_truncated(files, &index))
        return STORE_FAULT_TRUNCATED;
    bool has_id = soundness_file_has_id(files->store, &files->id);
    if (files->has_had_id && !has_id)
        return STORE_FAULT_OVERWRITTEN;
    files->has_had_id = has_id;
    if (size_of(files->index) < INDEX_MIN_BYTES)
        return STORE_FAULT_SIDE_FILE;
    /* A checkpoint cuts the file down to the store's pages, and no further. */
    int64_t pages_bytes = bytes_of_pages(files, &index);
    if (database->has_met_damage || bytes < MIN(files->least_bytes, pages_bytes))
        return STORE_FAULT_DAMAGED;
    files->least_bytes = MIN(bytes, pages_bytes);
    files->wal_generation = index.frames ? GUINT32_FROM_BE(index.salt[0]) : 0;
    return store_files_is_named(files->wal, database->real_path, "-wal") &&
                   store_files_is_named(files->index, database->real_path, "-shm")
               ? STORE_FAULT_NONE
               : STORE_FAULT_SIDE_FILE;
}

bool store_files_prove_sound(struct store_files *files, struct database *database) {
    struct index_header index = read_index(files);
    if (!soundness_check(database))
        return false;
    /* An earlier backup that was copied in under our WAL may pass that check, but it has too few
     * pages. */
    struct database_size size = database_size(database);
    if (size.used + size.free < bytes_of_pages(files, &index))
        return false;
    files->least_bytes = 0;
    database->has_met_damage = false;
    return true;
}

int store_files_apply_wal(const struct store_files *files) {
    struct wal_place start = wal_file_start(files->wal), end = wal_file_end(files->wal, start);
    TRY(wal_file_apply(files->wal, &start, &end, files->store));
    return fsync(files->store) == 0 ? 0 : -errno;
}

/* `cp` keeps the inode when it puts another store's WAL there. */
static bool is_wal_ours(const struct store_files *files, const char *real_path) {
    uint32_t salt;
    return store_files_is_named(files->wal, real_path, "-wal") &&
           (!files->wal_generation ||
            pread(files->wal, &salt, sizeof(salt), WAL_SALT_OFFSET) != sizeof(salt) ||
            GUINT32_FROM_BE(salt) - files->wal_generation <= MAX_GENERATIONS_UNSEEN);
}

void store_files_remove_wal(const struct store_files *files, const char *real_path) {
    if (is_wal_ours(files, real_path))
        disk_unlink(real_path, "-wal");
    if (store_files_is_named(files->index, real_path, "-shm"))
        disk_unlink(real_path, "-shm");
}
