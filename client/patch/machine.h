/* machine.h: reading and writing instructions, in x86_64.c or arm64.c. */
#pragma once

#include "client/patch/hooks.h"
#include "client/patch/module.h"

#if defined(__x86_64__)
enum { ENTRY_CFA_OFFSET = 8 };
#define JUMP_REACH ((UINT64_C(1) << 31) - 4096)
#else
enum { ENTRY_CFA_OFFSET = 0 };
#define JUMP_REACH ((UINT64_C(1) << 27) - 4096)
#endif

enum { TRAMPOLINE_BYTES = 64 };

/* How far a function has been scanned. */
struct code_scan {
    struct module *module;
    struct function *function;
    uintptr_t at;
    bool falls_through; /* the last instruction goes on to the next */
};

/* Whether the stack is as it was at the function's entry. */
static inline bool row_is_as_at_entry(const struct call_frame_row *row) {
    return row->cfa_register == STACK_REGISTER && row->cfa_offset == ENTRY_CFA_OFFSET;
}

/* The two addresses that a trampoline holds. */
struct hook_target {
    uintptr_t argument, hook;
};

static inline struct hook_target hook_target_of(const struct function *function,
                                                struct patch *patch) {
    return function->allocator_call
               ? (struct hook_target){(uintptr_t)&patch->allocator, (uintptr_t)profd_allocator_hook}
               : (struct hook_target){(uintptr_t)patch, (uintptr_t)hook_entry};
}

/* Passes the no-ops and the landing pad that compilers put before a function's unwind entry. */
uintptr_t machine_skip_entry(uintptr_t address, uintptr_t end);
bool machine_has_patchable_entry(const struct function *function);
/* Scans the instructions that begin before row->end. */
void machine_scan(struct code_scan *scan, const struct call_frame_row *row);
/* If @address is an entry of the PLT, returns its slot in the GOT; otherwise 0. */
uintptr_t machine_plt_slot(const struct module *module, uintptr_t address);
/* Sets patch_at and moved_bytes, or else returns why not. */
enum refusal machine_plan(const struct module *module, struct function *function);
/* Writes the trampoline, and sets patch->jump and patch->moved_code. */
enum refusal machine_write_trampoline(const struct function *function, struct patch *patch,
                                      uint8_t *trampoline);
