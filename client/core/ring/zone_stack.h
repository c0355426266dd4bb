/* zone_stack.h: pairing on the slow path. Whatever order a program ends its zones in, the ring gets
 * well-nested begins and ends. */
#pragma once

#include "client/core/ring/handles.h"
#include "client/core/ring/ring.h"

/* The fast path increments the serial without a check. This keeps it from overflowing into the
 * handle's other bits. */
static inline void zone_stack_wrap_handles(struct zone_stack *stack) {
    stack->last_handle &= ~(UINT64_C(1) << (HANDLE_SERIAL_BITS - 1));
}

/* Call it only for the slot above the top, which nobody reads until the top moves there. */
static inline void open_zone_describe(struct open_zone *zone, uint64_t key, uint32_t site,
                                      uintptr_t stack_pointer) {
    STORE(&zone->key, key);
    zone->stack_pointer = stack_pointer;
    zone->site = site;
    STORE(&zone->flags, 0);
}

static inline void zone_stack_push(struct zone_stack *stack, struct open_zone *zone, uint64_t key,
                                   uint32_t site, uint64_t start, uintptr_t stack_pointer) {
    open_zone_describe(zone, key, site, stack_pointer);
    zone->start = start;
    atomic_store_explicit(&stack->top, zone, memory_order_release);
}

struct zone_opening {
    uint64_t key;
    /* They differ if the site is written to the ring, not to the names table. */
    uint32_t site, lasting_site;
    uint64_t start;
    uintptr_t stack_pointer;
    bool start_in_ns, switched_off, lacks_room;
};

struct zone_stack *zone_stack_new(struct process *process);
bool zone_stack_grow(struct ring *ring, struct zone_stack *stack, uint32_t capacity);
/* Lets go of whichever stack this thread has locked, if any. */
void zone_stack_unlock(void);
void zone_stack_open(struct ring *ring, const struct zone_opening *opening);
/* The innermost open zone with @key, or NULL. */
struct open_zone *zone_stack_find(struct zone_stack *stack, uint64_t key);
/* How many written zones enclose @zone. */
uint32_t zone_stack_written_below(const struct zone_stack *stack, const struct open_zone *zone);
/* Abandons what is open inside @zone, then ends it. */
void zone_stack_close(struct ring *ring, struct open_zone *zone, enum record_kind kind,
                      uint64_t time);
/* The same, but marks the abandoned zones and their late ends as no mistake. */
void zone_stack_close_alone(struct ring *ring, struct open_zone *zone, uint64_t ticks);
/* Abandons @zone and what is open inside it, as no mistake. */
void zone_stack_leave(struct ring *ring, const struct open_zone *zone, uint64_t ticks);
void zone_stack_abandon_to(struct ring *ring, uint32_t depth, uint64_t ticks);
/* Closes zones that other threads have ended. */
void zone_stack_close_moved(struct ring *ring, uint64_t ticks);
/* Ends a zone that is not open on the calling thread, and fills in @event, a RECORD_LATE_END, for
 * the caller to write. Returns false if there is no such zone anywhere. */
bool zone_stack_end_elsewhere(struct process *process, uint64_t handle, struct ring_event *event);
bool zone_stack_write_dropped(struct ring *ring, struct zone_stack *stack);
bool zone_stack_write_depth(struct ring *ring);
