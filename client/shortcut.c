#include "client/shortcut.h"

#include "client/fast.h"

/* A thread whose zones are all switched off must still look after its lane now and then. */
static bool can_be_ignored(const struct lane *lane, uint64_t state) {
    return ((state ^ LOAD(lane->stamp)) & ~STAMP_ID_MASK) == STAMP_OFF &&
           (LOAD(&lane->reserved) ||
            (uint32_t)system_coarse_ms() - thread.looked_ms < HOUSEKEEPING_MS);
}

FAST uint64_t state_of(const struct lane *lane, const struct request *request) {
    return fast_state(lane, request->site, request->name, request->name_length);
}

FAST bool begin(struct lane *lane, const struct request *request, uint64_t *answer) {
    uint64_t state = state_of(lane, request);
    if (state & STAMP_OFF)
        return can_be_ignored(lane, state);
    *answer = ++lane->stack->last_handle;
    return begin_fast(lane, FAST_ANY_CLOCK, state, *answer, UINTPTR_MAX);
}

FAST bool run(struct lane *lane, const struct request *request, uint64_t *answer) {
    switch (request->operation) {
    case REQUEST_BEGIN:
        return begin(lane, request, answer);
    case REQUEST_END:
        return end_fast(lane, FAST_ANY_CLOCK, request->a);
    case REQUEST_PUSH:
        if (!begin_fast(lane, FAST_ANY_CLOCK, state_of(lane, request), KEY_PUSHED, UINTPTR_MAX))
            return false;
        *answer = thread.pushed++;
        return true;
    case REQUEST_POP:
        if (!thread.pushed || !end_fast(lane, FAST_ANY_CLOCK, KEY_PUSHED))
            return false;
        *answer = --thread.pushed;
        return true;
    case REQUEST_FUNCTION_ENTER:
        return enter_function_fast(lane, FAST_ANY_CLOCK, request->a, request->b);
    case REQUEST_FUNCTION_EXIT:
        return exit_function_fast(lane, FAST_ANY_CLOCK, request->a, request->b, request->flags);
    case REQUEST_EVENT:
        return request->type != RECORD_MESSAGE && request->type != RECORD_RUN_NAME &&
               emit_fast(lane, FAST_ANY_ORDERED_CLOCK, state_of(lane, request), request->type,
                         request->flags, request->a, request->b);
    default:
        return false;
    }
}

bool shortcut_take(const struct request *request, uint64_t *answer) {
    struct lane *lane = thread.lane;
    if (lane->busy)
        return false;
    lane->busy = request->stack_pointer | MARK_SLOW;
    atomic_signal_fence(memory_order_seq_cst);
    *answer = 0;
    bool taken = LOAD(&lane->fast_limit) && lane->next < lane_block_limit(lane) &&
                 run(lane, request, answer);
    thread_leave_fast(lane);
    return taken;
}
