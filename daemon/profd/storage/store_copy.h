/* store_copy.h: escaping from a reader that does not end its transaction. SQLite must keep the
 * store as that reader first saw it, so everything written since piles up in the WAL. The way out
 * is to copy the store, apply the WAL to the copy, and give the copy the store's name. The reader
 * keeps the old files, which stop growing, and are freed when it closes them.
 *
 * A thread makes the copy while the store is being written. Only the last commits are copied under
 * the write lock. At every moment, the files that have the store's names hold all that was
 * committed. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

#include <stdbool.h>

struct store_copy;

/* @store_path has no symbolic link at its end. @lock holds the daemon's lock on the store. A store
 * that has no WAL is changed in place, so the caller must take its write lock first. */
int store_copy_start(struct store_copy **out, const char *store_path, int lock, struct error *err);
/* Waits for the thread, and deletes a copy that was not put in place. */
void store_copy_free(struct store_copy *copy);
DEFINE_CLEANUP(struct store_copy *, store_copy_free)
/* Deletes the copy that a killed daemon was making. */
void store_copy_remove_stale(const char *store_path);

/* Whether store_copy_finish() would return almost at once. */
bool store_copy_is_ready(const struct store_copy *copy);
/* Puts the copy in the store's place, and moves the daemon's lock to it under the same descriptor
 * number. The daemon's connections must then be reopened.
 *
 * Returns a descriptor of the old file, or -ESTALE if the WAL has restarted. The descriptor holds a
 * lock that stops a connection from starting to read the old file with the new WAL. */
int store_copy_finish(struct store_copy *copy, struct error *err);
