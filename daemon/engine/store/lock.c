#include "store/lock.h"

#include "base/cleanup.h"
#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static struct flock lock_of_this_process(void) {
    return (struct flock){
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = (off_t)1 << 60, .l_len = getpid()};
}

int lock_take(const char *path, const char *what, unsigned mode, struct error *err) {
    CLEANUP(close) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, mode);
    if (fd < 0)
        return error_set(err, -errno, "cannot write %s: %s", what, g_strerror(errno));
    struct flock lock = lock_of_this_process();
    if (fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return steal_fd(&fd);
    if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_OFD_GETLK, &lock) != 0)
        return error_set(err, -errno, "cannot lock %s: %s", what, g_strerror(errno));
    return error_set(err, -EBUSY, "%s is in use by another profd (pid %lld)", what,
                     (long long)lock.l_len);
}

/* One for each file, and never closed, since SQLite may have the file open by now. */
static int lasting_descriptor(const char *path) {
    static GMutex mutex;
    static GArray *kept;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&mutex);
    struct stat wanted, known;
    if (stat(path, &wanted) != 0 || !S_ISREG(wanted.st_mode))
        return -1;
    kept = kept ? kept : g_array_new(FALSE, FALSE, sizeof(int));
    ARRAY_FOR_EACH(const int, fd, kept)
        if (fstat(*fd, &known) == 0 && known.st_dev == wanted.st_dev &&
            known.st_ino == wanted.st_ino)
            return *fd;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0)
        g_array_append_val(kept, fd);
    return fd;
}

bool lock_is_held(const char *path) {
    int fd = lasting_descriptor(path);
    struct flock lock = lock_of_this_process();
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

pid_t lock_find_reader(const char *path) {
    /* The page that SQLite's file format keeps for locks. */
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 1 << 30, .l_len = 512};
    int fd = lasting_descriptor(path);
    return fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? MAX(lock.l_pid, 0)
                                                                               : 0;
}
