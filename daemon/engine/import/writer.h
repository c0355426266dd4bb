/* writer.h: writes an import into a store that a daemon may be writing too. Each batch is a short
 * transaction under run 0, which no reader sees, and one last transaction creates the run. A lock
 * admits one import at a time, so any process of run 0 that a new import finds was left by a killed
 * import. */
#pragma once

#include "import/nest_zones.h"
#include "store/write/writer.h"

struct import_writer {
    char *path;
    int lock_fd; /* holds the lock that admits one import */
    bool made_the_file;
    const struct import_progress *progress;
    struct database *database;
    int64_t first_process;
    int64_t serial; /* of the last batch that was stored */
    int64_t run;    /* 0 until it is finished */
};

/* Fails as import_writer_new() would if @path cannot be written or is no store, but changes
 * nothing. */
int import_writer_check(const char *path, struct error *err);
/* Creates the store if it does not exist. */
int import_writer_new(struct import_writer **out, const char *path,
                      const struct import_progress *progress, struct error *err);
/* Unless import_writer_finish() succeeded, removes what was stored, and the file too if this writer
 * created it. */
void import_writer_free(struct import_writer *writer);
DEFINE_CLEANUP(struct import_writer *, import_writer_free)
struct batch_sink import_writer_sink(struct import_writer *writer);
int import_writer_finish(struct import_writer *writer, const char *command, int64_t start,
                         struct error *err);
