/* sanitizers.h: keeping the client's own memory out of a sanitized program's reports.
 *
 * A sanitizer sees the client's calls to libc, such as mmap() and memcpy(), but none of its plain
 * stores or atomics. So ThreadSanitizer would report races, and MemorySanitizer reads of unset
 * memory, where there are none. Every libc call that writes what another thread may read, or reads
 * what the client wrote itself, goes between sanitizers_pause() and sanitizers_resume(), which
 * nest. They order nothing, so they hide no race of the program's. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

/* If the client itself is built with a sanitizer, its own code is meant to be checked, so hide
 * nothing. */
#if defined(__SANITIZE_THREAD__)
#define SANITIZERS_SEE_THE_CLIENT true
#elif defined(__has_feature)
#define SANITIZERS_SEE_THE_CLIENT                                                                  \
    (__has_feature(thread_sanitizer) || __has_feature(memory_sanitizer))
#else
#define SANITIZERS_SEE_THE_CLIENT false
#endif

/* Each is NULL unless the program has that sanitizer. */
// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((weak)) void __tsan_ignore_thread_begin(void);
__attribute__((weak)) void __tsan_ignore_thread_end(void);
__attribute__((weak)) void __msan_scoped_disable_interceptor_checks(void);
__attribute__((weak)) void __msan_scoped_enable_interceptor_checks(void);
__attribute__((weak)) void __lsan_register_root_region(const void *memory, size_t bytes);
__attribute__((weak)) void __sanitizer_print_stack_trace(void); /* every one has this */
// NOLINTEND(bugprone-reserved-identifier)

/* Without this in a preloaded library, gcc's AddressSanitizer refuses to run after it. */
#define SANITIZERS_ALLOW_PRELOAD                                                                   \
    __attribute__((visibility("default"))) const char *__asan_default_options(void);               \
    const char *__asan_default_options(void) {                                                     \
        return "verify_asan_link_order=0";                                                         \
    }

static inline void sanitizers_call(void (*function)(void)) {
    if (!SANITIZERS_SEE_THE_CLIENT && __builtin_expect(!!function, 0))
        function();
}

static inline void sanitizers_pause(void) {
    sanitizers_call(__tsan_ignore_thread_begin);
    sanitizers_call(__msan_scoped_disable_interceptor_checks);
}

static inline void sanitizers_resume(void) {
    sanitizers_call(__tsan_ignore_thread_end);
    sanitizers_call(__msan_scoped_enable_interceptor_checks);
}

/* LeakSanitizer does not look for pointers in mapped memory unless it is told to. */
static inline void sanitizers_keep_reachable(const void *memory, size_t bytes) {
    if (__lsan_register_root_region)
        __lsan_register_root_region(memory, bytes);
}

/* A sanitizer starts before libc names the program. It allocates while its replacements for
 * libc's functions are only half ready, so a hook on malloc() must not call the client then. */
static inline bool sanitizers_are_starting(void) {
    return __sanitizer_print_stack_trace && !program_invocation_name[0];
}
