/* fast_retry.h: a second try at the fast path, for ordinary events that became requests. Spans
 * always come this way. Any other event does if the clock is not the cycle counter, another copy of
 * the client received the call, its site is switched off, or the ring is full. */
#pragma once

#include "client/core/api/request.h"

#include <stdbool.h>

/* Returns false, having written nothing, if the request needs the slow path. */
bool fast_retry(const struct request *request, uint64_t *answer);
