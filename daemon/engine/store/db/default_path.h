/* default_path.h: where the user's store is. */
#pragma once

#include <glib.h>

static inline char *store_default_path(void) {
    return g_build_filename(g_get_user_state_dir(), "profd", "profd.db", NULL);
}
