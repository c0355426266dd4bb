/* submit.h: where every request goes in. It is passed on to the leading copy of the client, or else
 * tried on the fast path again and then run on the slow path. */
#pragma once

#include "client/core/api/request.h"
#include "client/core/system/system.h"

uint64_t request_submit(const struct request *request);

#define SUBMIT_FROM(caller, ...)                                                                   \
    request_submit(&(struct request){.stack_pointer = (caller), __VA_ARGS__})
/* In a public function, or one that is always inlined into it. */
#define SUBMIT(...) SUBMIT_FROM(STACK_POINTER(), __VA_ARGS__)
