/* sampled.h: which processes and threads were sampled. The kernel's events reach the store later
 * than a program's own, and on tracks of their own, so readers join the two by tid and time. */
#pragma once

#include "store/selection.h"

/* Whether it was sampled; if so, from when until when. Either pointer may be NULL. */
bool process_was_sampled(struct process *process, int64_t *from, int64_t *to);
bool selection_was_sampled(struct selection *selection);

struct sampled_thread {
    bool is_known, is_picked; /* by --thread, under either track's name */
    uint32_t track;
};

/* Finds the track of a sampled thread's own events, or @sampled_track if it has none. It is
 * remembered in @memo, a map that frees its values. */
const struct sampled_thread *sampled_thread_find(GHashTable *memo, struct process *process,
                                                 uint32_t sampled_track);
/* Whether the kernel dropped records of the picked runs in the picked time. It does not say whose,
 * so those laid to another process count too. */
bool selection_lost_samples(struct selection *selection);

/* A second selection of the same processes, over all time, in which those that were not sampled
 * have no events. Returns NULL on failure, which selection_check() then reports. */
struct selection *sampled_twin_new(struct selection *selection);
/* Passes on the damage that it met. */
void sampled_twin_free(struct selection *twin, struct selection *selection);
/* Gives @to the damage, and the time that retention had taken, which reading @from has met. */
void selection_pass_on_gaps(const struct selection *from, struct selection *to);
