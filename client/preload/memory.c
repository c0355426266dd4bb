/* libprofd-memory.so: records each call to the C allocator, and hands it to the next one in the
 * loader's order. A free is written before the block can be reused, and an allocation after it is
 * made, so the events at one address are in their true order across threads. */
#include "sanitizers.h"

#include <profd/profd.h>

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum {
    EARLY_BYTES = 16 << 10,
    EARLY_ALIGN = alignof(max_align_t),
    MOVING_BITS = 10,
    MOVING_NAP_NS = 50000,
    MOVING_MAX_NAPS = 20000,
};

static profd_site site = {.size = sizeof(site), .name = "malloc"};

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
} next;

/* The first call comes before any second thread, since making one allocates. Volatile, because
 * dlsym() is declared never to call back. */
static volatile enum { UNRESOLVED, RESOLVING, RESOLVED } stage;

/* An allocator may implement one call with another, and only the outermost call is the program's.
 * This uses initial-exec TLS because the other models may allocate. */
static _Thread_local unsigned depth __attribute__((tls_model("initial-exec")));

#define FORWARD(call)                                                                              \
    __extension__({                                                                                \
        depth++;                                                                                   \
        __auto_type result = next.call;                                                            \
        depth--;                                                                                   \
        result;                                                                                    \
    })

/* Returns false while dlsym() itself is the caller. */
static bool resolve(void) {
    if (__builtin_expect(stage != UNRESOLVED, 1))
        return stage == RESOLVED;
    stage = RESOLVING;
    int saved_errno = errno;
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name)
    FIND(malloc);
    FIND(calloc);
    FIND(realloc);
    FIND(free);
    FIND(posix_memalign);
    FIND(aligned_alloc);
    FIND(memalign);
    FIND(valloc);
    FIND(pvalloc);
    errno = saved_errno;
    stage = RESOLVED;
    return true;
}

/* What dlsym() allocates comes from here. It is never reused, and so always zeroed. */
static alignas(EARLY_ALIGN) char early[EARLY_BYTES];
static size_t early_used;

static void *refuse(void) {
    errno = ENOMEM;
    return NULL;
}

static void *early_allocate(size_t size) {
    if (size >= EARLY_BYTES - early_used)
        return refuse();
    void *block = early + early_used;
    early_used += (size / EARLY_ALIGN + 1) * EARLY_ALIGN;
    return block;
}

static bool is_early(const void *block) {
    return (uintptr_t)block - (uintptr_t)early < EARLY_BYTES;
}

static void *early_reallocate(void *old, size_t size) {
    size_t most = old ? (size_t)(early + early_used - (char *)old) : 0;
    void *block = malloc(size);
    if (block && most)
        memcpy(block, old, size < most ? size : most);
    return block;
}

/* Only realloc()'s result tells whether it freed the old block, and by then another thread may have
 * been given that address. So the old address is listed here until its free is written, and the
 * other thread delays its allocation event until then. */
static _Atomic uintptr_t moving[1 << MOVING_BITS];

static _Atomic uintptr_t *moving_slot(uintptr_t address) {
    return &moving[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MOVING_BITS)];
}

static void moving_remove(uintptr_t address) {
    atomic_compare_exchange_strong(moving_slot(address), &address, 0);
}

/* Sleeps rather than spins, so that a thread of lower priority can finish, and gives up after
 * MOVING_MAX_NAPS. It uses syscall() because nanosleep() is a cancellation point. */
static __attribute__((cold)) void moving_await(uintptr_t address) {
    int saved_errno = errno;
    for (int naps = 0; naps < MOVING_MAX_NAPS && atomic_load(moving_slot(address)) == address;
         naps++)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = MOVING_NAP_NS}, NULL);
    moving_remove(address);
    errno = saved_errno;
}

static void moving_add(uintptr_t address) {
    for (uintptr_t other = 0;
         !atomic_compare_exchange_strong(moving_slot(address), &other, address); other = 0)
        moving_await(other);
}

static void moving_forget(void) {
    for (size_t i = 0; i < sizeof(moving) / sizeof(moving[0]); i++)
        if (atomic_load_explicit(&moving[i], memory_order_relaxed))
            atomic_store(&moving[i], 0);
}

__attribute__((constructor)) static void memory_start(void) {
    resolve();
    pthread_atfork(NULL, NULL, moving_forget);
}

static bool is_the_programs_call(void) {
    return !depth && !sanitizers_are_starting();
}

static void *allocated_by(const void *caller, void *block, size_t size) {
    uintptr_t address = (uintptr_t)block;
    if (!block || !is_the_programs_call())
        return block;
    /* Acquire pairs with moving_remove(): the old block's free gets an earlier time than this
     * allocation. */
    if (atomic_load_explicit(moving_slot(address), memory_order_acquire) == address)
        moving_await(address);
    profd_alloc_with_stack(&site, NULL, 0, address, size,
                           profd_stack_take(PROFD_WHOLE_STACK, caller));
    return block;
}
#define allocated(block, size) allocated_by(__builtin_return_address(0), block, size)

/* Parameters keep the names that libc declares, less its underscores. */

EXPORT void *malloc(size_t size) {
    return resolve() ? allocated(FORWARD(malloc(size)), size) : early_allocate(size);
}

EXPORT void *calloc(size_t nmemb, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(nmemb, size, &bytes))
        return refuse();
    return resolve() ? allocated(FORWARD(calloc(nmemb, size)), bytes) : early_allocate(bytes);
}

EXPORT void free(void *ptr) {
    if (!ptr || is_early(ptr) || !resolve())
        return;
    if (is_the_programs_call())
        profd_free(&site, NULL, 0, (uintptr_t)ptr);
    depth++;
    next.free(ptr);
    depth--;
}

EXPORT void *realloc(void *ptr, size_t size) {
    if (is_early(ptr) || !resolve())
        return early_reallocate(ptr, size);
    uintptr_t old = (uintptr_t)ptr;
    if (!old || !is_the_programs_call())
        return allocated(FORWARD(realloc(ptr, size)), size);
    moving_add(old);
    void *block = FORWARD(realloc(ptr, size));
    if (block || size == 0)
        profd_free(&site, NULL, 0, old);
    moving_remove(old);
    return allocated(block, size);
}

/* Implemented here with realloc(). If it were passed on, and the next allocator lacked it, the call
 * would reach libc's allocator instead. */
EXPORT void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(nmemb, size, &bytes) ? refuse() : realloc(ptr, bytes);
}

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size) {
    int error = resolve() ? FORWARD(posix_memalign(memptr, alignment, size)) : ENOMEM;
    if (!error)
        allocated(*memptr, size);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return resolve() ? allocated(FORWARD(aligned_alloc(alignment, size)), size) : refuse();
}

EXPORT void *memalign(size_t alignment, size_t size) {
    return resolve() ? allocated(FORWARD(memalign(alignment, size)), size) : refuse();
}

EXPORT void *valloc(size_t size) {
    return resolve() ? allocated(FORWARD(valloc(size)), size) : refuse();
}

EXPORT void *pvalloc(size_t size) {
    size_t page = (size_t)getpagesize();
    return resolve() ? allocated(FORWARD(pvalloc(size)), (size + page - 1) & -page) : refuse();
}
