#include "client/core/api/fast_retry.h"

#include "client/core/api/fast_attribute.h"
#include "client/core/connect/connection.h"
#include "client/core/ring/pending_spans.h"
#include "client/core/system/settings.h"
#include "client/support/sanitizers.h"

/* A thread that writes nothing still takes the slow path now and then, to check the daemon. */
static bool owes_housekeeping(void) {
    return (uint32_t)system_coarse_ms() - thread_self()->looked_ms >= HOUSEKEEPING_MS;
}

static bool can_be_ignored(const struct ring *ring, uint64_t state) {
    return fast_is_switched_off(ring, state) && (LOAD(&ring->reserved) || !owes_housekeeping());
}

FAST uint64_t state_of(const struct ring *ring, const struct request *request) {
    if (request_is_by_symbol(request))
        return modules_variable_state(ring->process, request->a);
    return fast_state(ring, request->site, request->name, request->name_length);
}

FAST bool begin(struct ring *ring, uint64_t state, uint64_t *answer) {
    if (state & SITE_STATE_OFF)
        return can_be_ignored(ring, state);
    *answer = ++ring->stack->last_handle;
    return begin_fast(ring, FAST_ANY_CLOCK, state, *answer, UINTPTR_MAX);
}

static __attribute__((noinline)) bool begin_span(struct ring *ring, const struct request *request,
                                                 uint64_t *answer) {
    uint64_t site = state_of(ring, request) ^ LOAD(ring->generation);
    struct pending_span pending = {.site = (uint32_t)site, .start = process_ticks(ring->process)};
    if (site > SITE_STATE_ID_MASK || base_is_stale(ring, pending.start))
        return false;
    *answer = handle_new_span(ring->process);
    /* pending_spans_add() may map a table, which a sanitizer must not see. */
    sanitizers_pause();
    bool is_kept = pending_spans_add(ring, *answer, &pending);
    sanitizers_resume();
    if (is_kept)
        write_event_fast(ring, record_event(RECORD_SPAN_BEGIN, 0, site, 0), pending.start,
                         handle_serial(*answer), 0);
    return is_kept;
}

static __attribute__((noinline)) bool end_span(struct ring *ring, profd_span span) {
    uint64_t ticks = process_ticks(ring->process);
    struct pending_span pending;
    if (base_is_stale(ring, ticks) || !handle_is_our_span(ring->process, span) ||
        !pending_spans_take(ring->process, span, &pending))
        return false;
    write_event_fast(ring, record_event(RECORD_SPAN_END, 0, pending.site, 0), ticks,
                     pending_span_id(span, pending.n_notes), pending.start);
    return true;
}

static __attribute__((noinline)) bool set_attribute(struct ring *ring,
                                                    const struct request *request) {
    return attribute_fast(ring, request->b, state_of(ring, request), request->flags, request->a,
                          request->text, request->text_length);
}

FAST bool run(struct ring *ring, const struct request *request, uint64_t *answer) {
    bool has_room = ring->next < ring_block_limit(ring);
    if (request->operation == REQUEST_FUNCTION_ENTER)
        return enter_function_fast(ring, FAST_ANY_CLOCK, has_room, request->a, request->b);
    if (request->operation == REQUEST_FUNCTION_EXIT)
        return exit_function_fast(ring, FAST_ANY_CLOCK, has_room, request->a, request->b,
                                  request->flags);
    if (!has_room)
        return false;
    switch (request->operation) {
    case REQUEST_BEGIN:
        return begin(ring, state_of(ring, request), answer);
    case REQUEST_FUNCTION_BEGIN:
        return begin(ring, fast_function_state((profd_function *)request->text), answer);
    case REQUEST_END:
        return end_fast(ring, FAST_ANY_CLOCK, request->a);
    case REQUEST_PUSH:
        if (!begin_fast(ring, FAST_ANY_CLOCK, state_of(ring, request), KEY_PUSHED, UINTPTR_MAX))
            return false;
        *answer = thread_self()->pushed++;
        return true;
    case REQUEST_POP:
        if (!thread_self()->pushed || !end_fast(ring, FAST_ANY_CLOCK, KEY_PUSHED))
            return false;
        *answer = --thread_self()->pushed;
        return true;
    case REQUEST_SPAN_BEGIN:
        return begin_span(ring, request, answer);
    case REQUEST_SPAN_END:
        return end_span(ring, request->a);
    case REQUEST_ATTRIBUTE:
        return set_attribute(ring, request);
    case REQUEST_EVENT:
        return request->type != RECORD_MESSAGE && request->type != RECORD_RUN_NAME &&
               emit_fast(ring, FAST_ANY_ORDERED_CLOCK, state_of(ring, request), request->type,
                         request->flags, request->a, request->b);
    default:
        return false;
    }
}

static bool drop_begin(struct ring *ring, uint64_t state, uint64_t key, uintptr_t stack_pointer) {
    uint64_t site = state ^ LOAD(ring->generation);
    if (site > SITE_STATE_ID_MASK || settings.waits_when_full || LOAD(&ring->reserved) ||
        !ring_is_starved(ring) || ring->process != connection_current() || owes_housekeeping())
        return false;
    /* zone_stack_open() may map a larger stack, which a sanitizer must not see. */
    sanitizers_pause();
    zone_stack_open(ring, &(struct zone_opening){key, (uint32_t)site, (uint32_t)site,
                                                 process_ticks(ring->process), stack_pointer,
                                                 .lacks_room = true});
    sanitizers_resume();
    return true;
}

/* A zone whose begin was dropped gets no end record, so there is no need to read the clock. */
static bool drop_end(struct ring *ring, uint64_t key, uintptr_t stack_pointer, bool frame_is_gone) {
    struct open_zone *top = LOAD(&ring->stack->top);
    if (LOAD(&top->key) != (key | KEY_UNWRITTEN) ||
        (top - frame_is_gone)->stack_pointer < stack_pointer || !ring_is_starved(ring))
        return false;
    zone_stack_close(ring, top, RECORD_END, 0);
    return true;
}

/* While the daemon is gone and the ring is full, every zone is dropped. This keeps that as cheap as
 * recording the zone. */
static __attribute__((noinline)) bool drop(struct ring *ring, const struct request *request,
                                           uint64_t *answer) {
    if (!LOAD(&ring->has_losses) || ring->depth_in_doubt || ring->fragile || thread_self()->ended ||
        LOAD(&ring->stack->n_moved))
        return false;
    uint64_t state;
    switch (request->operation) {
    case REQUEST_BEGIN:
        return drop_begin(ring, state_of(ring, request), *answer = ++ring->stack->last_handle,
                          UINTPTR_MAX);
    case REQUEST_END:
        return drop_end(ring, request->a, 0, false);
    case REQUEST_FUNCTION_ENTER:
        ring_set_entering(ring, request->a);
        state = fast_slot_state(fast_slot(ring, request->a));
        return state & SITE_STATE_OFF ? skip_enter_fast(ring, state, request->a, request->b)
                                      : drop_begin(ring, state, request->a, request->b);
    case REQUEST_FUNCTION_EXIT:
        return skip_exit_fast(ring, request->a, request->b, request->flags) ||
               drop_end(ring, request->a, request->b, request->flags);
    default:
        return false;
    }
}

bool fast_retry(const struct request *request, uint64_t *answer) {
    struct ring *ring = thread_self()->ring;
    if (ring->busy)
        return false;
    ring->busy = request->stack_pointer | BUSY_IN_SLOW_PATH;
    atomic_signal_fence(memory_order_seq_cst);
    *answer = 0;
    bool taken = LOAD(&ring->fast_limit) ? run(ring, request, answer) : drop(ring, request, answer);
    thread_leave_fast(ring);
    return taken;
}
