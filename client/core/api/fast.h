/* fast.h: the fast path of an event: a few loads, one clock read, and its words published. The lane
 * must be marked busy. A function that returns false has written nothing, and the slow path is
 * needed. Each instruction here costs every event, so look at what the compiler makes. */
#pragma once

#include "client/core/connect/modules.h"
#include "client/core/process/names.h"
#include "client/core/process/recent_names.h"
#include "client/core/ring/thread.h"
#include "client/core/ring/zone_stack.h"

#define FAST static inline __attribute__((always_inline))

/* Always a constant. The public calls know that they have the counter, and so call nothing. */
enum fast_clock { FAST_COUNTER, FAST_ORDERED_COUNTER, FAST_ANY_CLOCK, FAST_ANY_ORDERED_CLOCK };

FAST uint64_t fast_ticks(const struct lane *lane, enum fast_clock clock) {
    return clock == FAST_COUNTER           ? ticks_counter()
           : clock == FAST_ORDERED_COUNTER ? ticks_counter_ordered()
           : clock == FAST_ANY_CLOCK       ? process_ticks(lane->process)
                                           : process_ticks_ordered(lane->process);
}

/* What is remembered of a site, or of a name; 0 if nothing is. */
FAST uint64_t fast_state(const struct lane *lane, profd_site *site, const char *name,
                         size_t length) {
    return name   ? recent_names_find(lane->process, site, name, length)
           : site ? atomic_load_explicit(site_state(site), memory_order_acquire)
                  : 0;
}

/* The clock is read as late as can be, which keeps this work out of the zone's time and frees
 * registers. */
FAST bool begin_fast(struct lane *lane, enum fast_clock clock, uint64_t state, uint64_t key,
                     uintptr_t stack_pointer) {
    struct zone_stack *stack = lane->stack;
    struct open_zone *zone = LOAD(&stack->top) + 1;
    uint64_t site = state ^ LOAD(lane->stamp);
    if (UNLIKELY(site > STAMP_ID_MASK) || UNLIKELY(zone >= stack->fast_end))
        return false;
    open_zone_describe(zone, key, (uint32_t)site, stack_pointer);
    uint64_t since_base = (zone->start = fast_ticks(lane, clock)) - lane->base_ticks;
    if (UNLIKELY(since_base >= lane->base_span))
        return false;
    uint64_t *next = lane->next;
    *next = record_begin(site, since_base);
    lane_publish(lane, next + 1);
    atomic_store_explicit(&stack->top, zone, memory_order_release);
    return true;
}

FAST void pop_fast(struct lane *lane, enum fast_clock clock, struct zone_stack *stack,
                   struct open_zone *top) {
    uint64_t word = record_word(RECORD_END, fast_ticks(lane, clock)), *next = lane->next;
    STORE(&stack->top, top - 1);
    *next = word;
    lane_publish(lane, next + 1);
}

FAST bool end_fast(struct lane *lane, enum fast_clock clock, uint64_t key) {
    struct zone_stack *stack = lane->stack;
    struct open_zone *top = LOAD(&stack->top);
    bool is_innermost = LOAD(&top->key) == key;
    if (LIKELY(is_innermost))
        pop_fast(lane, clock, stack, top);
    return is_innermost;
}

/* NULL unless the function is known, and at its first place in the table. */
FAST struct address_slot *fast_slot(const struct lane *lane, uintptr_t address) {
    struct address_slot *slot = tables_find(&lane->process->tables, TABLE_ADDRESSES);
    return LIKELY(slot) && LIKELY(LOAD(&(slot += address_home(address))->key) == address) ? slot
                                                                                          : NULL;
}

FAST bool enter_function_fast(struct lane *lane, enum fast_clock clock, uintptr_t address,
                              uintptr_t stack_pointer) {
    struct address_slot *slot = fast_slot(lane, address);
    return LIKELY(slot) &&
           begin_fast(lane, clock, atomic_load_explicit(&slot->state, memory_order_acquire),
                      address, stack_pointer);
}

FAST bool exit_function_fast(struct lane *lane, enum fast_clock clock, uintptr_t address,
                             uintptr_t stack_pointer, bool frame_is_gone) {
    struct zone_stack *stack = lane->stack;
    struct open_zone *top = LOAD(&stack->top);
    if (UNLIKELY(LOAD(&top->key) != address) ||
        UNLIKELY((top - frame_is_gone)->stack_pointer < stack_pointer))
        return false;
    pop_fast(lane, clock, stack, top);
    return true;
}

/* A stale base means that the slow path's periodic checks are due. */
FAST bool base_is_stale(const struct lane *lane, uint64_t ticks) {
    return ticks - lane->base_ticks >= lane->base_span;
}

FAST void write_event_fast(struct lane *lane, uint64_t head, uint64_t ticks, uint64_t a,
                           uint64_t b) {
    uint64_t *next = lane->next;
    next[0] = head;
    next[1] = ticks;
    next[2] = a;
    next[3] = b;
    lane_publish(lane, next + RECORD_EVENT_WORDS);
}

/* For an event without text. */
FAST bool emit_fast(struct lane *lane, enum fast_clock clock, uint64_t state, enum record_type type,
                    unsigned flags, uint64_t a, uint64_t b) {
    uint64_t id = state ^ LOAD(lane->stamp), ticks = fast_ticks(lane, clock);
    if (UNLIKELY(id > STAMP_ID_MASK) || UNLIKELY(base_is_stale(lane, ticks)))
        return false;
    write_event_fast(lane, record_event(type, flags, id, 0), ticks, a, b);
    return true;
}
