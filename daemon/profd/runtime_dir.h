/* runtime_dir.h: the daemon's folder, its two listening sockets, and the locks that keep a second
 * daemon away from the folder and the store. Sockets that systemd passes still belong to systemd.
 * They outlive the daemon, and hellos queue in them while it is down. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

#include <stdbool.h>

struct runtime_dir {
    char *folder, *store_path;
    int folder_lock, store_lock;
    int producers, viewers; /* sockets, for the caller to take */
    bool made_producers, made_viewers, was_passed_producers;
};

struct runtime_dir_request {
    const char *folder, *store_path; /* NULL for the user's own */
    int producers, viewers;          /* listening sockets, which it takes; -1 to have them made */
};

int runtime_dir_new(struct runtime_dir **out, struct runtime_dir_request request,
                    struct error *err);
/* Call it after the store is closed. */
void runtime_dir_free(struct runtime_dir *runtime_dir);
DEFINE_CLEANUP(struct runtime_dir *, runtime_dir_free)
