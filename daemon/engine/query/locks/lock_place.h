/* lock_place.h: where in the user's code a thread asked for a lock. A call stack tells that best,
 * then a mark, and then the event's own site. */
#pragma once

#include "analysis/lock_tracker.h"
#include "store/read/call_stack.h"

struct lock_place {
    /* Its name is the function's, or "". Without a line, its file may be a module. */
    struct site site;
    const char *zone;               /* the innermost, or NULL */
    const struct call_stack *stack; /* whole, or NULL */
};

/* @stack is an event's. The place lasts as long as the process. */
struct lock_place lock_place_of(const struct call_site *call_site, uint32_t stack);
/* This one has no zone. */
struct lock_place lock_place_of_event(struct process *process, uint32_t site_id, uint32_t stack);
struct lock_place lock_place_of_start(const struct lock_start *start);

/* The caller frees these. This is "refill (queue.c:12)", by the zone or else by the function, or
 * NULL if neither is known. A zone has the line only if a stack gave it. */
char *lock_place_text(const struct lock_place *place);
/* "outer > inner"; without a stack, the function alone. */
char *lock_place_stack(const struct lock_place *place);
