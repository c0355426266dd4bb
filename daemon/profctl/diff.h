/* diff.h: the sides of a comparison, as a command line names them. */
#pragma once

#include "query/side.h"
#include "store/selection.h"

/* @word is a file, or the number of a run in the store at @store_path (NULL for the usual one). It
 * stands for all the repeats of the file's newest recording, or of that run's. If the run @other
 * (or 0) is another of those repeats, it stands for its own run alone. */
int diff_read_side(struct side **out, const char *word, int64_t other, const char *store_path,
                   const struct filter *filter, struct error *err);
