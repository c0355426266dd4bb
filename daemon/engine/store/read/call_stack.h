/* call_stack.h: a zone's call stack as text. */
#pragma once

#include "store/read/catalog.h"

/* A line for each frame, innermost first. The caller frees it. */
char *call_stack_text(struct process *process, const struct bytes *stack);
