/* run_choice.h: which runs a filter covers when it has neither --run nor --all.
 *
 * If it names no process or thread, it covers the newest run. Otherwise it covers the newest run
 * that has a match, and every run in which a match is still running. There are two exceptions, in
 * which the store's newest run has a match and is covered alone: `profctl record` made that run, or
 * the filter names only a thread, since unrelated programs give their threads the same names.
 *
 * With labels or a clock time it covers every run that has a match in that time, so that it follows
 * a service through its restarts.
 *
 * A live filter also covers every running program. */
#pragma once

#include "store/read/catalog.h"

/* Returns the runs' numbers in order, stored in the list's pointers. Fills in
 * catalog->left_out. */
GList *run_choice_make(struct catalog *catalog);
/* The newest run below @before with a process and a thread that @filter names, or 0. */
int64_t run_choice_newest_match(struct database *database, const struct filter *filter,
                                int64_t before);
/* Whether a process of @run that has these times and this state meets the filter's clock times. */
bool run_choice_is_in_time(const struct filter *filter, const struct run *run, int64_t start,
                           int64_t end, const char *state);
