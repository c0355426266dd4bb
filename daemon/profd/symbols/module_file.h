/* module_file.h: an open program or library, with the means to find its separate debug file. */
#pragma once

#include "proto/debug_paths.h"

#include <sys/stat.h>

struct module_file {
    int fd;     /* -1 if the file could not be opened */
    char *path; /* as the process sees it; NULL if that is unknown */
    /* Debug files are looked for under this folder, the process's root. Only the sampler has one:
     * the daemon opens no path that a peer names, and leaves this at -1. */
    int root_fd;
    /* What the process itself found at the debug paths. These are checked before use. */
    int debug_fds[DEBUG_PATHS];
    size_t n_debug_fds;
    /* The file's mtime when its code was loaded, or 0. It tells if the file has been overwritten.
     */
    uint64_t modified_ns;
};

/* Closes the descriptors and frees the path. */
void module_file_clear(struct module_file *file);

/* Both open a regular file for reading, and return -1 for anything else. module_file_reopen() takes
 * ownership of an O_PATH descriptor, which lets it check the type first, since merely opening a
 * device or a pipe has side effects. The second function resolves its path without leaving
 * @root_fd. */
int module_file_reopen(int path_fd);
int module_file_open_in_root(int root_fd, const char *path);

static inline uint64_t file_time_ns(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Names are looked up a little after the code ran, and by then `cp` may have overwritten its file.
 * So this returns a copy in memory of a file that is new, and hence likely to change again, and
 * adds the size to *@copied_bytes. It returns -1 for an old file, and when the sizes grow too
 * large. */
int module_file_copy(int fd, const struct stat *status, size_t *copied_bytes);
