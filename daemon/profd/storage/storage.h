/* storage.h: keeps the daemon's store writable, on the collector's thread. Another process's
 * transaction, a full disk or the loss of the store never keeps the daemon from starting or from
 * answering. Until the trouble has passed or been worked around, write transactions fail with an
 * error that gives the cause. */
#pragma once

#include "storage/checkpoint.h"
#include "storage/store_files.h"

struct storage {
    struct database *database;
    struct checkpointer *checkpointer;
    struct store_files files;
    int64_t cap; /* the configured one, or 0 */
    bool is_new; /* the store's file was empty when the daemon took it */
    int refusal; /* the code with which writes fail for now, or 0 */
    struct error refusal_error;
    bool must_reopen;

    int64_t losses, lost_at; /* of whole stores, since the daemon started */
    char *loss;

    struct store_copy *copy;
    struct error copy_error;
    int64_t copy_failed_at, held_up_at, checkpoint_tried_at;
    int64_t wal_bytes_in_limit; /* the WAL's size when it was last found not to be held up */
    GArray *old_files;          /* descriptors of the store files that copies have replaced */
    int64_t looked_at_old_files;
};

/* @lock holds the daemon's lock on the store, and will hold it on any file that takes its place. */
int storage_new(struct storage **out, const char *path, int lock, bool uses_inotify,
                struct error *err);
/* Leaves the store as one file, if nobody else has it open. */
void storage_free(struct storage *storage);
DEFINE_CLEANUP(struct storage *, storage_free)

/* Call it on each pass, between transactions. The database's handle may change. If `losses` has
 * grown, the database is now a different store, in which the old ids are invalid. */
void storage_tend(struct storage *storage);
/* Whether the store has been made ready for writing since the daemon took it. */
bool storage_is_taken_up(const struct storage *storage);
/* What happened to the last store that was lost, if that was within a day; or NULL. */
const char *storage_recent_loss(const struct storage *storage);
