/* timeline_flow_ids.h: the ids that an export gives to flows. Viewers join steps by id alone, so a
 * flow gets a made-up id if another unfinished flow has the same one.
 *
 * Threads are written in any order, but the flow tracker needs time order. So the steps are read a
 * second time, in order, just far enough ahead of the writer. */
#pragma once

#include "store/read/follow.h"

struct flow_ids;

struct flow_ids *flow_ids_new(const struct follow *follow);
void flow_ids_free(struct flow_ids *ids);
/* Call it for the steps of each track in order. */
uint64_t flow_ids_get(struct flow_ids *ids, const struct item *step);
/* With @more_follows, it reads the steps that are left, since the next round may continue them. */
void flow_ids_end_round(struct flow_ids *ids, bool more_follows);
