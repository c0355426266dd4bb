/* run_admin.h: rm, pin and unpin. The daemon makes them in its store, and profctl in a file. */
#pragma once

#include "store/db/database.h"
#include "table/table.h"

/* @verb is the command's name, and @text has numbers with spaces between, or is "all" for those
 * that are neither pinned nor running. Changes all of them or none, and titles the table. The rows
 * of removed runs are left to removal_tidy(). */
int run_admin_make(struct database *database, const char *verb, const char *text,
                   struct table *table, struct error *err);
/* Takes one step of removal_tidy(), even on a full disk. Returns whether there was one. */
int run_admin_tidy(struct database *database, struct error *err);
