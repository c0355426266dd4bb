/* debuginfod_environment.h: the environment for a child that reads symbols. */
#pragma once

#include <glib.h>

/* Empty unless DEBUGINFOD_URLS is set here. Then it has those of this process's variables that
 * libdebuginfod and libcurl read. The caller frees it with g_strfreev(). */
static inline char **debuginfod_environment(void) {
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_auto(GStrv) all = g_get_environ();
    const char *urls = g_environ_getenv(all, "DEBUGINFOD_URLS");
    for (char **each = all; urls && urls[0] && *each; each++)
        if (g_regex_match_simple("^(DEBUGINFOD_\\w+|HOME|XDG_CACHE_HOME|(?i:\\w+_proxy))=", *each,
                                 0, 0))
            g_strv_builder_add(kept, *each);
    return g_strv_builder_end(kept);
}
