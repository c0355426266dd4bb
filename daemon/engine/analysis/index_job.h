/* index_job.h: a process's next few tracker snapshots and slice outlines, which are both made from
 * its stored events. A job may run on any thread, with that thread's connection. */
#pragma once

#include "store/read/scan_status.h"

#include <stdatomic.h>

struct index_job;

/* Returns NULL if the process needs neither yet. @given_up is as for outline_job_new(). */
struct index_job *index_job_new(struct database *database, int64_t process, GHashTable *given_up);
void index_job_free(struct index_job *job);
DEFINE_CLEANUP(struct index_job *, index_job_free)
/* If not, the job has nothing to read, and needs no index_job_run(). */
bool index_job_has_events(const struct index_job *job);
/* Ends early once *@stop is set, and at an error or damage. */
void index_job_run(struct index_job *job, struct database *database, atomic_bool *stop);
/* In a write transaction. Returns whether it stored anything. */
bool index_job_store(const struct index_job *job, struct database *database);

/* Does all the jobs of a run's processes, or of every process if @run is 0. @commit ends each
 * write transaction, and anything but 0 from it ends the work and is returned. */
int index_jobs_do_all(struct database *database, int64_t run,
                      int (*commit)(void *data, struct error *err), void *data, struct error *err);
