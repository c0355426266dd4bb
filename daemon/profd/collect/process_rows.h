/* process_rows.h: a program's first rows in the store. A program whose arena never arrived, or was
 * refused, also gets rows, marked incomplete, so that answers can say who is missing. If its arena
 * arrives later, the recording continues in the same rows. Call these inside a transaction. */
#pragma once

#include "proto/arena.h"
#include "ring/clock.h"
#include "store/write/writer.h"

#include <sys/types.h>

struct missing_process {
    struct arena_identity identity; /* which arena_check_identity() has seen */
    pid_t pid;
    uid_t uid;
    char cause[256];
};

/* Returns the process's id, and sets *@run. */
int64_t process_rows_start(struct database *database, const struct clock *clock,
                           const struct arena_identity *identity, pid_t pid, uid_t uid,
                           int64_t *run);
/* Does nothing if the store knows the arena already. */
void process_rows_add_missing(struct database *database, const struct clock *clock,
                              const struct missing_process *missing);
