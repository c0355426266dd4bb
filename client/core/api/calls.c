/* The calls of a code patcher. Its hooks save only the general registers, so nothing that the `try`
 * functions run may use any other. */
#if !defined(__clang__)
#pragma GCC target("general-regs-only")
#elif defined(__x86_64__)
#pragma clang attribute push(__attribute__((target("no-sse,no-mmx"))), apply_to = function)
#else
#pragma clang attribute push(__attribute__((target("no-fp-armv8,no-neon"))), apply_to = function)
#endif

#include "client/core/api/fast.h"
#include "client/core/api/submit.h"
#include "client/core/ring/call_zones.h"

/* Ends the innermost zone if it is the call's at @frame. Returns the zone around it, or NULL. */
FAST const struct open_zone *end_call_fast(uintptr_t frame) {
    struct ring *ring = thread_enter_fast();
    if (UNLIKELY(!ring))
        return NULL;
    struct open_zone *top = LOAD(&ring->stack->top);
    bool is_innermost =
        top->stack_pointer == call_stack_pointer(frame) && !(LOAD(&top->key) & KEY_UNWRITTEN);
    if (LIKELY(is_innermost))
        pop_fast(ring, FAST_COUNTER, ring->stack, top);
    thread_leave_fast(ring);
    return is_innermost ? top - 1 : NULL;
}

int profd_call_try_begin(profd_function *function, uintptr_t frame, int is_tail) {
    uint64_t state = fast_function_state(function);
    uintptr_t address = (uintptr_t)function->address;
    struct ring *ring = thread_enter_fast();
    while (LIKELY(ring) && UNLIKELY(is_tail) &&
           call_zones_find_cycle(LOAD(&ring->stack->top), address, frame)) {
        thread_leave_fast(ring);
        ring = end_call_fast(frame) ? thread_enter_fast() : NULL;
    }
    if (UNLIKELY(!ring))
        return thread_is_idle() ? PROFD_CALL_SKIPPED : PROFD_CALL_NOT_DONE;
    int result = PROFD_CALL_NOT_DONE;
    const struct open_zone *top = LOAD(&ring->stack->top);
    if (LIKELY(!call_zone_is_left(top, frame, is_tail) &&
               !(LOAD(&top->flags) & ZONE_ABOVE_CALLER)) &&
        LIKELY(begin_fast(ring, FAST_COUNTER, state, address, call_stack_pointer(frame))))
        result = PROFD_CALL_BEGUN;
    else if (!state_is_dropped(state) && fast_is_switched_off(ring, state))
        result = PROFD_CALL_SKIPPED;
    thread_leave_fast(ring);
    return result;
}

int profd_call_try_end(uintptr_t frame) {
    const struct open_zone *outer;
    do
        outer = end_call_fast(frame);
    while (LIKELY(outer) && UNLIKELY(outer->stack_pointer == call_stack_pointer(frame)));
    return outer != NULL;
}

int profd_call_begin(profd_function *function, uintptr_t frame, int is_tail) {
    if (thread_stays_idle())
        return PROFD_CALL_SKIPPED;
    return (int)SUBMIT_FROM(frame, .operation = REQUEST_CALL_BEGIN, .flags = is_tail != 0,
                            .text = function, .b = frame);
}

void profd_call_end(uintptr_t frame, int how) {
    SUBMIT_FROM(frame, .operation = REQUEST_CALL_END, .flags = (uint8_t)how, .b = frame);
}

#if defined(__clang__)
#pragma clang attribute pop
#endif
