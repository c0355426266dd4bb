#include "symbols/module_file.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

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
