/* context_switches.h: how much of any stretch of time a thread was on a CPU, blocked or preempted.
 * It reads the selected processes' context switches when first asked, and holds 9 bytes for each.
 * The switches themselves are EVENT_SCHEDULE, on sampled tracks. */
#pragma once

#include "store/read/scan.h"

/* These add up to less than the whole time if part of it was not sampled, records were lost, or a
 * fiber was suspended. Blocked time lasts until the thread runs again, not just until it is
 * woken. */
struct cpu_times {
    int64_t on_cpu, blocked, preempted;
};

struct context_switches;

/* For the processes of @ranges, or for all if it is NULL. Errors are left for catalog_check(). */
struct context_switches *context_switches_new(struct catalog *catalog, GArray *ranges);
void context_switches_free(struct context_switches *schedule);
DEFINE_CLEANUP(struct context_switches *, context_switches_free)
/* @track is a thread's or a fiber's. Returns false, and zeroes, if nothing is known of it then. */
bool context_switches_times(struct context_switches *schedule, struct process *process,
                            uint32_t track, int64_t from, int64_t to, struct cpu_times *out);
/* The stretch around @time in which @track ran without a break; empty if it was not running. */
struct time_range schedule_running_around(struct context_switches *schedule,
                                          struct process *process, uint32_t track, int64_t time);

/* A stretch of time in which a thread was blocked, or wanted a CPU, or nothing is known of it. */
struct cpu_stretch {
    enum cpu_state state; /* CPU_RUNNING stands for CPU_PREEMPTED too */
    int64_t start, end;
};

/* The whole stretch that @time is in. It ends after @time, unless that is TRACE_MAX_TIME. */
struct cpu_stretch context_switches_stretch(struct context_switches *schedule,
                                            struct process *process, uint32_t track, int64_t time);
