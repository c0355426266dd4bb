/* diff.h: the comparison that `profctl diff` prints and the viewer shows. */
#pragma once

#include "cli/command.h"

struct diff_source {
    const char *store_path;          /* that runs are read from; NULL for the usual store */
    const char *url;                 /* of a fleet whose labels are compared instead, or NULL */
    bool (*interrupted)(void *data); /* may be NULL; see scan_status.h */
    void *interrupted_data;
};

/* Compares the line's two words under its flags, and fills @table without finishing it. Returns
 * diff's exit status, or -errno. */
int diff_compare(struct command_line *line, const struct diff_source *source, int64_t usual_top,
                 struct table *table, struct error *err);
