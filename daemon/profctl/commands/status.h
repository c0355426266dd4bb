/* status.h: reading the daemon's status, which may be an older or a newer daemon's. */
#pragma once

#include "base/error.h"
#include "table/table.h"

static inline const char *status_text(struct cell cell) {
    return cell.type == CELL_TEXT ? cell.text : "";
}

/* Fills @table with the daemon's status; or with the store's, if there is a @path or no daemon. */
int status_ask(const char *path, struct table *table, struct error *err);
