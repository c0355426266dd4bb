/* store_loss.h: gets a file for the daemon to continue in, after a fault that store_files.h found.
 * Nothing that the user put there is destroyed: an intact store is taken over, and any other file
 * is renamed.
 *
 * The file always has a different inode from before, for two reasons. SQLite shares a WAL's index
 * between a process's connections by the store's inode, and readers tell from the inode that they
 * must reopen the store. */
#pragma once

#include "storage/store_files.h"

/* Waits a moment for a command such as `rm store*` or `cp` to finish. Returns whether it has. */
bool store_loss_wait_for_quiet(const struct store_files *files, const struct database *database);

/* Moves the daemon's lock to a file that has the store's path, and is empty or a store. @database
 * must then be reopened. It may be called again after a failure. @story gets the rest of a sentence
 * that starts with the store's path, and stays empty if nothing was lost. */
int store_loss_get_file(const struct store_files *files, const struct database *database,
                        enum store_fault fault, GString *story, struct error *err);
