/* call_stack.h: the call stacks of events and zones, as frames. A process's stacks are loaded when
 * one is first needed, so only the thread that made the catalog may ask for them. What is returned
 * lasts as long as the process. */
#pragma once

#include "store/read/catalog.h"
#include "trace/stack_frames.h"

/* A frame within the stack of its callers. Equal stacks of one process have the same address. The
 * outermost frame of one that could not be unwound to its end is SAMPLE_TRUNCATED_NAME. */
struct call_stack {
    const struct call_stack *callers; /* NULL for the outermost */
    const struct stack_frame *frame;
    /* Among the process's distinct stacks and frames, from 1. Events have other numbers. */
    uint32_t number, frame_number;
};

/* By an event's `stack`. Returns NULL for 0. */
const struct call_stack *call_stack_of(struct process *process, uint32_t number);
/* By the text of an EVENT_ZONE_STACK. Returns NULL if that is empty. */
const struct call_stack *call_stack_of_zone(struct process *process, const struct bytes *text);
void call_stacks_free(struct call_stacks *stacks);

/* "outer > inner", or "" for NULL. The caller frees it. */
char *call_stack_path(const struct call_stack *stack);
/* A line for each frame, innermost first, with its place. Good until the process's next call. */
const char *call_stack_text(struct process *process, const struct call_stack *stack);
/* Whether it is of libc, the C++ runtime, the system's headers or profd. */
bool stack_frame_is_system_code(const struct stack_frame *frame);
/* The part of @stack that ends in the user's own code. It passes over the system's libraries and
 * headers, and the C++ operator new. Returns @stack if all of it is such. */
const struct call_stack *call_stack_own_part(const struct call_stack *stack);
