/* run_dates.h: from a run's absolute times to dates, in ns since 1970, and back. Its times leave
 * out the time that the machine was suspended, and dates do not. */
#pragma once

#include "store/read/catalog.h"

/* SQL for whether the run with that id has any suspend to load. */
#define RUN_HAS_SUSPENDS(id) "EXISTS (SELECT 1 FROM suspend s WHERE s.run = " id ")"

/* In order of time. The caller frees it. */
GArray *run_load_suspends(struct database *database, int64_t run);

/* What turns the run's times into dates until its first suspend. */
int64_t run_unix_offset(const struct run *run);
/* How long the machine had slept during the run by @time. */
int64_t run_slept_by(const struct run *run, int64_t time);
/* The time of the first suspend after @time, or INT64_MAX. */
int64_t run_next_suspend(const struct run *run, int64_t time);

int64_t run_date_of(const struct run *run, int64_t time);
/* A date at which the machine slept gives the time of that suspend. */
int64_t run_time_at(const struct run *run, int64_t date);
