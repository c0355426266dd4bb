/* removal.h: deleting from a store, in steps short enough not to hold up the collector. Call these
 * inside a write transaction. After each step the store is consistent, and records what is
 * missing. */
#pragma once

#include "store/db/database.h"

/* Deletes a leaf window's events, and keeps its summary. */
void removal_drop_events(struct database *database, int64_t id);
/* Deletes the windows below @id, which have no events left, so that it becomes a leaf. */
void removal_coarsen(struct database *database, int64_t id);
/* Replaces a leaf window with a tombstone, which keeps only its times and the zones that were open
 * at its end. An ended process that then has nothing else is condemned. */
void removal_forget(struct database *database, int64_t id);

/* To condemn a process or a run hides it at once, and leaves its rows for removal_step() to delete.
 * A run is deleted with its last process. */
void removal_condemn_process(struct database *database, int64_t process);
/* Returns false if there is no such run. */
bool removal_condemn_run(struct database *database, int64_t run);
/* Deletes some of a process's rows. Returns true once it is gone. */
bool removal_step(struct database *database, int64_t process);
/* Calls removal_step() for a condemned process. If there is none, gives some free pages back to the
 * file system, if they exceed @spare_bytes. Returns false if there was nothing to do. */
bool removal_tidy(struct database *database, int64_t spare_bytes);

/* These three only read, so they need no transaction. */
enum run_removability { RUN_IS_MISSING, RUN_IS_PINNED, RUN_IS_RUNNING, RUN_IS_REMOVABLE };
enum run_removability removal_check_run(struct database *database, int64_t run);
/* Appends their numbers to @runs, as int64_t. */
void removal_list_removable_runs(struct database *database, GArray *runs);
/* Whether retention has deleted any of the run's events. */
bool removal_has_trimmed_run(struct database *database, int64_t run);
