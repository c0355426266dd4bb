/* store_files.h: the store's three files (the database, -wal and -shm) as the daemon has them open,
 * and detecting what another program has done to them. SQLite notices none of that: it goes on
 * writing to a deleted file, and would checkpoint its WAL into a file that has been overwritten. */
#pragma once

#include "store/db/soundness.h"

#include <sys/stat.h>

enum store_fault {
    STORE_FAULT_NONE,
    STORE_FAULT_GONE,        /* its path leads to no file, or to another */
    STORE_FAULT_TRUNCATED,   /* the store or its WAL */
    STORE_FAULT_OVERWRITTEN, /* it does not have the store's id */
    STORE_FAULT_DAMAGED,     /* possibly: the store has shrunk, or SQLite has reported damage */
    /* The -wal or -shm is gone: nothing is lost, but others cannot read the WAL. */
    STORE_FAULT_SIDE_FILE,
};

struct store_files {
    int store;   /* holds the daemon's lock; not ours to close */
    int changes; /* becomes readable when the store may have a fault; -1 without inotify */
    int watch;

    /* From store_files_start() on: */
    int wal, index; /* -1 before that */
    struct id_place id;
    bool has_had_id; /* at first the store's id may be only in the WAL */
    int64_t least_bytes, wal_bytes;
    uint32_t wal_generation;
};

void store_files_init(struct store_files *files, int lock, bool uses_inotify);
void store_files_clear(struct store_files *files);
/* Call these when @database has been prepared, and before it is closed. */
int store_files_start(struct store_files *files, struct database *database, struct error *err);
void store_files_stop(struct store_files *files);

/* It takes a few system calls, and no lock. It also updates wal_bytes. */
enum store_fault store_files_check(struct store_files *files, const struct database *database);
/* Reads all of the store, to find out whether a STORE_FAULT_DAMAGED was a false alarm. */
bool store_files_prove_sound(struct store_files *files, struct database *database);
/* Makes the descriptor `changes` wait for the next change. */
void store_files_forget_changes(struct store_files *files);
/* Whether @path followed by @ending names the file that @fd has open. */
bool store_files_is_named(int fd, const char *path, const char *ending);

/* Writes all that the WAL holds into the store, whatever their names are now. */
int store_files_apply_wal(const struct store_files *files);
/* Deletes the WAL and its index, unless they are somebody else's by now. */
void store_files_remove_wal(const struct store_files *files, const char *real_path);
