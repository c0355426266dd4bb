/* writer.h: putting an import into a store that a daemon may be writing too. Each batch is a short
 * transaction of its own, under run 0, which no reader sees; one last transaction makes the run.
 * Imports into one store take turns, so whatever has run 0 at the start was left by a killed one.
 */
#pragma once

#include "import/nest_zones.h"
#include "store/writer.h"

struct import_writer {
    char *path;
    int lock_fd; /* the descriptor that holds the lock */
    bool made_the_file;
    const struct import_progress *progress;
    struct database *database;
    int64_t first_process;
    int64_t serial; /* of the last delivery that is stored */
    int64_t run;    /* 0 until it is finished */
};

/* Fails as import_writer_new() would if @path cannot be written or is no store, but changes
 * nothing. */
int import_writer_check(const char *path, struct error *err);
/* Creates the store if need be. */
int import_writer_new(struct import_writer **out, const char *path,
                      const struct import_progress *progress, struct error *err);
/* Unless it was finished, takes back what was stored, and removes a file that it made. */
void import_writer_free(struct import_writer *writer);
DEFINE_CLEANUP(struct import_writer *, import_writer_free)
struct batch_sink import_writer_sink(struct import_writer *writer);
int import_writer_finish(struct import_writer *writer, const char *command, int64_t start,
                         struct error *err);
