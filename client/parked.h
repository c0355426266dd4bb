/* parked.h: the starts of things that may end on any thread: spans, and abandoned zones whose end
 * may still come. The table is bounded: a span is never forgotten, an old zone may be. */
#pragma once

#include "client/process.h"

#define PARKED_UNWRITTEN UINT32_MAX /* as a site: its begin was dropped, so its end is too */

struct parked {
    uint32_t site;
    bool start_in_ns;
    uint64_t start;
    uint64_t abandoned_ticks;
};

bool parked_prepare(struct process *process);
bool parked_add(struct process *process, uint64_t handle, const struct parked *parked);
bool parked_take(struct process *process, uint64_t handle, struct parked *out);
