/* operations.h: carrying out requests on a ring that the calling thread has entered. */
#pragma once

#include "client/core/api/request.h"
#include "client/core/ring/ring.h"

/* The arena_loss to count if @request is dropped, or -1 if the loss is counted elsewhere. */
int operation_loss_kind(const struct request *request);
/* Returns the request's answer, which is @answer unless the operation has one of its own. */
uint64_t operation_run(struct ring *ring, const struct request *request, uint64_t answer);
/* The process is exiting. */
void operation_finish(struct ring *ring);
