#include "store/lock.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>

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
    if (errno != EAGAIN || fcntl(fd, F_OFD_GETLK, &lock) != 0)
        return error_set(err, -errno, "cannot lock %s: %s", what, g_strerror(errno));
    return error_set(err, -EBUSY, "%s is in use by another profd (pid %lld)", what,
                     (long long)lock.l_len);
}

bool lock_is_held(const char *path) {
    CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct flock lock = lock_of_this_process();
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
