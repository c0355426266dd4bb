#include "store/db/file_lock.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "base/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* The bytes that SQLite's file format keeps for locks, in the store and in its -shm file. */
enum { PENDING_BYTE = 1 << 30, RESERVED_BYTE, FILE_LOCK_BYTES = 512 };
enum { WAL_WRITE_BYTE = 120, WAL_FIRST_READ_BYTE = 123, WAL_READ_BYTES = 5 };

static GMutex lasting_mutex;
static GArray *lasting;

#define DAEMON_BYTE ((off_t)1 << 60)
#define IMPORT_BYTE ((off_t)1 << 59)

static struct flock lock_of_this_process(off_t start) {
    return (struct flock){.l_type = F_WRLCK, .l_start = start, .l_len = getpid()};
}

bool file_lock_take_import_turn(int fd) {
    struct flock lock = lock_of_this_process(IMPORT_BYTE);
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

int file_lock_take(const char *path, const char *what, unsigned mode, struct error *err) {
    CLEANUP(close) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, mode);
    if (fd < 0)
        return error_set(err, -errno, "cannot write %s: %s", what, g_strerror(errno));
    struct flock lock = lock_of_this_process(DAEMON_BYTE);
    if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return steal_fd(&fd);
    if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_OFD_GETLK, &lock) != 0)
        return error_set(err, -errno, "cannot lock %s: %s", what, g_strerror(errno));
    return error_set(err, -EBUSY, "%s " LOCK_IN_USE " (pid %lld)", what, (long long)lock.l_len);
}

int file_lock_lasting_descriptor(const char *path) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lasting_mutex);
    struct stat wanted, known;
    if (stat(path, &wanted) != 0 || !S_ISREG(wanted.st_mode))
        return -1;
    lasting = lasting ? lasting : g_array_new(FALSE, FALSE, sizeof(int));
    ARRAY_FOR_EACH(const int, fd, lasting)
        if (fstat(*fd, &known) == 0 && known.st_dev == wanted.st_dev &&
            known.st_ino == wanted.st_ino)
            return *fd;
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0)
        g_array_append_val(lasting, fd);
    return fd;
}

void file_lock_close_deleted(int spared) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lasting_mutex);
    for (guint i = lasting ? lasting->len : 0; i-- > 0;) {
        struct stat status;
        int fd = g_array_index(lasting, int, i);
        if (fd != spared && fstat(fd, &status) == 0 && status.st_nlink == 0) {
            close(fd);
            g_array_remove_index_fast(lasting, i);
        }
    }
}

/* The pid that holds one of profd's own locks, as numbered in the holder's pid namespace; or 0. */
static pid_t find_owner(const char *path, off_t start) {
    int fd = file_lock_lasting_descriptor(path);
    struct flock lock = lock_of_this_process(start);
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK
               ? (pid_t)MAX(lock.l_len, 1)
               : 0;
}

pid_t file_lock_find_daemon(const char *path) {
    return find_owner(path, DAEMON_BYTE);
}

bool file_lock_is_held(const char *path) {
    return file_lock_find_daemon(path);
}

static pid_t find_holder(const char *path, const char *ending, off_t start, off_t length) {
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *file = g_strconcat(real ? real : path, ending, NULL);
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    int fd = file_lock_lasting_descriptor(file);
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? MAX(lock.l_pid, 0)
                                                                               : 0;
}

pid_t file_lock_find_reader(const char *path) {
    return find_holder(path, "", PENDING_BYTE, FILE_LOCK_BYTES);
}

pid_t file_lock_find_wal_reader(const char *path) {
    return find_holder(path, "-shm", WAL_FIRST_READ_BYTE, WAL_READ_BYTES);
}

pid_t file_lock_find_writer(const char *path) {
    pid_t pid = find_holder(path, "-shm", WAL_WRITE_BYTE, 1);
    return pid ? pid : find_holder(path, "", RESERVED_BYTE, 1);
}

pid_t file_lock_find_writing_import(const char *path) {
    pid_t import = find_owner(path, IMPORT_BYTE);
    return import && import == file_lock_find_writer(path) ? import : 0;
}

char *file_lock_describe_holder(pid_t pid) {
    if (!pid)
        return g_strdup("another program");
    g_autofree char *name = procfs_read((uint32_t)pid, "comm", NULL);
    if (!name[0] || !g_utf8_validate(name, -1, NULL))
        return g_strdup_printf("pid %d", pid);
    return g_strdup_printf("pid %d (%s)", pid, g_strchomp(name));
}

bool file_lock_bar(int fd, enum file_lock_bar whom) {
    struct flock lock = {.l_type = whom == FILE_LOCK_BAR_NOBODY ? F_UNLCK : F_WRLCK,
                         .l_start = PENDING_BYTE,
                         .l_len = whom == FILE_LOCK_BAR_NEWCOMERS ? 1 : FILE_LOCK_BYTES};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}
