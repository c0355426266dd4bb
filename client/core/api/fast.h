/* fast.h: the fast path of an event: a few loads, one clock read, and its words published. The ring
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

FAST uint64_t fast_ticks(const struct ring *ring, enum fast_clock clock) {
    return clock == FAST_COUNTER           ? ticks_counter()
           : clock == FAST_ORDERED_COUNTER ? ticks_counter_ordered()
           : clock == FAST_ANY_CLOCK       ? process_ticks(ring->process)
                                           : process_ticks_ordered(ring->process);
}

/* What is remembered of a site, or of a name; 0 if nothing is. */
FAST uint64_t fast_state(const struct ring *ring, profd_site *site, const char *name,
                         size_t length) {
    return name   ? recent_names_find(ring->process, site, name, length)
           : site ? atomic_load_explicit(site_state(site), memory_order_acquire)
                  : 0;
}

/* The clock is read as late as can be, which keeps this work out of the zone's time and frees
 * registers. */
FAST bool begin_fast(struct ring *ring, enum fast_clock clock, uint64_t state, uint64_t key,
                     uintptr_t stack_pointer) {
    struct zone_stack *stack = ring->stack;
    struct open_zone *zone = LOAD(&stack->top) + 1;
    uint64_t site = state ^ LOAD(ring->generation);
    if (UNLIKELY(site > SITE_STATE_ID_MASK) || UNLIKELY(zone >= stack->fast_end))
        return false;
    open_zone_describe(zone, key, (uint32_t)site, stack_pointer);
    uint64_t since_base = (zone->start = fast_ticks(ring, clock)) - ring->base_ticks;
    if (UNLIKELY(since_base >= ring->base_span))
        return false;
    uint64_t *next = ring->next;
    *next = record_begin(site, since_base);
    ring_publish(ring, next + 1);
    atomic_store_explicit(&stack->top, zone, memory_order_release);
    return true;
}

FAST void pop_fast(struct ring *ring, enum fast_clock clock, struct zone_stack *stack,
                   struct open_zone *top) {
    uint64_t word = record_word(RECORD_END, fast_ticks(ring, clock)), *next = ring->next;
    STORE(&stack->top, top - 1);
    *next = word;
    ring_publish(ring, next + 1);
}

FAST bool end_fast(struct ring *ring, enum fast_clock clock, uint64_t key) {
    struct zone_stack *stack = ring->stack;
    struct open_zone *top = LOAD(&stack->top);
    bool is_innermost = LOAD(&top->key) == key;
    if (LIKELY(is_innermost))
        pop_fast(ring, clock, stack, top);
    return is_innermost;
}

/* NULL unless the function is known, and at its first place in the table. */
FAST struct address_slot *fast_slot(const struct ring *ring, uintptr_t address) {
    struct address_slot *slot = tables_find(&ring->process->tables, TABLE_ADDRESSES);
    return LIKELY(slot) && LIKELY(LOAD(&(slot += address_home(address))->key) == address) ? slot
                                                                                          : NULL;
}

FAST bool enter_function_fast(struct ring *ring, enum fast_clock clock, uintptr_t address,
                              uintptr_t stack_pointer) {
    struct address_slot *slot = fast_slot(ring, address);
    return LIKELY(slot) &&
           begin_fast(ring, clock, atomic_load_explicit(&slot->state, memory_order_acquire),
                      address, stack_pointer);
}

FAST bool exit_function_fast(struct ring *ring, enum fast_clock clock, uintptr_t address,
                             uintptr_t stack_pointer, bool frame_is_gone) {
    struct zone_stack *stack = ring->stack;
    struct open_zone *top = LOAD(&stack->top);
    if (UNLIKELY(LOAD(&top->key) != address) ||
        UNLIKELY((top - frame_is_gone)->stack_pointer < stack_pointer))
        return false;
    pop_fast(ring, clock, stack, top);
    return true;
}

/* A stale base means that the slow path's periodic checks are due. */
FAST bool base_is_stale(const struct ring *ring, uint64_t ticks) {
    return ticks - ring->base_ticks >= ring->base_span;
}

FAST void write_event_fast(struct ring *ring, uint64_t head, uint64_t ticks, uint64_t a,
                           uint64_t b) {
    uint64_t *next = ring->next;
    next[0] = head;
    next[1] = ticks;
    next[2] = a;
    next[3] = b;
    ring_publish(ring, next + RECORD_EVENT_WORDS);
}

/* For an event without text. */
FAST bool emit_fast(struct ring *ring, enum fast_clock clock, uint64_t state, enum record_type type,
                    unsigned flags, uint64_t a, uint64_t b) {
    uint64_t id = state ^ LOAD(ring->generation), ticks = fast_ticks(ring, clock);
    if (UNLIKELY(id > SITE_STATE_ID_MASK) || UNLIKELY(base_is_stale(ring, ticks)))
        return false;
    write_event_fast(ring, record_event(type, flags, id, 0), ticks, a, b);
    return true;
}
