/* storage.h: keeping the daemon's store fit to be written, on the collector's thread. Another
 * process's transaction, a full disk and the loss of the store never keep the daemon from starting
 * or from answering. Until the trouble has passed or been got around, write transactions fail and
 * say why. */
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
    GArray *old_files; /* descriptors of those that copies have replaced */
    int64_t looked_at_old_files;
};

/* @lock holds the daemon's lock on the store, and will hold it on any file that takes its place. */
int storage_new(struct storage **out, const char *path, int lock, bool uses_inotify,
                struct error *err);
/* Leaves the store as one file, if nobody else has it open. */
void storage_free(struct storage *storage);
DEFINE_CLEANUP(struct storage *, storage_free)

/* Call it on each pass, between transactions. The database's handle may change. If `losses` has
 * grown, it is another store, and its ids mean other things. */
void storage_tend(struct storage *storage);
/* Whether the store has been made ready for writing since the daemon took it. */
bool storage_is_taken_up(const struct storage *storage);
/* What happened to the last store that was lost, if that was within a day; or NULL. */
const char *storage_recent_loss(const struct storage *storage);
