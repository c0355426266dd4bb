/* The public zone calls. Most end on the fast path; anything unusual becomes a request. */
#include "client/core/api/fast.h"
#include "client/core/api/submit.h"

/* Not marked cold: without the counter every zone comes this way, and code that is optimised for
 * size is slow to zero a struct request. */
#define SLOW static __attribute__((noinline))

/* Moves a reserved ring to its next block. The general slow path could do that, but takes most of a
 * microsecond when it is cold, and a real-time thread would pay that at the end of each block.
 * Returns whether to try the fast path again. */
static bool turn_reserved_block(void) {
    struct ring *ring = thread_free_ring();
    if (!ring || !LOAD(&ring->reserved))
        return false;
    ring->busy = STACK_POINTER();
    atomic_signal_fence(memory_order_seq_cst);
    bool turned = ring_turn_block(ring);
    thread_leave_fast(ring);
    return turned;
}

SLOW profd_zone begin_slowly(profd_site *site, uintptr_t caller) {
    if (thread_stays_idle())
        return 0;
    if (turn_reserved_block())
        return profd_zone_begin(site);
    return SUBMIT_FROM(caller, .operation = REQUEST_BEGIN, .site = site);
}

SLOW void end_slowly(profd_zone zone, uintptr_t caller) {
    if (turn_reserved_block())
        profd_zone_end(zone);
    else
        SUBMIT_FROM(caller, .operation = REQUEST_END, .a = zone);
}

SLOW void hook_slowly(uintptr_t function, enum request_operation operation, uintptr_t caller,
                      uint8_t flags) {
    if (!thread_stays_idle())
        SUBMIT_FROM(caller, .operation = operation, .flags = flags, .a = function, .b = caller);
}

profd_zone profd_zone_begin(profd_site *site) {
    struct ring *ring = thread_enter_fast();
    if (UNLIKELY(!ring))
        return LIKELY(thread_is_idle()) ? 0 : begin_slowly(site, STACK_POINTER());
    profd_zone handle = ++ring->stack->last_handle;
    bool begun =
        LIKELY(site) &&
        begin_fast(ring, FAST_COUNTER, atomic_load_explicit(site_state(site), memory_order_acquire),
                   handle, UINTPTR_MAX);
    thread_leave_fast(ring);
    return LIKELY(begun) ? handle : begin_slowly(site, STACK_POINTER());
}

FAST bool end_innermost_fast(uint64_t key) {
    struct ring *ring = thread_enter_fast();
    if (UNLIKELY(!ring))
        return false;
    bool is_innermost = end_fast(ring, FAST_COUNTER, key);
    thread_leave_fast(ring);
    return is_innermost;
}

void profd_zone_end(profd_zone zone) {
    if (LIKELY(zone) && UNLIKELY(!end_innermost_fast(zone)))
        end_slowly(zone, STACK_POINTER());
}

void profd_zone_end_alone(profd_zone zone) {
    if (LIKELY(zone) && UNLIKELY(!end_innermost_fast(zone)))
        SUBMIT(.operation = REQUEST_END, .flags = 1, .a = zone);
}

/* Returns the zone's key, or 0 if the slow path is needed. */
FAST uint64_t begin_named_fast(profd_site *site, const char *name, size_t length, bool pushed) {
    struct ring *ring = thread_enter_fast();
    if (UNLIKELY(!ring))
        return 0;
    uint64_t key = pushed ? KEY_PUSHED : ++ring->stack->last_handle;
    bool begun =
        begin_fast(ring, FAST_COUNTER, fast_state(ring, site, name, length), key, UINTPTR_MAX);
    thread_leave_fast(ring);
    return begun ? key : 0;
}

profd_zone profd_zone_begin_named(profd_site *site, const char *name, size_t length) {
    if (thread_is_idle())
        return 0;
    profd_zone zone = begin_named_fast(site, name, length, false);
    return zone ? zone
                : SUBMIT(.operation = REQUEST_BEGIN, .site = site, .name = name,
                         .name_length = length);
}

profd_zone profd_function_begin(profd_function *function) {
    uint64_t state = fast_function_state(function);
    if (state_is_dropped(state))
        return PROFD_FUNCTION_DROPPED;
    struct ring *ring = thread_enter_fast();
    if (LIKELY(ring)) {
        profd_zone handle = ++ring->stack->last_handle;
        bool begun = begin_fast(ring, FAST_COUNTER, state, handle, UINTPTR_MAX);
        thread_leave_fast(ring);
        if (LIKELY(begun))
            return handle;
    } else if (thread_is_idle()) {
        return 0;
    }
    return SUBMIT(.operation = REQUEST_FUNCTION_BEGIN, .text = function);
}

profd_zone profd_zone_begin_at(profd_site *site, const char *name, size_t length,
                               uint64_t time_ns) {
    if (thread_is_idle())
        return 0;
    return SUBMIT(.operation = REQUEST_BEGIN_AT, .site = site, .name = name, .name_length = length,
                  .a = time_ns);
}

void profd_zone_end_at(profd_zone zone, uint64_t time_ns) {
    if (zone)
        SUBMIT(.operation = REQUEST_END_AT, .a = zone, .b = time_ns);
}

int profd_zone_push(profd_site *site, const char *name, size_t length) {
    if (begin_named_fast(site, name, length, true) || thread_is_idle())
        return (int)thread_at_offset()->pushed++;
    return (int)SUBMIT(.operation = REQUEST_PUSH, .site = site, .name = name,
                       .name_length = length);
}

int profd_zone_pop(void) {
    struct ring *ring = thread_enter_fast();
    bool needs_no_request;
    if (LIKELY(ring)) {
        needs_no_request = thread_at_offset()->pushed && end_fast(ring, FAST_COUNTER, KEY_PUSHED);
        thread_leave_fast(ring);
    } else {
        needs_no_request = thread_is_idle() && thread_at_offset()->pushed;
    }
    if (LIKELY(needs_no_request))
        return (int)--thread_at_offset()->pushed;
    return (int)SUBMIT(.operation = REQUEST_POP);
}

FAST void note(profd_zone zone, enum record_type type, uint64_t value, const char *text,
               size_t length) {
    if (zone)
        SUBMIT(.operation = REQUEST_NOTE, .type = type, .a = value, .b = zone, .text = text,
               .text_length = length);
}

void profd_zone_text(profd_zone zone, const char *text, size_t length) {
    note(zone, RECORD_ZONE_TEXT, 0, text, length);
}

void profd_zone_value(profd_zone zone, int64_t value) {
    note(zone, RECORD_ZONE_VALUE, (uint64_t)value, NULL, 0);
}

void profd_zone_color(profd_zone zone, uint32_t color) {
    note(zone, RECORD_ZONE_COLOR, color, NULL, 0);
}

void profd_zone_rename(profd_zone zone, const char *name, size_t length) {
    if (zone && name)
        SUBMIT(.operation = REQUEST_RENAME, .name = name, .name_length = length, .b = zone);
}

void profd_set_hook_editor(const profd_hook_editor *editor) {
    atomic_store(&functions_hook_editor, editor);
}

/* What -finstrument-functions calls. */
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((visibility("default"))) void __cyg_profile_func_enter(void *function, void *caller);
__attribute__((visibility("default"))) void __cyg_profile_func_exit(void *function, void *caller);

void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    uintptr_t address = (uintptr_t)function;
    struct ring *ring = thread_enter_fast();
    if (LIKELY(ring)) {
        if (enter_function_fast(ring, FAST_COUNTER, true, address, STACK_POINTER())) {
            thread_leave_fast(ring);
            return;
        }
        thread_leave_fast(ring);
    } else if (thread_is_idle()) {
        return;
    }
    hook_slowly(address, REQUEST_FUNCTION_ENTER, STACK_POINTER(), 0);
}

void __cyg_profile_func_exit(void *function, void *caller) {
    /* The compiler may call this hook by a tail call, when the function's stack frame is already
     * gone. */
    bool frame_is_gone = __builtin_return_address(0) == caller;
    struct ring *ring = thread_enter_fast();
    if (LIKELY(ring)) {
        if (exit_function_fast(ring, FAST_COUNTER, true, (uintptr_t)function, STACK_POINTER(),
                               frame_is_gone)) {
            thread_leave_fast(ring);
            return;
        }
        thread_leave_fast(ring);
    } else if (thread_is_idle()) {
        return;
    }
    hook_slowly((uintptr_t)function, REQUEST_FUNCTION_EXIT, STACK_POINTER(), frame_is_gone);
}
// NOLINTEND(bugprone-reserved-identifier)
