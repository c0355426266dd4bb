/* export.h: writing a selection as another tool's file, in constant memory. A new format is a file
 * and a row in export.c. */
#pragma once

#include "formats/output.h"
#include "query/question.h"

struct export_job {
    struct selection *selection;
    struct output *output;
    struct table *report; /* for notes on what was folded, clipped or left out */
    /* Called now and then with the share that is done, if not NULL. */
    void (*show_progress)(double share);
};

struct exporter {
    const char *name, *summary;
    int (*write)(struct export_job *job, struct error *err);
    bool is_binary, is_always_gzipped, needs_a_file;
};

/* Ended by NULL. */
extern const struct exporter *const exporters[];
extern const struct exporter exporter_perfetto, exporter_chrome, exporter_spall;
extern const struct exporter exporter_speedscope, exporter_folded, exporter_pprof, exporter_sqlite;
#define ROW_EXPORTER(name) extern const struct exporter exporter_##name;
#include "rows/all.h"

int export_find(const struct exporter **out, const char *format, struct error *err);
/* Writes to @path, or to standard output if that is NULL. @report gets a title and notes. */
int export_run(const struct exporter *exporter, struct database *database,
               const struct filter *filter, const char *path, struct table *report,
               void (*show_progress)(double share), struct error *err);
