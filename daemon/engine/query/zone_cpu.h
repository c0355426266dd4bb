/* zone_cpu.h: how the time of a sampled process's zones divides between running, being blocked and
 * being preempted. No summary has this, so it reads every zone of the time that was sampled. */
#pragma once

#include "store/read/schedule.h"
#include "table/table.h"

struct zone_cpu {
    struct process *process;
    uint32_t track, site;
    struct cpu_times times;
};

/* Calls @take for the picked zones on each thread, within the picked time; recursion counts once.
 * Notes what they leave out. Errors are left for selection_check(). */
void zone_cpu_read(struct selection *selection, struct table *table,
                   void (*take)(void *data, const struct zone_cpu *zone), void *data);
