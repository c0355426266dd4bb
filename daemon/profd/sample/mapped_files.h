/* mapped_files.h: the files that sampled processes have mapped. Each is opened while its process
 * still runs, through that process's view of the file system. A path is only a hint: the opened
 * file must have the mapped inode, and must not have been written since it was mapped. */
#pragma once

#include "symbols/module_file.h"

#include <glib.h>
#include <stdint.h>
#include <sys/stat.h>

struct mapping {
    uint64_t start, end, offset;
    const struct module_file *file; /* does not change, and lasts as long as the code_files */
};

struct mapped_files;

struct mapped_files *mapped_files_new(void);
void mapped_files_free(struct mapped_files *files);

struct mapped_name {
    const char *path;
    uint64_t device, inode;
    int64_t time; /* when it was seen mapped */
};

/* Sets the mapping's file. @root_fd is the process's root as last seen, or -1. */
void mapped_files_find(struct mapped_files *files, uint32_t tid, int root_fd,
                       const struct mapped_name *name, struct mapping *mapping);
