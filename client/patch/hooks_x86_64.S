/* The hooks and the return stubs; see hooks.h and return_stubs.h. They keep every register and the
 * flags, since a caller may know which ones its callee leaves alone (gcc's -fipa-ra). */
#include "proto/patching.h"

#define SAVED_BYTES 80

/* %rbp is the frame pointer in both. */
.macro save_registers
    push %rax
    seto %al
    lahf
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    and $-16, %rsp
.endm

.macro restore_registers
    lea -SAVED_BYTES(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
    add $127, %al
    sahf
    pop %rax
.endm

.macro function name
    .balign 16
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .text

/* Calls %r11 with %rdi, %rsi and %rdx, and keeps the vector and x87 registers. */
function call_keeping_vectors
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov vector_state(%rip), %eax
    sub %rax, %rsp
    and $-64, %rsp
    mov %rdx, %rcx
    xor %edx, %edx
    mov vector_state+4(%rip), %eax
    test %eax, %eax
    jz 1f
    .irp offset, 512, 520, 528, 536, 544, 552, 560, 568 /* xrstor checks the whole header */
    mov %rdx, \offset(%rsp)
    .endr
    xsave64 (%rsp)
    mov %rcx, %rdx
    call *%r11
    mov %eax, %ecx
    xor %edx, %edx
    mov vector_state+4(%rip), %eax
    xrstor64 (%rsp)
    mov %ecx, %eax
    jmp 2f
1:  fxsave64 (%rsp)
    mov %rcx, %rdx
    call *%r11
    fxrstor64 (%rsp)
2:  leave
    .cfi_def_cfa %rsp, 8
    ret
end call_keeping_vectors

/* A trampoline jumps here, having pushed its struct patch. Below the frame lie:
 *      -8  the return address
 *     -16  the patch, and then the moved code
 *     -24  where to go next
 * To go on, a stub calls the moved code. That writes the stub's address over the return address once
 * more, and lets the processor predict the return. Signals leave these words alone: they are in
 * the red zone. */
    .globl hook_entry
    .hidden hook_entry
function hook_entry
    .cfi_def_cfa_offset 16
    push %rax
    .cfi_def_cfa_offset 24
    push %rbp
    .cfi_def_cfa_offset 32
    .cfi_offset %rbp, -32
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    save_registers
    mov 16(%rbp), %rdi
    lea 24(%rbp), %rsi
    lea 32(%rbp), %rdx
    call hook_try_enter
    test %eax, %eax
    jz 3f
1:  mov 16(%rbp), %rcx
    mov (%rcx), %rcx
    mov %rcx, 16(%rbp)
    lea 2f(%rip), %rcx
    mov 24(%rbp), %rdx
    sub $RETURN_STUB_LANDING, %rdx
    cmp $2, %eax /* HOOK_NEW_RETURN */
    cmove %rdx, %rcx
    mov %rcx, 8(%rbp)
    restore_registers
    .cfi_remember_state
    pop %rbp
    .cfi_def_cfa %rsp, 24
    .cfi_restore %rbp
    lea 24(%rsp), %rsp
    .cfi_def_cfa_offset 0
    jmp *-24(%rsp)
2:  lea -8(%rsp), %rsp
    .cfi_def_cfa_offset 8
    jmp *-8(%rsp)
    .cfi_restore_state
3:  mov 16(%rbp), %rdi
    lea 24(%rbp), %rsi
    lea 32(%rbp), %rdx
    lea hook_enter(%rip), %r11
    call call_keeping_vectors
    jmp 1b
end hook_entry

/* A stub jumps here, having pushed the real return address. */
function hook_return
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    save_registers
    lea 16(%rbp), %rdi
    call hook_try_leave
    test %al, %al
    jz 2f
1:  restore_registers
    .cfi_remember_state
    pop %rbp
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_restore_state
2:  lea 16(%rbp), %rdi
    lea hook_leave(%rip), %r11
    call call_keeping_vectors
    jmp 1b
end hook_return

/* DWARF: %rsp, plus 8 if the stub has pushed the real address. 11 bytes. */
#define CALLERS_STACK_POINTER 0x77, 0, 0x80, 0, 0x3f, 0x1a, 0x30 + RETURN_STUB_PUSHED, 0x2a, 0x33, 0x24, 0x22
#define TABLE_DISTANCE (RETURN_STUBS * RETURN_STUB_BYTES)

    .section .text.return_stubs, "ax", @progbits
    .balign 4096
    .globl profd_return_stubs
    .hidden profd_return_stubs
function profd_return_stubs
    /* libgcc tells frames apart by their CFA, so this frame's is one more than its callee's. */
    .cfi_escape 0x0f, 13, CALLERS_STACK_POINTER, 0x23, 1
    .cfi_escape 0x16, 7, 11, CALLERS_STACK_POINTER
    /* The return address is the word at (%rip & -16) + TABLE_DISTANCE. */
    .cfi_escape 0x16, 16, 12, 0x80, 0, 0x09, 0xf0, 0x1a, 0x0c, 0, 0, TABLE_DISTANCE >> 16, 0, 0x22, 0x06
    .rept RETURN_STUBS
    call *-16(%rsp)
    .byte 0xff, 0x35 /* push, from this stub's row of the table */
    .long TABLE_DISTANCE - RETURN_STUB_PUSHED
    .byte 0xe9
    .long hook_return - . - 4
    int3
    .endr
    .skip TABLE_DISTANCE
end profd_return_stubs

/* Without this note, the loader would switch the program's shadow stack off. */
    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000002, 4, 2, 0

    .section .note.GNU-stack, "", @progbits
