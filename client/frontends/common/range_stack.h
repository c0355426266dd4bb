/* range_stack.h: the handles of open zones, for tools whose end call names none. Levels are right
 * whether or not anything is recorded, and when memory runs out. */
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
/* Returns the level of the range whose zone it gives, or -1 with an inert zone. */
int range_stack_pop(struct range_stack *stack, profd_zone *zone);
void range_stack_clear(struct range_stack *stack);

/* Each thread has any number of stacks, known by small numbers, which go when it ends. */
int thread_ranges_push(size_t number, profd_zone zone);
/* The innermost range's zone, or an inert one. */
profd_zone thread_ranges_top(size_t number);
/* Ends the zone too. */
int thread_ranges_pop(size_t number);

void report_surplus_end(void);
