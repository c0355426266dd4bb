/* unwinder.h: walking the calling thread's stack by its unwind tables. The compiler's unwinder
 * takes locks, calls malloc() and aborts, none of which an event may do. */
#pragma once

#include "client/core/unwind/rule_cache.h"
#include "proto/record.h"

#include <ucontext.h>

struct walked_stack {
    uint32_t count;
    bool is_cut; /* the walk ended at code without usable tables, or at RECORD_STACK_FRAMES */
    /* Of all this. It differs for a library that is loaded where another was. */
    uint64_t hash;
    uintptr_t addresses[RECORD_STACK_FRAMES]; /* return addresses, innermost first */
};

/* Keeps up to @most frames, from the one whose pc is @from outwards. It keeps none if that frame is
 * not among the innermost few. */
void unwinder_walk(struct rule_cache cache, uintptr_t from, uint32_t most,
                   struct walked_stack *out);
/* Keeps up to @most frames from the pc of @context, or from its caller if @has_called_no_code, as
 * through a null pointer. The stack is cut unless it is whole. */
void unwinder_walk_context(const ucontext_t *context, bool has_called_no_code, uint32_t most,
                           struct walked_stack *out);
