/* migration.h: bringing a store of an earlier format up to date. */
#pragma once

#include "store/db/database.h"

/* The script at place N turns format N + 1 into the next. Ended by NULL. */
extern const char *const migrations[];

/* Runs the scripts that the store has not had, all of them or none. */
int migration_apply(struct database *database, const char *const *scripts, struct error *err);
/* For readers, who never change a file: turns @database into a migrated, temporary copy. */
int migration_apply_to_copy(struct database *database, const char *const *scripts,
                            struct error *err);
