/* relay.h: follows flows from start to finish across a run's threads and processes, in memory in
 * proportion to those under way. The filters pick a flow by its start. */
#pragma once

#include "analysis/scope.h"
#include "query/listing.h"
#include "trace/histogram.h"

/* The flows of one run that start with one name. */
struct route {
    const struct run *run;
    const struct site *site;
    bool has_started;
    int64_t count, finished, unstarted, passes, across_threads, across_processes, total;
    struct histogram latencies;
};

struct waypoint {
    struct process *process;
    uint32_t track;
    int64_t time;
};

struct flow {
    struct route *route;
    uint64_t id;
    struct waypoint first, last;
    int64_t passes;
    bool picked, finished, left_thread, left_process;
};

struct relay {
    const struct selection *picked;
    GPtrArray *routes;
    GHashTable *runs;
    struct listing *flows; /* of struct flow, unfinished and then slowest first; may be NULL */
};

/* Flows must start in a process of @picked; the events may be from a wider selection. */
struct relay *relay_new(const struct selection *picked, struct listing *flows);
void relay_free(struct relay *relay);
DEFINE_CLEANUP(struct relay *, relay_free)
/* Needs every thread's events, in order, from the start. */
void relay_apply(struct relay *relay, const struct item *item);
/* Counts the flows that are still under way. */
void relay_finish(struct relay *relay);
