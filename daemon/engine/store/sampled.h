/* sampled.h: which processes and threads were sampled. The kernel's events reach the store later
 * than a program's own, and on tracks of their own, so readers join the two by tid and time. */
#pragma once

#include "store/selection.h"

/* Whether it was sampled; if so, from when until when. Either pointer may be NULL. */
bool process_was_sampled(struct process *process, int64_t *from, int64_t *to);
bool selection_was_sampled(struct selection *selection);
/* The track of a sampled thread's own events, or @sampled_track if it has none. */
uint32_t sampled_thread_track(struct process *process, uint32_t sampled_track);

/* A second selection of the same processes, over all time, in which those that were not sampled
 * have no events. Returns NULL on failure, which selection_check() then reports. */
struct selection *sampled_twin_new(struct selection *selection);
/* Passes on the damage that it met. */
void sampled_twin_free(struct selection *twin, struct selection *selection);
