/* parked.h: the starts of things that may end on any thread: spans, and abandoned zones whose end
 * may still come. The tables are bounded: a span is never forgotten, an old zone may be. */
#pragma once

#include "client/core/process/lane_state.h"

#define PARKED_UNWRITTEN UINT32_MAX /* as a site: its begin was dropped, so its end is too */

struct parked {
    uint32_t site;
    bool start_in_ns;
    bool may_end_late;
    uint64_t start;
    uint64_t abandoned_ticks;
};

/* Maps room for some thousands of entries; for all, if that is little beside @ring_bytes. */
bool parked_reserve(struct process *process, size_t ring_bytes);
bool parked_add(struct lane *lane, uint64_t handle, const struct parked *parked);
bool parked_take(struct process *process, uint64_t handle, struct parked *out);
