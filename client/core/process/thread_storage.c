#include "client/core/process/thread_storage.h"

intptr_t thread_offset;
struct ring thread_no_ring = {.busy = 1};
/* Reached only through the assembly below. */
__attribute__((used)) _Thread_local struct thread profd_thread = {.ring = &thread_no_ring};

struct answer {
    intptr_t offset;            /* from the thread pointer, for the calling thread */
    const intptr_t *descriptor; /* in an executable there is none, and this is the offset too */
};

/* In assembly, because C cannot see the descriptor, and clang cannot use one on x86-64. */
__attribute__((visibility("hidden"))) struct answer profd_ask_for_thread(void);
__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl profd_ask_for_thread\n"
        ".hidden profd_ask_for_thread\n"
        ".type profd_ask_for_thread, %function\n"
        "profd_ask_for_thread:\n"
        ".cfi_startproc\n"
#if defined(__x86_64__)
        "push %rbx\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".cfi_rel_offset %rbx, 0\n"
        "lea profd_thread@tlsdesc(%rip), %rax\n"
        "mov %rax, %rbx\n"
        "call *profd_thread@tlscall(%rax)\n"
        "mov %rbx, %rdx\n"
        "pop %rbx\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".cfi_restore %rbx\n"
#else
        "str x30, [sp, -16]!\n"
        ".cfi_adjust_cfa_offset 16\n"
        ".cfi_rel_offset x30, 0\n"
        "adrp x0, :tlsdesc:profd_thread\n"
        "ldr x1, [x0, :tlsdesc_lo12:profd_thread]\n"
        "add x0, x0, :tlsdesc_lo12:profd_thread\n"
        "mov x2, x0\n"
        ".tlsdesccall profd_thread\n"
        "blr x1\n"
        "mov x1, x2\n"
        "ldr x30, [sp], 16\n"
        ".cfi_adjust_cfa_offset -16\n"
        ".cfi_restore x30\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size profd_ask_for_thread, . - profd_ask_for_thread\n"
        ".popsection");

void thread_storage_prepare(void) {
    struct answer answer = profd_ask_for_thread();
    /* A descriptor's second word is the offset if that is fixed, and otherwise a pointer. */
    if ((intptr_t)answer.descriptor == answer.offset || answer.descriptor[1] == answer.offset)
        thread_offset = answer.offset;
}

struct thread *thread_storage_look_up(void) {
    return (struct thread *)((char *)__builtin_thread_pointer() + profd_ask_for_thread().offset);
}

void thread_forget_ring(void) {
    struct thread *self = thread_self();
    self->ring = &thread_no_ring;
    self->locking = NULL;
    self->countdown = 0;
}
