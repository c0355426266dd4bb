/* call_zones.h: pairing the calls of patched functions, by their frames. A frame is the caller's
 * stack pointer at the call. Functions that reach each other by tail calls share one. */
#pragma once

#include "client/core/ring/zone_stack.h"

/* Just below the frame, which is the stack pointer of a caller built with -finstrument-functions.
 */
static inline uintptr_t call_stack_pointer(uintptr_t frame) {
    return frame - 1;
}

/* Whether a call at @frame shows that longjmp() has left @zone, if the two are on one stack. */
static inline bool call_zone_is_left(const struct open_zone *zone, uintptr_t frame, bool is_tail) {
    return zone->stack_pointer < frame - is_tail;
}

/* A tail call nests in its caller. A cycle of them would nest without end, so a function's earlier
 * zone at the same frame must end first. Returns that zone, or NULL. */
static inline struct open_zone *call_zones_find_cycle(struct open_zone *top, uintptr_t function,
                                                      uintptr_t frame) {
    for (; top->stack_pointer == call_stack_pointer(frame); top--)
        if ((LOAD(&top->key) & ~KEY_UNWRITTEN) == function)
            return top;
    return NULL;
}

/* Closes the zones that a new call at @frame cannot be inside. Returns whether the call's zone
 * needs ZONE_ABOVE_CALLER. */
bool call_zones_make_way(struct ring *ring, uintptr_t function, uintptr_t frame, bool is_tail);
/* @how is as for profd_call_end(). */
void call_zones_end(struct ring *ring, uintptr_t frame, int how);
