/* libprofd-memory.so: records each call to the C allocator, and hands it to the next one in the
 * loader's order. */
#include "blocks.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { EARLY_BYTES = 16 << 10, EARLY_ALIGN = alignof(max_align_t) };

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

static __attribute__((cold, noinline)) bool find_next(void) {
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

/* Returns false while dlsym() itself is the caller. */
static inline bool resolve(void) {
    return __builtin_expect(stage == RESOLVED, 1) || (stage == UNRESOLVED && find_next());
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

static const void *module_of(const void *function) {
    struct dl_find_object object;
    return _dl_find_object((void *)function, &object) == 0 ? object.dlfo_map_start : NULL;
}

/* A program that only takes malloc's address has an undefined symbol with a value. */
static bool is_first_malloc(void) {
    void *first = dlsym(RTLD_DEFAULT, "malloc");
    const ElfW(Sym) *symbol = NULL;
    return module_of(first) == module_of(early) ||
           (dladdr1(first, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
            symbol->st_shndx == SHN_UNDEF);
}

/* The patcher starts before any constructor. Without it, only libc's allocator is seen whole. */
__attribute__((constructor)) static void start(void) {
    resolve();
    bool is_libcs = module_of(next.malloc) == module_of(gnu_get_libc_version());
    if (!patcher_found_allocator && (!is_libcs || !is_first_malloc()))
        blocks_report_unseen(program_invocation_short_name,
                             "it is not libc's, and was not patched");
}

#define allocated(block, size) block_allocated(block, size, __builtin_return_address(0))

/* Parameters keep the names that libc declares, less its underscores. */

EXPORT void *malloc(size_t size) {
    return resolve() ? allocated(FORWARD(next.malloc(size)), size) : early_allocate(size);
}

EXPORT void *calloc(size_t nmemb, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(nmemb, size, &bytes))
        return refuse();
    return resolve() ? allocated(FORWARD(next.calloc(nmemb, size)), bytes) : early_allocate(bytes);
}

EXPORT void free(void *ptr) {
    if (!ptr || is_early(ptr) || !resolve())
        return;
    block_freed(ptr);
    allocator_depth++;
    next.free(ptr);
    allocator_depth--;
}

EXPORT void *realloc(void *ptr, size_t size) {
    if (is_early(ptr) || !resolve())
        return early_reallocate(ptr, size);
    bool is_moving = block_move_begin(ptr);
    void *block = FORWARD(next.realloc(ptr, size));
    if (is_moving)
        block_move_end(ptr, block || size == 0);
    return allocated(block, size);
}

/* Implemented here with realloc(). If it were passed on, and the next allocator lacked it, the call
 * would reach libc's allocator instead. */
EXPORT void *reallocarray(void *ptr, size_t nmemb, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(nmemb, size, &bytes) ? refuse() : realloc(ptr, bytes);
}

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size) {
    int error = resolve() ? FORWARD(next.posix_memalign(memptr, alignment, size)) : ENOMEM;
    if (!error)
        allocated(*memptr, size);
    return error;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size) {
    return resolve() ? allocated(FORWARD(next.aligned_alloc(alignment, size)), size) : refuse();
}

EXPORT void *memalign(size_t alignment, size_t size) {
    return resolve() ? allocated(FORWARD(next.memalign(alignment, size)), size) : refuse();
}

EXPORT void *valloc(size_t size) {
    return resolve() ? allocated(FORWARD(next.valloc(size)), size) : refuse();
}

EXPORT void *pvalloc(size_t size) {
    return resolve() ? allocated(FORWARD(next.pvalloc(size)), whole_pages(size)) : refuse();
}
