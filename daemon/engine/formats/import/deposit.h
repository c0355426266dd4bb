/* deposit.h: putting an import into a store that a daemon may be writing too. Each batch is a short
 * transaction of its own, under run 0, which no reader sees; one last transaction makes the run.
 * Imports into one store take turns, so whatever has run 0 at the start was left by a killed one.
 */
#pragma once

#include "formats/import/nesting.h"
#include "store/writer.h"

struct deposit {
    char *path;
    int turn; /* the descriptor that holds the lock */
    bool made_the_file;
    const struct import_watcher *watcher;
    struct database *database;
    int64_t first_process;
    int64_t serial; /* of the last delivery that is stored */
    int64_t run;    /* 0 until it is finished */
};

/* Fails as deposit_new() would if @path cannot be written or is no store, but changes nothing. */
int deposit_check(const char *path, struct error *err);
/* Creates the store if need be. */
int deposit_new(struct deposit **out, const char *path, const struct import_watcher *watcher,
                struct error *err);
/* Unless it was finished, takes back what was stored, and removes a file that it made. */
void deposit_free(struct deposit *deposit);
DEFINE_CLEANUP(struct deposit *, deposit_free)
struct receiver deposit_receiver(struct deposit *deposit);
int deposit_finish(struct deposit *deposit, const char *command, int64_t start, struct error *err);
