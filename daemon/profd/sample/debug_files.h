/* debug_files.h: finds a program's separate debug file, on this machine only. */
#pragma once

#include <elfutils/libdwfl.h>

/* Where the program's file is, as the program sees it. */
struct debug_origin {
    int root_fd;
    char *path;
};

/* libdwfl's find_debuginfo, for a module whose user data is a struct debug_origin. It looks by
 * build id, here and under the program's root, and then where .gnu_debuglink says. */
int debug_files_find(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                     const char *file_name, const char *link, GElf_Word link_crc,
                     char **debug_file_name);
