/* module_file.h: an open program or library, with the means to find its separate debug file. */
#pragma once

#include "proto/debug_paths.h"

struct module_file {
    int fd;     /* -1 if the file could not be opened */
    char *path; /* as the process sees it; NULL if that is unknown */
    /* Debug files are looked for under this folder, the process's root. Only the sampler has one:
     * the daemon opens no path that a peer names, and leaves this at -1. */
    int root_fd;
    /* What the process itself found at the debug paths. These are checked before use. */
    int debug_fds[DEBUG_PATHS];
    size_t n_debug_fds;
};

/* Closes the descriptors and frees the path. */
void module_file_clear(struct module_file *file);

/* Both open a regular file for reading, and return -1 for anything else. The first takes over an
 * O_PATH descriptor, since merely opening a device or a pipe has effects. The second never leaves
 * @root_fd on the way. */
int module_file_reopen(int path_fd);
int module_file_open_in_root(int root_fd, const char *path);
