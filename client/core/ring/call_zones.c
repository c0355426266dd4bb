#include "client/core/ring/call_zones.h"

#include "client/core/ring/budget.h"
#include "profd/function.h"

#include <signal.h>

static bool is_function(const struct open_zone *zone) {
    return zone->stack_pointer != UINTPTR_MAX;
}

/* The outermost of the function zones on top that lie below @frame, or NULL. They may instead be on
 * another stack, at a lower address. That is ruled out if a zone further out lies above @frame, or
 * if they are close to it. */
static struct open_zone *find_left(struct zone_stack *stack, uintptr_t frame, bool is_tail) {
    enum { NEARBY_BYTES = 64 << 10 };
    struct open_zone *left = NULL, *zone = LOAD(&stack->top);
    for (; zone > stack->zones && (!is_function(zone) || call_zone_is_left(zone, frame, is_tail));
         zone--)
        left = is_function(zone) ? zone : left;
    return left && (zone > stack->zones || frame - left->stack_pointer < NEARBY_BYTES) ? left
                                                                                       : NULL;
}

/* Stack pointers do not show that a handler's zones were left, if its stack is the higher one. */
static struct open_zone *find_handler_zones(struct zone_stack *stack) {
    struct open_zone *outermost = NULL;
    for (struct open_zone *zone = LOAD(&stack->top);
         zone > stack->zones && (!is_function(zone) || LOAD(&zone->flags) & ZONE_ABOVE_CALLER);
         zone--)
        outermost = is_function(zone) ? zone : outermost;
    return outermost;
}

/* Ends @outermost and the function zones inside it. */
static void end_through(struct ring *ring, const struct open_zone *outermost, uint64_t ticks) {
    for (struct open_zone *zone = LOAD(&ring->stack->top); zone >= outermost; zone--)
        if (is_function(zone))
            zone_stack_close_alone(ring, zone, ticks);
}

/* Returns true, and leaves the zones open, if the call is in a handler on a higher stack. */
static bool close_left(struct ring *ring, uintptr_t frame, bool is_tail) {
    struct open_zone *top = LOAD(&ring->stack->top), *left = find_handler_zones(ring->stack);
    if (!left && !call_zone_is_left(top, frame, is_tail) && !find_left(ring->stack, frame, is_tail))
        return false;
    stack_t alternate;
    if (sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags & SS_ONSTACK)
        return true;
    if (left)
        zone_stack_leave(ring, left, process_ticks(ring->process));
    if ((left = find_left(ring->stack, frame, is_tail)))
        zone_stack_leave(ring, left, process_ticks(ring->process));
    return false;
}

bool call_zones_make_way(struct ring *ring, uintptr_t function, uintptr_t frame, bool is_tail) {
    bool is_above_caller = close_left(ring, frame, is_tail);
    struct open_zone *earlier =
        is_tail ? call_zones_find_cycle(LOAD(&ring->stack->top), function, frame) : NULL;
    if (earlier)
        end_through(ring, earlier, process_ticks(ring->process));
    return is_above_caller;
}

/* Only a patched function returns through a stub, and only its zone has an odd stack pointer. */
static void count_unwound(struct ring *ring, const struct open_zone *outermost) {
    for (const struct open_zone *zone = LOAD(&ring->stack->top); zone >= outermost; zone--)
        if (is_function(zone) && zone->stack_pointer % 2)
            budget_count_unwound(ring, zone->site);
}

/* A call may have no zone any more: it began before fork(), or on a stack that was switched away.
 */
void call_zones_end(struct ring *ring, uintptr_t frame, int how) {
    struct zone_stack *stack = ring->stack;
    uint64_t ticks = process_ticks(ring->process);
    if (how == PROFD_CALL_CAUGHT) {
        struct open_zone *left = find_left(stack, frame, false);
        if (left) {
            count_unwound(ring, left);
            end_through(ring, left, ticks);
        }
        return;
    }
    struct open_zone *zone = LOAD(&stack->top);
    while (zone > stack->zones && zone->stack_pointer != call_stack_pointer(frame))
        zone--;
    if (zone > stack->zones && how == PROFD_CALL_UNTIMED)
        zone_stack_leave(ring, zone, ticks);
    else
        for (; zone->stack_pointer == call_stack_pointer(frame); zone--)
            zone_stack_close_alone(ring, zone, ticks);
}
