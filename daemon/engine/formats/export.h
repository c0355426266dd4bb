/* export.h: writing a selection as another tool's file. A new format is a file and a row in
 * export.c. */
#pragma once

#include "base/error.h"
#include "query/table.h"

/* Answers SQL about the selection, from a daemon or a file alike; it does not finish the table. */
struct export_source {
    int (*ask_sql)(const struct export_source *source, const char *sql, struct table *table,
                   struct error *err);
};

struct exporter {
    const char *name;
    /* Whether a file that is in the way is one of its own, which may be replaced. */
    bool (*recognises)(const char *path);
    /* @path is a new, empty file. Returns the number of rows written. */
    int64_t (*write)(const struct export_source *source, const char *path, GPtrArray *notes,
                     struct error *err);
};

extern const struct exporter exporter_sqlite;

int export_find(const struct exporter **out, const char *format, struct error *err);
/* Leaves either the whole file at @path, or what was there before. Adds caveats to @notes. */
int64_t export_to_file(const struct exporter *exporter, const struct export_source *source,
                       const char *path, GPtrArray *notes, struct error *err);
