/* wal_file.h: reading a WAL by SQLite's published file format. That allows two things that a
 * checkpoint cannot do: apply the WAL to a copy of the store, and apply it on a full disk. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { WAL_HEADER_BYTES = 32, WAL_FRAME_HEADER_BYTES = 24 };

/* The end of a committed transaction, or the WAL's start. */
struct wal_place {
    uint8_t header[WAL_HEADER_BYTES];
    uint32_t checksum[2];
    int64_t frames;
    int64_t store_bytes; /* as of that transaction; 0 at the start */
};

/* A file that is no WAL, and an @fd of -1, read as a WAL that is empty. */
struct wal_place wal_file_start(int fd);
/* The end of the last whole transaction. Another process may be adding to the file. */
struct wal_place wal_file_end(int fd, struct wal_place from);
/* False if the WAL has started again, or been written over, since @place was found. */
bool wal_file_still_has(int fd, const struct wal_place *place);
/* Writes the pages between the two places into the file @store. Returns 0 or -errno. */
int wal_file_apply(int fd, const struct wal_place *from, const struct wal_place *to, int store);
