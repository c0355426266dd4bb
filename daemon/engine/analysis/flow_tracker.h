/* flow_tracker.h: follows flows from start to finish, across the threads and processes of a run.
 * Its memory is proportional to the number of unfinished flows.
 *
 * A step continues the oldest flow with the same id and name. It prefers a flow in its own process,
 * since several processes often number their flows from 1. If no flow was started under the step's
 * name, such as "receive", the step continues a flow of any name. */
#pragma once

#include "analysis/state_saver.h"

#define FLOW_EVENTS EVENT_BIT(EVENT_FLOW)

struct flow_point {
    struct process *process; /* the tracker only compares it, so a follower may free it */
    uint32_t track;
    int64_t time;
};

/* The steps of one run that have one name. */
struct flow_group {
    bool has_started;
    uint32_t start_site; /* of its first start, in the process of that start */
    void *data;          /* the caller's own; NULL at first */
};

struct flow {
    struct flow_group *group; /* of its start */
    uint64_t id;
    struct flow_point first, last;
    int64_t passes;
    bool is_finished, left_thread, left_process;
    uint64_t tag; /* the caller's own; 0 at first */
};

/* What one event did. */
struct flow_change {
    struct flow_group *group; /* of the step's own name; NULL if the step is of no known kind */
    struct flow *flow;        /* NULL if the step has no start; good until the next event */
    struct flow_point before; /* the flow's previous step; zero for a start */
};

struct flow_tracker;

struct flow_tracker *flow_tracker_new(void);
void flow_tracker_free(struct flow_tracker *tracker);
DEFINE_CLEANUP(struct flow_tracker *, flow_tracker_free)
struct flow_change flow_tracker_apply(struct flow_tracker *tracker, const struct item *item);
/* The flows under way. The caller frees the array. */
GPtrArray *flow_tracker_open(const struct flow_tracker *tracker);
/* For a tracker that has seen one process. Of each flow it keeps only the start. */
void flow_tracker_save(const struct flow_tracker *tracker, struct state_saver *saver);
