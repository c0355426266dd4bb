/* removal.h: taking things out of a store, in steps short enough for the thread that records. Call
 * these inside a write transaction. After each, the store is whole and says what it lacks. */
#pragma once

#include "store/db/database.h"

/* Leaves a leaf window its summary. */
void removal_drop_events(struct database *database, int64_t id);
/* Makes a leaf of a window that has no events below it. */
void removal_coarsen(struct database *database, int64_t id);
/* Leaves only a mark of a leaf window. An ended process with no more than that is condemned. */
void removal_forget(struct database *database, int64_t id);

/* Both hide their object at once, and leave its rows to removal_step(). A run goes with its last
 * process. */
void removal_condemn_process(struct database *database, int64_t process);
/* Returns false if there is no such run. */
bool removal_condemn_run(struct database *database, int64_t run);
/* Deletes some of a process's rows. Returns true once it is gone. */
bool removal_step(struct database *database, int64_t process);
/* Does that for a condemned process, else gives some free pages back if there are more than
 * @spare_bytes of them. Returns false if there was nothing to do. */
bool removal_tidy(struct database *database, int64_t spare_bytes);

/* These three only read, so they need no transaction. */
enum run_removability { RUN_IS_MISSING, RUN_IS_PINNED, RUN_IS_RUNNING, RUN_IS_REMOVABLE };
enum run_removability removal_check_run(struct database *database, int64_t run);
/* Appends their numbers to @runs, as int64_t. */
void removal_list_removable_runs(struct database *database, GArray *runs);
/* Whether retention has taken any of the run's events. */
bool removal_has_trimmed_run(struct database *database, int64_t run);
