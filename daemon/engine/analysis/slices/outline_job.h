/* outline_job.h: makes a process's next few slice outlines, for the daemon to store. A job may run
 * on any thread, with that thread's connection. */
#pragma once

#include "store/read/scan_status.h"

#include <stdatomic.h>

struct outline_job;

/* Returns NULL if the process needs no outline yet. @given_up is a set, empty at first, in which
 * jobs note each series that had too much open for the daemon's memory. */
struct outline_job *outline_job_new(struct database *database, int64_t process,
                                    GHashTable *given_up);
void outline_job_free(struct outline_job *job);
/* Ends early once *@stop is set, and at an error or damage. */
void outline_job_run(struct outline_job *job, struct database *database, atomic_bool *stop);
/* In a write transaction. Returns whether it stored any outline. */
bool outline_job_store(const struct outline_job *job, struct database *database,
                       GHashTable *given_up);
