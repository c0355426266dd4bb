/* recordings.h: a recording is the runs that one `profctl record --repeat` made, or else one run.
 * Its number is that of its first run. Each function returns 0 if there is no such run. */
#pragma once

#include "store/read/catalog.h"

int64_t recording_of_run(struct database *database, int64_t run);
/* The recording's first run after the run @after. */
int64_t recording_next_run(struct database *database, int64_t recording, int64_t after);
/* The newest run; or, given a pattern, the newest run that should have had a matching process. That
 * is the newest run with a match, or a later run that has the same command or has no process at
 * all. */
int64_t recordings_newest_run(struct database *database, const char *process);
int64_t recordings_count_other_runs(struct database *database, int64_t recording);
/* The newest run of each command other than the recording's own, as int64_t, newest first. */
GArray *recordings_of_other_commands(struct database *database, int64_t recording);
