/* operations.h: carrying out requests on a ring that the calling thread has entered. */
#pragma once

#include "client/core/api/request.h"
#include "client/core/ring/ring.h"

/* What dropping @request counts as, or -1 if something else counts it. */
int operation_loss_kind(const struct request *request);
/* Returns the request's answer; @answer is the one known without a ring. */
uint64_t operation_run(struct ring *ring, const struct request *request, uint64_t answer);
/* The process is exiting. */
void operation_finish(struct ring *ring);
