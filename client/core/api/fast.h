/* fast.h: the fast path of an event: a few loads, one clock read, and its words published. The ring
 * must be marked busy. A function that returns false has written nothing, and the slow path is
 * needed. Each instruction here costs every event, so look at what the compiler makes. */
#pragma once

#include "client/core/connect/functions.h"
#include "client/core/process/names.h"
#include "client/core/process/recent_names.h"
#include "client/core/ring/thread.h"
#include "client/core/ring/zone_stack.h"

#define FAST static inline __attribute__((always_inline))

/* Always passed as a constant. The public calls pass a COUNTER value, so that their fast path makes
 * no function call. */
enum fast_clock { FAST_COUNTER, FAST_ORDERED_COUNTER, FAST_ANY_CLOCK, FAST_ANY_ORDERED_CLOCK };

FAST uint64_t fast_ticks(const struct ring *ring, enum fast_clock clock) {
    return clock == FAST_COUNTER           ? ticks_counter()
           : clock == FAST_ORDERED_COUNTER ? ticks_counter_ordered()
           : clock == FAST_ANY_CLOCK       ? process_ticks(ring->process)
                                           : process_ticks_ordered(ring->process);
}

/* The cached state of @name if that is given, or else of @site. Returns 0 if none is cached. */
FAST uint64_t fast_state(const struct ring *ring, profd_site *site, const char *name,
                         size_t length) {
    return name   ? recent_names_find(ring->process, site, name, length)
           : site ? atomic_load_explicit(site_state(site), memory_order_acquire)
                  : 0;
}

/* The clock is read as late as possible, which keeps this work out of the zone's time and frees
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

/* NULL unless the function is known, and cannot be unloaded. */
FAST struct address_slot *fast_slot(const struct ring *ring, uintptr_t address) {
    struct address_slot *slots = tables_find(&ring->process->tables, TABLE_ADDRESSES);
    if (UNLIKELY(!slots))
        return NULL;
    for (size_t at = address_home(address);; at = (at + 1) % ADDRESS_SLOTS) {
        uint64_t key = LOAD(&slots[at].key);
        if (LIKELY(key == address))
            return &slots[at];
        if (!key)
            return NULL;
    }
}

/* The state of a function's slot; 0 if there is no slot. */
FAST uint64_t fast_slot_state(const struct address_slot *slot) {
    return LIKELY(slot) ? atomic_load_explicit(&slot->state, memory_order_acquire) : 0;
}

FAST uint64_t fast_function_state(profd_function *function) {
    return fast_slot_state(atomic_load_explicit(function_state(function), memory_order_acquire));
}

/* Whether @state is that of a site which the present rules switch off. */
FAST bool fast_is_switched_off(const struct ring *ring, uint64_t state) {
    return ((state ^ LOAD(ring->generation)) & ~SITE_STATE_ID_MASK) == SITE_STATE_OFF;
}

/* These two are for a function that is not traced. They write nothing, so they need no room. */
FAST bool skip_enter_fast(struct ring *ring, uint64_t state, uintptr_t address,
                          uintptr_t stack_pointer) {
    STORE(&ring->entering, 0);
    if (UNLIKELY(--ring->skips_left <= 0))
        return false;
    if (LIKELY(state_is_silent(state)))
        return true;
    struct zone_stack *stack = ring->stack;
    struct open_zone *zone = LOAD(&stack->top) + 1;
    if (zone >= stack->fast_end || !(state_is_dropped(state) || fast_is_switched_off(ring, state)))
        return false;
    stack->n_unwritten++;
    zone_stack_push(stack, zone, address | KEY_UNWRITTEN, state & SITE_STATE_ID_MASK, 0,
                    stack_pointer);
    return true;
}

FAST bool skip_exit_fast(struct ring *ring, uintptr_t address, uintptr_t stack_pointer,
                         bool frame_is_gone) {
    struct zone_stack *stack = ring->stack;
    struct open_zone *top = LOAD(&stack->top);
    if (LOAD(&top->key) != (address | KEY_UNWRITTEN))
        return state_is_silent(fast_slot_state(fast_slot(ring, address))) &&
               LIKELY(--ring->skips_left > 0);
    if (LOAD(&top->flags) || (top - frame_is_gone)->stack_pointer < stack_pointer)
        return false;
    STORE(&stack->top, top - 1);
    stack->n_unwritten--;
    ring->skips_left--;
    return true;
}

/* In these two, @has_room says whether the block has room for an event. */
FAST bool enter_function_fast(struct ring *ring, enum fast_clock clock, bool has_room,
                              uintptr_t address, uintptr_t stack_pointer) {
    ring_set_entering(ring, address);
    uint64_t state = fast_slot_state(fast_slot(ring, address));
    if (state & SITE_STATE_OFF)
        return skip_enter_fast(ring, state, address, stack_pointer);
    return LIKELY(has_room) && begin_fast(ring, clock, state, address, stack_pointer);
}

FAST bool exit_function_fast(struct ring *ring, enum fast_clock clock, bool has_room,
                             uintptr_t address, uintptr_t stack_pointer, bool frame_is_gone) {
    struct zone_stack *stack = ring->stack;
    struct open_zone *top = LOAD(&stack->top);
    if (LOAD(&top->key) != address)
        return skip_exit_fast(ring, address, stack_pointer, frame_is_gone);
    if (UNLIKELY(!has_room) || UNLIKELY((top - frame_is_gone)->stack_pointer < stack_pointer))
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
