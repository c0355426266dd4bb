/* hooks.h: what runs at each call of a patched function, and at its return.
 *
 * The function jumps to its trampoline, which calls hook_entry in hooks_ARCH.S. That calls
 * hook_try_enter() with only the general registers saved. If there is more to do, it saves the
 * vector registers too and calls hook_enter(). A return goes through a stub to hook_try_leave() and
 * hook_leave() in the same way. So the `try` functions must not touch a vector register. */
#pragma once

#include "client/preload/memory/allocator_calls.h"

#include <profd/function.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
enum { JUMP_BYTES = 5 };
#else
enum { JUMP_BYTES = 4 };
#endif

struct patch {
    uintptr_t moved_code; /* first, for hooks_x86_64.S */
    profd_function function;
    uintptr_t at; /* where @jump has replaced @original */
    uint8_t original[JUMP_BYTES], jump[JUMP_BYTES];
    atomic_bool is_dropped;
    struct allocator_patch allocator; /* if it leads to profd_allocator_hook(), and is not traced */
};

/* A frame is the stack pointer of the caller, as it is before the call and after the return. */
enum hook_result {
    HOOK_NEEDS_VECTORS,
    HOOK_SAME_RETURN,
    HOOK_NEW_RETURN, /* *@return_address is now in a stub */
};

enum hook_result hook_try_enter(struct patch *patch, uintptr_t *return_address, uintptr_t frame);
enum hook_result hook_enter(struct patch *patch, uintptr_t *return_address, uintptr_t frame);
bool hook_try_leave(uintptr_t frame);
void hook_leave(uintptr_t frame);

/* In hooks_ARCH.S. */
void hook_entry(void);
/* How hooks_ARCH.S saves the vector registers. hooks_prepare() fills it in. */
extern struct vector_state {
    uint32_t bytes;
    uint32_t parts; /* the mask for xsave on x86-64; on arm64, whether there is SVE */
} vector_state;

/* Returns false if the processor would not let a function return to a stub. */
bool hooks_prepare(void);
