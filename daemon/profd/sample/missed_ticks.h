/* missed_ticks.h: infers a thread's samples in the kernel, where the kernel will not take them. Its
 * timer still ticks once in each period that the thread runs on a CPU, and the context switches say
 * how long that is. So a tick that brought no sample fell in the kernel. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeroes to begin with. */
struct missed_ticks {
    int64_t since; /* when the thread was last seen running; 0 if it is not known to run */
    uint32_t cpu;
    GArray *unsampled_ns; /* of int64_t, by CPU, since each CPU has a timer of its own */
};

void missed_ticks_clear(struct missed_ticks *ticks);
/* Returns the time of the next tick before @now that was missed, or 0. Call this until it returns
 * 0, before the next two. */
int64_t missed_ticks_next(struct missed_ticks *ticks, int64_t period, int64_t now);
/* The thread is running at @now. @sampled_ns is the period if this is a sample, and otherwise 0. */
void missed_ticks_run(struct missed_ticks *ticks, uint32_t cpu, int64_t now, int64_t sampled_ns);

static inline void missed_ticks_pause(struct missed_ticks *ticks) {
    ticks->since = 0;
}
