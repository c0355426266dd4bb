/* home.h: the daemon's folder, with its two listening sockets, and the locks that keep a second
 * daemon away from the folder and from the store. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

struct home {
    char *folder, *store_path;
    int folder_lock, store_lock;
    int producers, viewers; /* sockets, for the caller to take */
};

/* Either argument may be NULL for the user's own. */
int home_new(struct home **out, const char *folder, const char *store_path, struct error *err);
/* Call it after the store is closed. */
void home_free(struct home *home);
DEFINE_CLEANUP(struct home *, home_free)
