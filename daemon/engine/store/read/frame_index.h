/* frame_index.h: which module a function of a process is in. Sums by call path keep only a name and
 * a file, so this finds those again among the stack frames of the process's samples, call stacks
 * and traced functions. */
#pragma once

#include "store/read/catalog.h"
#include "trace/stack_frames.h"

struct frame_index;

struct frame_index *frame_index_new(const struct process *process);
void frame_index_free(struct frame_index *index);
/* Returns a frame of the function that @place names, or NULL. Inlined code may be in several
 * modules; then it is taken to be in that of @caller, which may be NULL. */
const struct stack_frame *frame_index_find(const struct frame_index *index,
                                           const struct site *place,
                                           const struct stack_frame *caller);
