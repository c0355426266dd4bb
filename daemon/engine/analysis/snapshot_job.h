/* snapshot_job.h: runs all the trackers over a process's events since its last tracker snapshot,
 * and makes the next few snapshots. A job may run on any thread, with that thread's connection. */
#pragma once

#include "store/read/scan_status.h"

#include <stdatomic.h>

/* When a tracker has more than this many things open, the process's later snapshots leave it out.
 */
enum { SNAPSHOT_MAX_OPEN = 1 << 16 };

struct snapshot_job;

/* Returns NULL if the process needs no snapshot yet. */
struct snapshot_job *snapshot_job_new(struct database *database, int64_t process);
void snapshot_job_free(struct snapshot_job *job);
DEFINE_CLEANUP(struct snapshot_job *, snapshot_job_free)
/* If not, the job has nothing to read, and needs no snapshot_job_run(). */
bool snapshot_job_has_events(const struct snapshot_job *job);
/* Ends early once *@stop is set. A job that meets an error or damage makes no more snapshots. */
void snapshot_job_run(struct snapshot_job *job, struct database *database, atomic_bool *stop);
/* In a write transaction. Returns whether it stored any snapshot. */
bool snapshot_job_store(const struct snapshot_job *job, struct database *database);
