/* The public calls for everything but zones. */
#include "client/core/api/fast.h"
#include "client/core/api/submit.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static __attribute__((noinline)) void emit_slowly(profd_site *site, const char *name, size_t length,
                                                  unsigned type_and_flags, uint64_t a, uint64_t b,
                                                  uintptr_t caller) {
    SUBMIT_FROM(caller, .operation = REQUEST_EVENT, .type = (uint8_t)type_and_flags,
                .flags = (uint8_t)(type_and_flags >> 8), .site = site, .name = name,
                .name_length = length, .a = a, .b = b);
}

/* Set @ordered for an event that follows one on another thread, such as a lock's acquisition or a
 * flow's next step. Its time is then never before that other event's. */
static inline __attribute__((always_inline)) void emit(profd_site *site, const char *name,
                                                       size_t length, enum record_type type,
                                                       unsigned flags, uint64_t a, uint64_t b,
                                                       bool ordered) {
    struct ring *ring = LIKELY(site || name) ? thread_enter_fast() : NULL;
    if (LIKELY(ring)) {
        uint64_t state = UNLIKELY(name)
                             ? recent_names_find(ring->process, site, name, length)
                             : atomic_load_explicit(site_state(site), memory_order_acquire);
        if (emit_fast(ring, ordered ? FAST_ORDERED_COUNTER : FAST_COUNTER, state, type, flags, a,
                      b)) {
            thread_leave_fast(ring);
            return;
        }
        thread_leave_fast(ring);
    } else if (thread_is_idle()) {
        return;
    }
    emit_slowly(site, name, length, (flags & 63) << 8 | type, a, b, STACK_POINTER());
}

void profd_flow(profd_site *site, const char *name, size_t length, uint64_t id, int step) {
    emit(site, name, length, RECORD_FLOW, (unsigned)step, id, 0, true);
}

void profd_frame(profd_site *site, const char *name, size_t length, int step) {
    emit(site, name, length, RECORD_FRAME, (unsigned)step, 0, 0, false);
}

void profd_plot(profd_site *site, const char *name, size_t length, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    emit(site, name, length, RECORD_PLOT, 1, bits, 0, false);
}

void profd_plot_int(profd_site *site, const char *name, size_t length, int64_t value) {
    emit(site, name, length, RECORD_PLOT, 0, (uint64_t)value, 0, false);
}

void profd_alloc(profd_site *site, const char *pool, size_t length, uintptr_t address,
                 size_t size) {
    if (address)
        emit(site, pool, length, RECORD_ALLOC, 0, address, size, true);
}

void profd_free(profd_site *site, const char *pool, size_t length, uintptr_t address) {
    if (address)
        emit(site, pool, length, RECORD_FREE, 0, address, 0, true);
}

void profd_lock(profd_site *site, const char *name, size_t length, uintptr_t lock, int step) {
    emit(site, name, length, RECORD_LOCK, (unsigned)step, lock, 0,
         (step & 3) == PROFD_LOCK_ACQUIRED);
}

/* A size too large for the record beside a stack is always sampled, and goes without the stack. */
static inline __attribute__((always_inline)) void emit_alloc(profd_site *site, const char *pool,
                                                             size_t length, uintptr_t address,
                                                             size_t size, profd_stack stack,
                                                             unsigned interval_bits) {
    if ((uint64_t)size >> (64 - RECORD_STACK_BITS) || (!stack && !interval_bits))
        profd_alloc(site, pool, length, address, size);
    else if (address)
        emit(site, pool, length, RECORD_ALLOC_WITH_STACK, interval_bits, address,
             (uint64_t)size << RECORD_STACK_BITS | (stack & RECORD_STACK_MASK), true);
}

void profd_alloc_with_stack(profd_site *site, const char *pool, size_t length, uintptr_t address,
                            size_t size, profd_stack stack) {
    emit_alloc(site, pool, length, address, size, stack, 0);
}

void profd_alloc_sampled(profd_site *site, const char *pool, size_t length, uintptr_t address,
                         size_t size, profd_stack stack, unsigned interval_bits) {
    emit_alloc(site, pool, length, address, size, stack, interval_bits);
}

void profd_free_with_stack(profd_site *site, const char *pool, size_t length, uintptr_t address,
                           profd_stack stack) {
    if (address)
        emit(site, pool, length, RECORD_FREE, 0, address, stack, true);
}

void profd_lock_with_stack(profd_site *site, const char *name, size_t length, uintptr_t lock,
                           int step, profd_stack stack) {
    emit(site, name, length, RECORD_LOCK, (unsigned)step, lock, stack,
         (step & 3) == PROFD_LOCK_ACQUIRED);
}

static bool emit_variable_fast(uintptr_t lock, int step, profd_stack stack) {
    struct ring *ring = thread_enter_fast();
    if (!ring)
        return false;
    bool is_written = emit_fast(
        ring, (step & 3) == PROFD_LOCK_ACQUIRED ? FAST_ORDERED_COUNTER : FAST_COUNTER,
        modules_variable_state(ring->process, lock), RECORD_LOCK, (unsigned)step, lock, stack);
    thread_leave_fast(ring);
    return is_written;
}

void profd_lock_by_symbol(profd_site *site, uintptr_t lock, int step, profd_stack stack) {
    if (emit_variable_fast(lock, step, stack))
        return;
    struct dl_find_object module;
    if (_dl_find_object((void *)lock, &module) != 0)
        profd_lock_with_stack(site, NULL, 0, lock, step, stack);
    else if (!thread_is_idle())
        SUBMIT(.operation = REQUEST_EVENT, .type = RECORD_LOCK, .flags = step & 63, .site = site,
               .a = lock, .b = stack, .text = "");
}

void profd_zone_with_stack(profd_zone zone, profd_stack stack) {
    if (zone && stack)
        SUBMIT(.operation = REQUEST_NOTE, .type = RECORD_ZONE_STACK, .a = stack, .b = zone);
}

void profd_pause(profd_site *site) {
    emit(site, NULL, 0, RECORD_PAUSE, 0, 0, 0, false);
}

void profd_resume(profd_site *site) {
    emit(site, NULL, 0, RECORD_RESUME, 0, 0, 0, false);
}

void profd_reset(void) {
    emit(NULL, NULL, 0, RECORD_RESET, 0, 0, 0, false);
}

void profd_message(profd_site *site, int severity, uint32_t color, const char *text,
                   size_t length) {
    if (!thread_is_idle())
        SUBMIT(.operation = REQUEST_EVENT, .type = RECORD_MESSAGE, .flags = (uint8_t)severity,
               .site = site, .a = color, .text = text, .text_length = length);
}

void profd_message_with_stack(profd_site *site, int severity, uint32_t color, const char *text,
                              size_t length, profd_stack stack) {
    if (!thread_is_idle())
        SUBMIT(.operation = REQUEST_EVENT, .type = RECORD_MESSAGE, .flags = (uint8_t)severity,
               .site = site, .a = color, .b = stack, .text = text, .text_length = length);
}

void profd_messagef(profd_site *site, int severity, uint32_t color, const char *format, ...) {
    if (!profd_recording())
        return;
    int saved_errno = errno, length = -1;
    char text[RECORD_TEXT_BYTES + 1];
    if (format) {
        va_list arguments;
        va_start(arguments, format);
        length = vsnprintf(text, sizeof(text), format, arguments);
        va_end(arguments);
    }
    errno = saved_errno;
    profd_message(site, severity, color, length < 0 ? NULL : text, (size_t)length);
}

profd_span profd_span_begin(profd_site *site, const char *name, size_t length) {
    if (thread_is_idle())
        return 0;
    return SUBMIT(.operation = REQUEST_SPAN_BEGIN, .site = site, .name = name,
                  .name_length = length);
}

void profd_span_end(profd_span span) {
    if (span)
        SUBMIT(.operation = REQUEST_SPAN_END, .a = span);
}

void profd_fiber_enter(profd_site *site, const char *name, size_t length, uint64_t id) {
    if (!thread_is_idle())
        SUBMIT(.operation = REQUEST_FIBER_ENTER, .site = site, .name = name, .name_length = length,
               .a = id);
}

void profd_fiber_leave(profd_site *site) {
    /* With no daemon, a thread ignores events while its countdown is positive, so it has skipped
     * the fiber's entry. Skip the leave too: if it joined a daemon, the leave would be reported as
     * a mistake. */
    if (!thread_offset || thread_at_offset()->countdown <= 0)
        SUBMIT(.operation = REQUEST_FIBER_LEAVE, .site = site);
}

void profd_timeline_enter(const char *name, size_t length, uint64_t id) {
    if (!thread_is_idle())
        SUBMIT(.operation = REQUEST_FIBER_ENTER, .flags = 1, .name = name, .name_length = length,
               .a = id);
}

void profd_timeline_leave(void) {
    profd_fiber_leave(NULL);
}

void profd_thread_name(const char *name) {
    SUBMIT(.operation = REQUEST_THREAD_NAME, .name = name);
}

void profd_run_name(const char *name) {
    SUBMIT(.operation = REQUEST_EVENT, .type = RECORD_RUN_NAME, .text = name,
           .text_length = PROFD_TO_NUL);
}

int profd_thread_reserve(size_t bytes) {
    return (int)SUBMIT(.operation = REQUEST_RESERVE, .a = bytes);
}

int profd_recording(void) {
    if (thread_offset && thread_at_offset()->ring->process)
        return 1;
    return !thread_is_idle() && SUBMIT(.operation = REQUEST_IS_RECORDING);
}
