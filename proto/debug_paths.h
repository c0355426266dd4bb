/* debug_paths.h: the paths at which a module's separate debug file may be, in the order that gdb
 * tries them. The client includes this, so it allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum debug_path {
    DEBUG_PATH_BUILD_ID,  /* DEBUG_FOLDER/.build-id/ab/cdef.debug */
    DEBUG_PATH_BESIDE,    /* FOLDER/LINK */
    DEBUG_PATH_SUBFOLDER, /* FOLDER/.debug/LINK */
    DEBUG_PATH_MIRROR,    /* DEBUG_FOLDER/FOLDER/LINK */
    DEBUG_PATHS,
};

struct debug_clues {
    const char *module_path; /* absolute, with no symbolic link in it */
    const char *link;        /* the name in the module's .gnu_debuglink section, or "" */
    const uint8_t *build_id;
    size_t build_id_bytes;
};

static inline bool debug_path_by_id(char *path, size_t room, const struct debug_clues *clues) {
    if (clues->build_id_bytes < 2 ||
        sizeof(DEBUG_FOLDER "/.build-id//.debug") + 2 * clues->build_id_bytes > room)
        return false;
    char *end = stpcpy(path, DEBUG_FOLDER "/.build-id/");
    for (size_t i = 0; i < clues->build_id_bytes; i++) {
        *end++ = "0123456789abcdef"[clues->build_id[i] >> 4];
        *end++ = "0123456789abcdef"[clues->build_id[i] & 15];
        if (i == 0)
            *end++ = '/';
    }
    stpcpy(end, ".debug");
    return true;
}

/* Returns false if the module has no such path, or if the path needs more than @room bytes. */
static inline bool debug_path_make(char *path, size_t room, enum debug_path which,
                                   const struct debug_clues *clues) {
    if (which == DEBUG_PATH_BUILD_ID)
        return debug_path_by_id(path, room, clues);
    if (clues->module_path[0] != '/' || !clues->link[0] || strchr(clues->link, '/'))
        return false;
    size_t folder_length = (size_t)(strrchr(clues->module_path, '/') - clues->module_path);
    const char *before = which == DEBUG_PATH_MIRROR ? DEBUG_FOLDER : "";
    const char *after = which == DEBUG_PATH_SUBFOLDER ? "/.debug/" : "/";
    if (strlen(before) + folder_length + strlen(after) + strlen(clues->link) >= room)
        return false;
    char *end = mempcpy(stpcpy(path, before), clues->module_path, folder_length);
    stpcpy(stpcpy(end, after), clues->link);
    return true;
}
