/* file_lock.h: the locks that allow only one daemon for each store and each folder, and finding out
 * who holds SQLite's own locks.
 *
 * The daemon's lock covers bytes far past any that SQLite locks. Its length is the holder's pid,
 * which an open file description lock does not otherwise report.
 *
 * Closing any descriptor of a file drops the process's SQLite locks on that file. So close this
 * lock only after closing the store. Testing the lock is safe at any time. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* In the error of a daemon that another one keeps from starting. profctl looks for it. */
#define LOCK_IN_USE "is in use by another profd"

/* Returns the descriptor that holds the lock, creating @path if need be. @what names it in errors.
 */
int file_lock_take(const char *path, const char *what, unsigned mode, struct error *err);
bool file_lock_is_held(const char *path);
/* The pid that holds it, as numbered in its own pid namespace; or 0. */
pid_t file_lock_find_daemon(const char *path);
/* A lock of the same kind, for one import at a time. Returns false, with errno set, if it fails. */
bool file_lock_take_import_turn(int fd);

/* Another process that has SQLite's lock on the file itself, as any reader has; or 0. */
pid_t file_lock_find_reader(const char *path);
/* Another process that is in a transaction on the store's WAL; or 0. */
pid_t file_lock_find_wal_reader(const char *path);
/* Another process that is in a write transaction; or 0. */
pid_t file_lock_find_writer(const char *path);
/* The same, if that is an import. */
pid_t file_lock_find_writing_import(const char *path);
/* "pid 12 (sqlite3)", or "another program" for 0. The caller frees it. */
char *file_lock_describe_holder(pid_t pid);

enum file_lock_bar {
    FILE_LOCK_BAR_NOBODY,
    FILE_LOCK_BAR_NEWCOMERS, /* connections that already have SQLite's lock on the file keep it */
    FILE_LOCK_BAR_EVERYONE,  /* fails if anybody has that lock, in this process too */
};

/* Keeps SQLite connections from locking the file of @fd. Returns whether it could. */
bool file_lock_bar(int fd, enum file_lock_bar whom);

/* A descriptor of @path that the caller must not close, or -1. It is writable if the file is. */
int file_lock_lasting_descriptor(const char *path);
/* Closes the lasting descriptors of deleted files, except @spared. No other thread may be using
 * one. */
void file_lock_close_deleted(int spared);
