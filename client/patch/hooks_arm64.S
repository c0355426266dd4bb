/* The hooks and the return stubs; see hooks.h and return_stubs.h. They keep every register and the
 * flags, since a caller may know which ones its callee leaves alone (gcc's -fipa-ra). */
#include "proto/patching.h"

    .arch_extension sve

#define SAVED_BYTES 176
#define TABLE_DISTANCE (RETURN_STUBS * RETURN_STUB_BYTES)
#define EACH_OF_16 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define EACH_OF_32 EACH_OF_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro general_registers pair
    \pair x0, x1, [sp, #16]
    \pair x2, x3, [sp, #32]
    \pair x4, x5, [sp, #48]
    \pair x6, x7, [sp, #64]
    \pair x8, x9, [sp, #80]
    \pair x10, x11, [sp, #96]
    \pair x12, x13, [sp, #112]
    \pair x14, x15, [sp, #128]
    \pair x16, x17, [sp, #144]
.endm

.macro save_registers
    general_registers stp
    mrs x0, nzcv
    stp x18, x0, [sp, #160]
.endm

.macro restore_registers
    ldp x18, x0, [sp, #160]
    msr nzcv, x0
    general_registers ldp
.endm

.macro vector_registers single
    .irp number, EACH_OF_32
    \single q\number, [sp, #16 * \number]
    .endr
.endm

.macro scalable_registers single
    .irp number, EACH_OF_16
    \single p\number, [sp, #\number, mul vl]
    .endr
    .irp number, EACH_OF_32
    \single z\number, [sp, #\number + 2, mul vl]
    .endr
.endm

.macro function name
    .balign 16
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text

/* Calls x9 with x0, x1 and x2, and keeps the vector registers. */
function call_keeping_vectors
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    adrp x10, vector_state + 4
    ldr w10, [x10, #:lo12:vector_state + 4]
    cbnz w10, 1f
    sub sp, sp, #512
    vector_registers str
    blr x9
    vector_registers ldr
    b 2f
1:  addvl sp, sp, #-32
    addvl sp, sp, #-2
    scalable_registers str
    blr x9
    scalable_registers ldr
2:  mov sp, x29
    ldp x29, x30, [sp], #16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
end call_keeping_vectors

/* A trampoline calls this with its struct patch in x16, having pushed x16 and the return address.
 * The unwind tables pass over the trampoline, which has none. */
    .globl hook_entry
    .hidden hook_entry
function hook_entry
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -8
    stp x29, x30, [sp, #-SAVED_BYTES]!
    .cfi_def_cfa_offset SAVED_BYTES + 16
    .cfi_offset x29, -SAVED_BYTES - 16
    save_registers
    mov x0, x16
    add x1, sp, #SAVED_BYTES + 8
    add x2, sp, #SAVED_BYTES + 16
    bl hook_try_enter
    cbnz w0, 1f
    ldr x0, [sp, #144]
    add x1, sp, #SAVED_BYTES + 8
    add x2, sp, #SAVED_BYTES + 16
    adrp x9, hook_enter
    add x9, x9, #:lo12:hook_enter
    bl call_keeping_vectors
1:  restore_registers
    ldp x29, x30, [sp], #SAVED_BYTES
    .cfi_def_cfa_offset 16
    .cfi_restore x29
    ret
end hook_entry

/* A stub calls this, so x30 is in the stub. */
function hook_return
    and x30, x30, #-RETURN_STUB_BYTES
    add x30, x30, #TABLE_DISTANCE
    ldr x30, [x30]
    stp x29, x30, [sp, #-SAVED_BYTES]!
    .cfi_def_cfa_offset SAVED_BYTES
    .cfi_offset x29, -SAVED_BYTES
    .cfi_offset x30, -SAVED_BYTES + 8
    save_registers
    add x0, sp, #SAVED_BYTES
    bl hook_try_leave
    tbnz w0, #0, 1f
    add x0, sp, #SAVED_BYTES
    adrp x9, hook_leave
    add x9, x9, #:lo12:hook_leave
    bl call_keeping_vectors
1:  restore_registers
    ldp x29, x30, [sp], #SAVED_BYTES
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ret
end hook_return

    .section .text.return_stubs, "ax", %progbits
    .balign 65536
    .globl profd_return_stubs
    .hidden profd_return_stubs
function profd_return_stubs
    /* libgcc tells frames apart by their CFA, so this frame's is one more than its callee's. */
    .cfi_def_cfa_offset 1
    .cfi_escape 0x16, 31, 2, 0x8f, 0
    /* The return address is the word at (x30 & 0xfffffffffff0) + TABLE_DISTANCE. The mask also
     * strips the callee's signature. */
    .cfi_escape 0x16, 30, 19, 0x8e, 0, 0x0e, 0xf0, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0x1a
    .cfi_escape 0x0c, 0, 0, TABLE_DISTANCE >> 16, 0, 0x22, 0x06
    .rept RETURN_STUBS
    brk #0
    bl hook_return
    brk #0
    brk #0
    .endr
    .skip TABLE_DISTANCE
end profd_return_stubs

    .section .note.GNU-stack, "", %progbits
