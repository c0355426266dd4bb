/* range_stack.h: the handles of open zones, for APIs whose end call takes no handle. The levels
 * that it returns are right even when nothing is recorded, or memory runs out. */
#pragma once

#include <profd/profd.h>
#include <stdbool.h>

/* Starts zeroed, and belongs to one thread at a time. */
struct range_stack {
    profd_zone *zones; /* a ring, so that pushes that are never popped cost bounded memory */
    size_t capacity, depth;
};

/* Returns the new range's level, from 0. */
int range_stack_push(struct range_stack *stack, profd_zone zone);
/* Pops a range, stores its zone in *@zone, and returns its level. With nothing to pop, returns -1
 * and the zone 0. */
int range_stack_pop(struct range_stack *stack, profd_zone *zone);
void range_stack_clear(struct range_stack *stack);

/* Each thread has any number of stacks, identified by small numbers. They are freed when the thread
 * ends. */
int thread_ranges_push(size_t number, profd_zone zone);
/* The innermost range's zone, or 0. */
profd_zone thread_ranges_top(size_t number);
/* Ends the zone too. */
int thread_ranges_pop(size_t number);

void report_surplus_end(void);
