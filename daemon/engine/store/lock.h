/* lock.h: one daemon to a store, and to a folder. The lock lies far past anything that SQLite
 * locks, and its length is the holder's pid, which open-file locks otherwise do not tell.
 *
 * Closing any descriptor of a file drops the process's SQLite locks on it. So close this lock only
 * after the store. Testing it is safe at any time. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Returns the descriptor that holds the lock, creating @path if need be. @what names it in errors.
 */
int lock_take(const char *path, const char *what, unsigned mode, struct error *err);
bool lock_is_held(const char *path);
/* Another process that has SQLite's lock on the file itself, as any reader has; or 0. */
pid_t lock_find_reader(const char *path);
