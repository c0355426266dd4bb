/* migration.h: using a store of an earlier format. A format only adds tables and views, so the cost
 * does not depend on the store's size. */
#pragma once

#include "store/db/database.h"

/* Leaves the file as it is, and gives this connection an empty, temporary stand-in for each table
 * that the file lacks. */
void migration_add_stand_ins(struct database *database);
/* Whether stand-ins hide real tables, because another process has upgraded the file since. */
bool migration_has_happened(struct database *database);
/* Upgrades the file in one transaction, and drops the stand-ins. */
int migration_apply(struct database *database, struct error *err);
