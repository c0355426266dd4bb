/* fast.h: the fast path of a zone: a few loads, one clock read, and one word published. The lane
 * must be marked busy. Each instruction here costs every zone, so look at what the compiler makes. */
#pragma once

#include "client/thread.h"
#include "client/zone_stack.h"

#define FAST static inline __attribute__((always_inline))

/* Returns false, having opened nothing, if the slow path is needed. The clock is read as late as
 * can be, which keeps this work out of the zone's time and frees registers. */
FAST bool begin_fast(struct lane *lane, uint64_t state, uint64_t key, uintptr_t stack_pointer) {
    struct zone_stack *stack = lane->stack;
    struct open_zone *zone = LOAD(&stack->top) + 1;
    uint64_t site = state ^ LOAD(lane->stamp);
    if (UNLIKELY(site > STAMP_ID_MASK) || UNLIKELY(zone >= stack->fast_end))
        return false;
    open_zone_describe(zone, key, (uint32_t)site, stack_pointer);
    uint64_t since_base = (zone->start = ticks_counter()) - lane->base_ticks;
    if (UNLIKELY(since_base >= lane->base_span))
        return false;
    uint64_t *next = lane->next;
    *next = record_begin(site, since_base);
    lane_publish(lane, next + 1);
    atomic_store_explicit(&stack->top, zone, memory_order_release);
    return true;
}

FAST void end_fast(struct lane *lane, struct zone_stack *stack, struct open_zone *zone) {
    uint64_t word = record_word(RECORD_END, ticks_counter()), *next = lane->next;
    STORE(&stack->top, zone - 1);
    *next = word;
    lane_publish(lane, next + 1);
}
