/* counts.h: how many runs, threads, lost events and mistakes the store lists. None of these reads
 * an event. Errors are left for database_check(). */
#pragma once

#include "store/read/catalog.h"

int64_t counts_runs(struct database *database);
/* Counts the threads that had not ended by @since. With @with_sampled, includes those that only a
 * sampler saw. */
int64_t counts_threads(const struct process *process, int64_t since, bool with_sampled);

/* The process's end if it has no stored event. */
int64_t counts_first_event_time(const struct process *process);

struct process_counts {
    int64_t zones, lost;
    char clock[16];
};

/* Zeroes if the process is not stored. */
struct process_counts counts_of_process(struct database *database, int64_t process);

/* Of every kind, in the whole store. */
int64_t counts_all_lost(struct database *database);
/* Of every kind, on any of the process's threads. */
int64_t counts_lost(const struct process *process, int64_t since);
bool counts_has_lost(const struct process *process, enum loss_kind kind, int64_t until);

struct loss_count {
    uint32_t track;
    enum loss_kind kind;
    int64_t count;      /* in the time that the filter picks */
    int64_t ever;       /* with @with_earlier, before that time too */
    int64_t start, end; /* of all that `ever` counts */
};

/* Of struct loss_count, for each track and kind, the largest first. The caller frees it. */
GArray *counts_losses_by_track(const struct process *process, bool with_earlier);

/* The same of the losses in the picked time that no event records yet, the newest last. */
GArray *counts_pending_losses(const struct process *process);

struct mistake_count {
    uint32_t site, kind;
    int64_t count;
};

/* Of struct mistake_count, over all time. The caller frees it. */
GArray *counts_mistakes(const struct process *process);
