/* new_stack.h: writing a call stack to the ring, the first time that a thread meets it. */
#pragma once

#include "client/core/api/request.h"
#include "client/core/process/ring_state.h"

/* Takes the fields of a REQUEST_STACK. Returns the stack's number, or 0 if there is no room. */
uint32_t new_stack_write(struct ring *ring, const struct request *request);
