#include "client/core/api/shortcut.h"

#include "client/core/api/fast.h"
#include "client/core/connect/contact.h"
#include "client/core/ring/parked.h"
#include "client/core/system/settings.h"
#include "client/support/sanitizers.h"

/* A thread that writes nothing must still look after its lane now and then. */
static bool owes_housekeeping(void) {
    return (uint32_t)system_coarse_ms() - thread_self()->looked_ms >= HOUSEKEEPING_MS;
}

static bool can_be_ignored(const struct lane *lane, uint64_t state) {
    return ((state ^ LOAD(lane->stamp)) & ~STAMP_ID_MASK) == STAMP_OFF &&
           (LOAD(&lane->reserved) || !owes_housekeeping());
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

static __attribute__((noinline)) bool begin_span(struct lane *lane, const struct request *request,
                                                 uint64_t *answer) {
    uint64_t site = state_of(lane, request) ^ LOAD(lane->stamp);
    struct parked parked = {.site = (uint32_t)site, .start = process_ticks(lane->process)};
    if (site > STAMP_ID_MASK || base_is_stale(lane, parked.start))
        return false;
    *answer = handle_new_span(lane->process);
    /* A table may have to be mapped. */
    sanitizers_pause();
    bool is_kept = parked_add(lane, *answer, &parked);
    sanitizers_resume();
    if (is_kept)
        write_event_fast(lane, record_event(RECORD_SPAN_BEGIN, 0, site, 0), parked.start,
                         handle_serial(*answer), 0);
    return is_kept;
}

static __attribute__((noinline)) bool end_span(struct lane *lane, profd_span span) {
    uint64_t ticks = process_ticks(lane->process);
    struct parked parked;
    if (base_is_stale(lane, ticks) || !handle_is_our_span(lane->process, span) ||
        !parked_take(lane->process, span, &parked))
        return false;
    write_event_fast(lane, record_event(RECORD_SPAN_END, 0, parked.site, 0), ticks,
                     handle_serial(span), parked.start);
    return true;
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
        *answer = thread_self()->pushed++;
        return true;
    case REQUEST_POP:
        if (!thread_self()->pushed || !end_fast(lane, FAST_ANY_CLOCK, KEY_PUSHED))
            return false;
        *answer = --thread_self()->pushed;
        return true;
    case REQUEST_FUNCTION_ENTER:
        return enter_function_fast(lane, FAST_ANY_CLOCK, request->a, request->b);
    case REQUEST_FUNCTION_EXIT:
        return exit_function_fast(lane, FAST_ANY_CLOCK, request->a, request->b, request->flags);
    case REQUEST_SPAN_BEGIN:
        return begin_span(lane, request, answer);
    case REQUEST_SPAN_END:
        return end_span(lane, request->a);
    case REQUEST_EVENT:
        return request->type != RECORD_MESSAGE && request->type != RECORD_RUN_NAME &&
               emit_fast(lane, FAST_ANY_ORDERED_CLOCK, state_of(lane, request), request->type,
                         request->flags, request->a, request->b);
    default:
        return false;
    }
}

static bool drop_begin(struct lane *lane, uint64_t state, uint64_t key, uintptr_t stack_pointer) {
    uint64_t site = state ^ LOAD(lane->stamp);
    if (site > STAMP_ID_MASK || settings.waits_when_full || LOAD(&lane->reserved) ||
        !lane_is_starved(lane) || lane->process != contact_current() || owes_housekeeping())
        return false;
    /* The stack may grow. */
    sanitizers_pause();
    zone_stack_open(lane, &(struct zone_opening){key, (uint32_t)site, (uint32_t)site,
                                                 process_ticks(lane->process), stack_pointer,
                                                 .lacks_room = true});
    sanitizers_resume();
    return true;
}

/* Nothing is written for a zone whose begin was not, so its time does not matter. */
static bool drop_end(struct lane *lane, uint64_t key, uintptr_t stack_pointer, bool frame_is_gone) {
    struct open_zone *top = LOAD(&lane->stack->top);
    if (LOAD(&top->key) != (key | KEY_UNWRITTEN) ||
        (top - frame_is_gone)->stack_pointer < stack_pointer || !lane_is_starved(lane))
        return false;
    zone_stack_close(lane, top, RECORD_END, 0);
    return true;
}

/* For as long as its daemon is gone, a program drops every zone, and should not pay more for that.
 */
static __attribute__((noinline)) bool drop(struct lane *lane, const struct request *request,
                                           uint64_t *answer) {
    if (!LOAD(&lane->has_losses) || lane->depth_in_doubt || lane->fragile || thread_self()->ended ||
        LOAD(&lane->stack->n_moved))
        return false;
    const struct address_slot *slot;
    switch (request->operation) {
    case REQUEST_BEGIN:
        return drop_begin(lane, state_of(lane, request), *answer = ++lane->stack->last_handle,
                          UINTPTR_MAX);
    case REQUEST_END:
        return drop_end(lane, request->a, 0, false);
    case REQUEST_FUNCTION_ENTER:
        return (slot = fast_slot(lane, request->a)) &&
               drop_begin(lane, atomic_load(&slot->state), request->a, request->b);
    case REQUEST_FUNCTION_EXIT:
        return drop_end(lane, request->a, request->b, request->flags);
    default:
        return false;
    }
}

bool shortcut_take(const struct request *request, uint64_t *answer) {
    struct lane *lane = thread_self()->lane;
    if (lane->busy)
        return false;
    lane->busy = request->stack_pointer | MARK_SLOW;
    atomic_signal_fence(memory_order_seq_cst);
    *answer = 0;
    bool taken = LOAD(&lane->fast_limit)
                     ? lane->next < lane_block_limit(lane) && run(lane, request, answer)
                     : drop(lane, request, answer);
    thread_leave_fast(lane);
    return taken;
}
