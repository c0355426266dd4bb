/* file_id.h: a string that tells a file from another with the same path on another machine or in a
 * container. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/stat.h>

/* NULL, with errno set, if the file cannot be seen. The caller frees it. */
static inline char *store_identity(const char *path) {
    g_autofree char *boot = NULL;
    g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL);
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    return g_strdup_printf("%s %ju %ju", boot ? g_strchomp(boot) : "", (uintmax_t)status.st_dev,
                           (uintmax_t)status.st_ino);
}
