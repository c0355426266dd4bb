/* diff.h: the comparison that `profctl diff` prints and the viewer shows. */
#pragma once

#include "cli/command.h"

/* Compares the line's two words under its flags, and fills @table without finishing it. Runs are
 * read from @store_path (NULL for the usual store), or labels from the fleet at @url if that is
 * set. Returns diff's exit status, or -errno. */
int diff_compare(struct command_line *line, const char *store_path, const char *url,
                 int64_t usual_top, struct table *table, struct error *err);
