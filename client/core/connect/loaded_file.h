/* loaded_file.h: opens the file that a module was loaded from. The loader's name for the file is
 * not enough: it may be relative to an earlier folder, or lead to a newer file, or to none. */
#pragma once

#include "proto/arena.h"

#include <dlfcn.h>

struct loaded_file {
    int fd;               /* -1 if there is no file */
    uint64_t modified_ns; /* its mtime, or 0 */
    char path[ARENA_PATH_BYTES + 1];
};

/* If the file is gone, @file gets a copy of the loaded headers and dynamic symbols. */
void loaded_file_open(struct loaded_file *file, const struct dl_find_object *object);
