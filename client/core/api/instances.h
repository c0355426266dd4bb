/* instances.h: a program and its plugins may each link a copy of the static client. The first copy
 * to start is the leader. The others are followers, which pass their requests to the leader, so
 * that the process has one arena and its zones nest. */
#pragma once

#include "client/core/api/request.h"

typedef uint64_t (*request_handler)(const struct request *request);

/* Returns the leading copy's handler, or NULL if this copy now leads with @mine. */
request_handler instances_elect(request_handler mine);
/* Keeps the leader's library loaded, for the other copies and for thread-exit destructors. */
void instances_pin_leader(void);
