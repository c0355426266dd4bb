/* watch_command.h: running a user's command for the misses of a watch, in profctl's own process and
 * with its rights. It learns of misses from the store's file, so it outlasts the daemon's
 * restarts. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct watch_command {
    char **argv;
    int64_t timeout_ns;
    const char *store_path;
    int64_t watch; /* 0 for every watch */
    int64_t store_id, last_miss;
};

/* Notes which misses are old. Call it before the watch is set, so that none is passed over. */
int watch_command_start(struct watch_command *command, struct error *err);
/* Returns at a stop signal, or when the watch has been removed. */
int watch_command_follow(struct watch_command *command, struct error *err);
