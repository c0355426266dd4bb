/* proc_metrics.h: what the kernel knows of a producer, added to its trace: memory and CPU use as
 * plots, and the names of its threads. */
#pragma once

#include "ring/ring_reader.h"

#include <sys/types.h>

struct proc_metrics {
    int64_t sampled, due;
    int64_t rss_bytes, cpu_ns;
    bool was_busy;
};

/* Samples if it is time to, less often while nothing changes. Returns whether it added events. */
bool proc_metrics_sample(struct proc_metrics *proc_metrics, pid_t pid,
                         struct ring_reader *ring_reader, int64_t now);
/* For threads that were renamed after their last event. */
void proc_metrics_name_threads(pid_t pid, struct ring_reader *ring_reader);
