/* Each kind of first instruction. main() calls every function in `functions` with 0, 1 and 2, and
 * prints the results. Those named moved_* can be traced, and those named refused_* must not be. */
.macro function name, is_called=1
    .if \is_called
    .pushsection .data.rel.ro, "aw"
    .quad \name
    .popsection
    .endif
    .balign 16
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .section .data.rel.ro, "aw"
functions:
    .text

function moved_rip_operand_and_immediate
    imul $3, seven(%rip), %eax
    add %edi, %eax
    ret
end moved_rip_operand_and_immediate

function moved_short_branches
    test %edi, %edi
    jz 1f
    jp 1f
    lea 10(%rdi), %eax
    ret
1:  mov $20, %eax
    ret
end moved_short_branches

function moved_call
    push %rbx
    .cfi_def_cfa_offset 16
    call moved_short_branches
    pop %rbx
    .cfi_def_cfa_offset 8
    inc %eax
    ret
end moved_call

function moved_call_through_got
    push %rbx
    .cfi_def_cfa_offset 16
    call *abs@GOTPCREL(%rip)
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
end moved_call_through_got

function moved_tail_call
    add $1, %edi
    jmp moved_call
end moved_tail_call

function moved_after_endbr
    endbr64
    lea 1000(%rdi), %eax
    ret
end moved_after_endbr

function refused_short
    mov %edi, %eax
    ret
end refused_short

function refused_loop_in_prologue
    xor %eax, %eax
1:  add $3, %eax
    dec %edi
    jns 1b
    ret
end refused_loop_in_prologue

function refused_loop_at_entry
1:  sub $1000, %edi
    cmp $-5000, %edi
    jg 1b
    mov %edi, %eax
    ret
end refused_loop_at_entry

function refused_entered_from_elsewhere
    add $1, %edi
.Linside:
    lea 100(%rdi), %eax
    ret
end refused_entered_from_elsewhere

function moved_jump_to_elsewhere
    add $1000, %edi
    jmp .Linside
end moved_jump_to_elsewhere

function refused_switch_into_prologue
    xor %eax, %eax
1:  add $5, %eax
    lea 3f(%rip), %rdx
    movslq (%rdx, %rdi, 4), %rcx
    dec %rdi
    add %rdx, %rcx
    jmp *%rcx
2:  ret
    .pushsection .rodata
    .balign 4
3:  .long 2b - 3b, 1b - 3b, 1b - 3b
    .popsection
end refused_switch_into_prologue

function refused_label_in_data
    xor %eax, %eax
1:  add $7, %eax
    lea 3f(%rip), %rdx
    dec %rdi
    jmp *8(%rdx, %rdi, 8)
2:  ret
    .pushsection .data
    .balign 8
3:  .quad 2b, 1b, 1b
    .popsection
end refused_label_in_data

function refused_jrcxz
    mov %edi, %ecx
    jrcxz 1f
    add $50, %ecx
1:  mov %ecx, %eax
    ret
end refused_jrcxz

/* The top of its stack is an argument, not a return address. */
function refused_entered_with_frame, 0
    mov $9, %eax
    mov %rsp, %rdx
    add (%rdx), %eax
    add $8, %rsp
    ret
end refused_entered_with_frame

function moved_jump_with_frame
    add $1000, %rdi
    push %rdi
    .cfi_def_cfa_offset 16
    jmp refused_entered_with_frame
end moved_jump_with_frame

    .globl main
function main, 0
    push %rbx
    push %rbp
    push %rax
    .cfi_def_cfa_offset 32
    lea functions(%rip), %rbx
1:  xor %ebp, %ebp
2:  mov %ebp, %edi
    call *(%rbx)
    lea format(%rip), %rdi
    mov %eax, %esi
    xor %eax, %eax
    call printf@PLT
    inc %ebp
    cmp $3, %ebp
    jl 2b
    add $8, %rbx
    cmpq $0, (%rbx)
    jne 1b
    pop %rax
    pop %rbp
    pop %rbx
    .cfi_def_cfa_offset 8
    xor %eax, %eax
    ret
end main

    .section .data.rel.ro, "aw"
    .quad 0
    .section .rodata
seven:
    .long 7
format:
    .asciz "%d\n"
    .section .note.GNU-stack, "", @progbits
