/* zone_cpu.h: how the time of a sampled process's zones divides between running, being blocked and
 * being preempted. It starts from the summaries, as if every zone had run throughout, and corrects
 * them by the few zones in which the thread left its CPU. */
#pragma once

#include "store/read/context_switches.h"
#include "store/read/totals.h"

struct zone_cpu {
    struct cpu_times total; /* recursion counts once */
    struct cpu_times self;
};

/* Returns a map of struct zone_cpu, by map_pair(track, site), which the caller frees. As in totals,
 * every track is 0 without @by_track. It covers the part of totals_usual_range() whose context
 * switches were recorded, and sets *@is_partial if that is not the whole. Errors are left for
 * catalog_check(). */
GHashTable *zone_cpu_read(struct process *process, bool by_track, bool *is_partial);
