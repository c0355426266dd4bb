/* run_admin.h: rm, pin and unpin. The daemon runs them on its store, and profctl on a file. */
#pragma once

#include "store/db/database.h"
#include "table/table.h"

/* @verb is the command's name. @text has run numbers with spaces between, or is "all" for the runs
 * that are neither pinned nor running. Changes all the runs or none, and sets the table's title.
 * The rows of removed runs are left for removal_tidy(). */
int run_admin_make(struct database *database, const char *verb, const char *text,
                   struct table *table, struct error *err);
/* Takes one step of removal_tidy(), even on a full disk. Returns whether there was one. */
int run_admin_tidy(struct database *database, struct error *err);
