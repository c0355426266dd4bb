/* final_state.h: a process's state at its end, found without reading all of its events. */
#pragma once

#include "analysis/by_name_map.h"
#include "analysis/lock_tracker.h"
#include "analysis/span_tracker.h"
#include "query/last_events.h"

/* A thread or fiber that was alive at the end, or that left a lock held. */
struct thread_state {
    struct track_history history;
    struct zone_tracker *zone_tracker; /* its open zones; NULL if it had ended */
    GPtrArray *lock_threads;           /* for the locks that it held or waited for */
};

struct saved_event {
    struct event event; /* a message's text ends in NUL */
    uint32_t track;
};

struct last_value {
    struct named_record name;
    struct saved_event saved_event;
};

struct final_state {
    struct process *process;
    GHashTable *snapshot, *by_track;
    GPtrArray
        *threads; /* those to show: any that crashed or have a lock first, then the last active */
    int64_t n_threads; /* before the limit */
    GArray *crashes;   /* of saved events, oldest first */
    struct lock_tracker *locks;
    GQueue messages; /* of saved events, oldest first */
    struct by_name_map *plots;
    struct span_tracker *spans;
    /* If not 0, lock events and other events before these times were not read. */
    int64_t locks_from, others_from;
};

/* Keeps at most @threads threads, and @count messages and events of each. */
struct final_state *final_state_new(struct process *process, int64_t threads, guint count);
void final_state_free(struct final_state *final_state);
DEFINE_CLEANUP(struct final_state *, final_state_free)
