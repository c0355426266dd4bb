/* instances.h: a program and its plugins may each link the static client. The first copy to start
 * leads, and the others hand it their requests, so the process has one arena and zones nest. */
#pragma once

#include "client/core/api/request.h"

typedef uint64_t (*request_handler)(const struct request *request);

/* Returns the leading copy's handler, or NULL if this copy now leads with @mine. */
request_handler instances_elect(request_handler mine);
/* Keeps the leader's library loaded, for the other copies and for thread-exit destructors. */
void instances_pin_leader(void);
