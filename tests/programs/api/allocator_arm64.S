/* Passes for tcmalloc, and hands on to libc. Each function begins with another of the instructions
 * that the patcher must treat specially. */
#define FUNCTION(name) .globl name; .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text
FUNCTION(tc_malloc)
    hint #25 /* paciasp */
    .cfi_negate_ra_state
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    bl __libc_malloc
    ldp x29, x30, [sp], #16
    .cfi_def_cfa_offset 0
    hint #29 /* autiasp */
    ret
END(tc_malloc)

FUNCTION(tc_new)
    adrp x1, :got:__libc_malloc
    ldr x16, [x1, :got_lo12:__libc_malloc]
    br x16
END(tc_new)

FUNCTION(tc_free)
    cbz x0, 1f
    b __libc_free
1:  ret
END(tc_free)

FUNCTION(tc_delete)
    b tc_free
END(tc_delete)

FUNCTION(main)
    stp x29, x30, [sp, #-16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x0, #60001
    bl tc_malloc
    bl tc_delete
    mov x0, #60002
    bl tc_new
    mov x0, #0
    bl tc_free
    mov x0, #0
    ldp x29, x30, [sp], #16
    .cfi_def_cfa_offset 0
    ret
END(main)

    .section .note.GNU-stack, "", %progbits
