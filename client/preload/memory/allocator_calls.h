/* allocator_calls.h: what libprofd-memory.so offers to libprofd-patch.so.
 *
 * An allocator's own entry points, such as its operator new or mallocx(), are patched where they
 * are. Exporting replacements would miss an allocator inside the program, and would make programs
 * that test for mallocx() find it under any allocator. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum allocator_effect {
    CALL_ALLOCATES,
    CALL_NEW,             /* may run the program's new-handler, and throw */
    CALL_ALLOCATES_TEXT,  /* the size is that of the string which it returns */
    CALL_ALLOCATES_INTO,  /* as posix_memalign() */
    CALL_ALLOCATES_PAGES, /* as pvalloc() */
    CALL_FREES,
    CALL_REALLOCATES,          /* frees the old block unless it fails */
    CALL_REALLOCATES_OR_FREES, /* frees it even then */
    CALL_RESIZES,              /* as xallocx() */
    CALL_UNKNOWN,              /* it changes blocks in a way that cannot be followed */
};

struct allocator_call {
    const char *name;
    enum allocator_effect effect;
    /* The places of these among its arguments, from 1; or 0. */
    uint8_t size, count, block;
};

struct allocator_patch {
    uintptr_t moved_code; /* calling this runs the function as it was */
    const struct allocator_call *call;
};

#ifndef ALLOCATOR_API
#define ALLOCATOR_API __attribute__((weak))
#endif

/* Returns NULL unless @symbol names an entry point of libc, C++, jemalloc, tcmalloc or mimalloc. */
ALLOCATOR_API const struct allocator_call *profd_allocator_call(const char *symbol);
/* A patched function jumps here. It may use all six registers for integers, so the address of its
 * allocator_patch comes in the first one for floating point. */
ALLOCATOR_API uintptr_t profd_allocator_hook(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                                             uintptr_t e, uintptr_t f, double patch_bits);
/* Says that the patcher has found an allocator in @module. It could not patch all of it if
 * @obstacle is not NULL, and answers about the process are then inexact. */
ALLOCATOR_API void profd_allocator_found(const char *module, const char *obstacle);
