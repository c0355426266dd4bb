#include "symbols/module_file.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>

enum { NEW_FILE_S = 24 * 3600, MAX_COPY_BYTES = 64 << 20, MAX_COPIED_BYTES = 256 << 20 };

void module_file_clear(struct module_file *file) {
    close_cleanup(&file->fd);
    close_cleanup(&file->root_fd);
    for (size_t i = 0; i < file->n_debug_fds; i++)
        close(file->debug_fds[i]);
    g_free(file->path);
    *file = (struct module_file){.fd = -1, .root_fd = -1};
}

int module_file_reopen(int path_fd) {
    CLEANUP(close) int place = path_fd;
    struct stat status;
    if (place < 0 || fstat(place, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", place);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int module_file_open_in_root(int root_fd, const char *path) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    return module_file_reopen((int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how)));
}

int module_file_copy(int fd, const struct stat *status, size_t *copied_bytes) {
    size_t size = (size_t)status->st_size;
    struct rlimit limit;
    if (!S_ISREG(status->st_mode) || status->st_mtime < time(NULL) - NEW_FILE_S ||
        size > MAX_COPY_BYTES || *copied_bytes + size > MAX_COPIED_BYTES ||
        getrlimit(RLIMIT_FSIZE, &limit) != 0 || size > limit.rlim_cur)
        return -1;
    CLEANUP(close) int copy = memfd_create("module", MFD_CLOEXEC);
    struct stat after;
    if (copy < 0 || sendfile(copy, fd, &(off_t){0}, size) != status->st_size ||
        fstat(fd, &after) != 0 || file_time_ns(after.st_mtim) != file_time_ns(status->st_mtim))
        return -1;
    *copied_bytes += size;
    return steal_fd(&copy);
}
