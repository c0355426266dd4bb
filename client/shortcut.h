/* shortcut.h: the fast path, for ordinary events that have become requests all the same: because
 * the clock is not the counter, another copy of the client had them, they are switched off, or the
 * ring is full. */
#pragma once

#include "client/request.h"

#include <stdbool.h>

/* Returns false, having written nothing, if the request needs the slow path. */
bool shortcut_take(const struct request *request, uint64_t *answer);
