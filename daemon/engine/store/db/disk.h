/* disk.h: reserving disk space for a store's files, so that data can be deleted on a full disk.
 * Deleting needs space in the WAL, and the WAL can be reused only after a checkpoint, which needs
 * space in the store. So space is reserved in both beforehand.
 *
 * Every @path is the store's real path, not a symbolic link. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    DISK_MIN_BYTES = 1 << 20,    /* less is too little for a WAL and its index */
    DISK_LITTLE_BYTES = 4 << 20, /* with less, transactions are kept small */
};

struct disk_room {
    int64_t free, total; /* INT64_MAX / 2 if the file system does not say */
};

struct disk_room disk_room(const char *path);
/* The size of the file whose name is @path followed by @ending, or 0. */
int64_t disk_file_bytes(const char *path, const char *ending);
void disk_unlink(const char *path, const char *ending);

/* Sets aside room for the store to grow to @bytes. Returns false only if there is none. */
bool disk_reserve_store(const char *path, int64_t bytes);
/* Sets aside, if it can, room in the WAL for a step of deleting. */
void disk_reserve_wal(const char *path);

/* Moves the WAL into the store and deletes it, which takes no room on the store's disk. Fails with
 * -EBUSY if anybody has the store open. */
int disk_remove_wal(const char *path, struct error *err);
/* Copies all of one file over the start of another. Returns 0 or -errno. */
int disk_copy(int from, int to);
