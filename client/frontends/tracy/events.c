/* The calls that need no state: frames, messages, memory, fibers and the profiler's own life. */
#include "sites.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

void ___tracy_startup_profiler(void) {}

void ___tracy_shutdown_profiler(void) {}

int32_t ___tracy_profiler_started(void) {
    return 1;
}

int32_t ___tracy_connected(void) {
    return profd_recording();
}

int ___tracy_begin_sampling_profiling(void) {
    return 0;
}

void ___tracy_end_sampling_profiling(void) {}

int64_t ___tracy_get_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

uint32_t profd_tracy_thread_id(void) {
    return (uint32_t)syscall(SYS_gettid);
}

/* Tracy also sets the kernel's name for the thread, and programs rely on that for debuggers and
 * top. */
void ___tracy_set_thread_name(const char *name) {
    if (!name)
        return;
    profd_thread_name(name);
    int saved_errno = errno;
    prctl(PR_SET_NAME, name);
    errno = saved_errno;
}

void ___tracy_fiber_enter(const char *name) {
    profd_tracy_fiber_(NULL, name);
}

void ___tracy_fiber_leave(void) {
    profd_fiber_leave(NULL);
}

void ___tracy_emit_frame_mark(const char *name) {
    profd_tracy_frame_(NULL, name, PROFD_FRAME_MARK);
}

void ___tracy_emit_frame_mark_start(const char *name) {
    profd_tracy_frame_(NULL, name, PROFD_FRAME_START);
}

void ___tracy_emit_frame_mark_end(const char *name) {
    profd_tracy_frame_(NULL, name, PROFD_FRAME_FINISH);
}

void ___tracy_emit_frame_image(const void *image, uint16_t width, uint16_t height, uint8_t offset,
                               int32_t flip) {
    (void)image, (void)width, (void)height, (void)offset, (void)flip;
}

static void say(int severity, uint32_t color, const char *text, size_t length, profd_stack stack) {
    profd_message_with_stack(NULL, severity, color, length ? text : "", length, stack);
}

void ___tracy_emit_logString(int8_t severity, int32_t color, int32_t depth, size_t length,
                             const char *text) {
    say(severity, (uint32_t)color, text, length, CALLERS_STACK(depth));
}

void ___tracy_emit_logStringL(int8_t severity, int32_t color, int32_t depth, const char *text) {
    say(severity, (uint32_t)color, text, PROFD_TO_NUL, CALLERS_STACK(depth));
}

void ___tracy_emit_messageC(const char *text, size_t length, uint32_t color, int32_t depth) {
    say(PROFD_INFO, color, text, length, CALLERS_STACK(depth));
}

void ___tracy_emit_messageLC(const char *text, uint32_t color, int32_t depth) {
    say(PROFD_INFO, color, text, PROFD_TO_NUL, CALLERS_STACK(depth));
}

void ___tracy_emit_message(const char *text, size_t length, int32_t depth) {
    say(PROFD_INFO, 0, text, length, CALLERS_STACK(depth));
}

void ___tracy_emit_messageL(const char *text, int32_t depth) {
    say(PROFD_INFO, 0, text, PROFD_TO_NUL, CALLERS_STACK(depth));
}

void ___tracy_emit_message_appinfo(const char *text, size_t length) {
    say(PROFD_INFO, 0, text, length, 0);
}

/* The default pool has a site, which spares each event a search for its name. */
static profd_site heap = {.size = sizeof(profd_site), .name = "heap"};

void ___tracy_emit_memory_alloc_callstack_named(const void *pointer, size_t size, int32_t depth,
                                                int32_t secure, const char *pool) {
    (void)secure;
    profd_alloc_with_stack(&heap, pool, PROFD_TO_NUL, (uintptr_t)pointer, size,
                           CALLERS_STACK(depth));
}

void ___tracy_emit_memory_alloc_named(const void *pointer, size_t size, int32_t secure,
                                      const char *pool) {
    (void)secure;
    profd_alloc(&heap, pool, PROFD_TO_NUL, (uintptr_t)pointer, size);
}

void ___tracy_emit_memory_alloc_callstack(const void *pointer, size_t size, int32_t depth,
                                          int32_t secure) {
    (void)secure;
    profd_alloc_with_stack(&heap, NULL, 0, (uintptr_t)pointer, size, CALLERS_STACK(depth));
}

void ___tracy_emit_memory_alloc(const void *pointer, size_t size, int32_t secure) {
    ___tracy_emit_memory_alloc_named(pointer, size, secure, NULL);
}

void ___tracy_emit_memory_free_callstack_named(const void *pointer, int32_t depth, int32_t secure,
                                               const char *pool) {
    (void)secure;
    profd_free_with_stack(&heap, pool, PROFD_TO_NUL, (uintptr_t)pointer, CALLERS_STACK(depth));
}

void ___tracy_emit_memory_free_named(const void *pointer, int32_t secure, const char *pool) {
    (void)secure;
    profd_free(&heap, pool, PROFD_TO_NUL, (uintptr_t)pointer);
}

void ___tracy_emit_memory_free_callstack(const void *pointer, int32_t depth, int32_t secure) {
    (void)secure;
    profd_free_with_stack(&heap, NULL, 0, (uintptr_t)pointer, CALLERS_STACK(depth));
}

void ___tracy_emit_memory_free(const void *pointer, int32_t secure) {
    ___tracy_emit_memory_free_named(pointer, secure, NULL);
}

void profd_tracy_discard(profd_site *site, const char *pool) {
    profd_free(site, pool ? pool : heap.name, PROFD_TO_NUL, PROFD_WHOLE_POOL);
}

void ___tracy_emit_memory_discard_callstack(const char *pool, int32_t secure, int32_t depth) {
    (void)secure, (void)depth;
    profd_tracy_discard(NULL, pool);
}

void ___tracy_emit_memory_discard(const char *pool, int32_t secure) {
    ___tracy_emit_memory_discard_callstack(pool, secure, 0);
}
