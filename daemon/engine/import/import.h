/* import.h: other tools' traces as one run. Every file is read before the store is touched, so one
 * that is refused changes nothing. */
#pragma once

#include "import/common/source.h"
#include "table/table.h"

struct import;

/* @paths ends with NULL; "-" is standard input. */
int import_read(struct import **out, char *const *paths, const struct import_progress *progress,
                struct error *err);
void import_free(struct import *import);
DEFINE_CLEANUP(struct import *, import_free)
/* Adds the run to the store, or nothing at all, and then fills @summary with a row for each file.
 */
int import_store(struct import *import, const char *store_path, struct table *summary,
                 struct error *err);
