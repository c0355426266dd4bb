/* run_choice.h: which runs a filter means when it gives neither a run nor all of them.
 *
 * With no process or thread named, that is the newest run. Otherwise it is the newest run that has
 * a match, and every run in which a match is still running. The store's newest run stands alone if
 * it has the match and `profctl record` made it, or if only a thread is named, since unrelated
 * programs give their threads the same names. A live filter adds every running program. */
#pragma once

#include "store/read/selection.h"

/* Returns the runs' numbers in order, in place of pointers, and fills the selection's left_out. */
GList *run_choice_make(struct selection *selection);
/* The newest run below @before with a process and a thread that @filter names, or 0. */
int64_t run_choice_newest_match(struct database *database, const struct filter *filter,
                                int64_t before);
