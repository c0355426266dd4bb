/* submit.h: the entry point for every request. A follower passes the request to the leading copy of
 * the client. The leader tries the fast path again, and then runs the slow path. */
#pragma once

#include "client/core/api/request.h"
#include "client/core/system/system.h"

uint64_t request_submit(const struct request *request);

#define SUBMIT_FROM(caller, ...)                                                                   \
    request_submit(&(struct request){.stack_pointer = (caller), __VA_ARGS__})
/* Use it only in a public function, or in a function that is always inlined into one. */
#define SUBMIT(...) SUBMIT_FROM(STACK_POINTER(), __VA_ARGS__)
