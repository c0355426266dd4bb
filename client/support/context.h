/* context.h: where a signal interrupted a thread. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#if defined(__x86_64__)
static inline uintptr_t context_pc(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t context_sp(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}
#else
static inline uintptr_t context_pc(const ucontext_t *context) {
    return context->uc_mcontext.pc;
}

static inline uintptr_t context_sp(const ucontext_t *context) {
    return context->uc_mcontext.sp;
}
#endif

/* A bad access this near to the stack pointer is taken for the end of the stack, unless it is a
 * jump into the stack. */
static inline bool context_has_overflowed(const ucontext_t *context, const siginfo_t *info) {
    const uintptr_t near = 4096;
    return info->si_signo == SIGSEGV && info->si_code > 0 &&
           (uintptr_t)info->si_addr != context_pc(context) &&
           (uintptr_t)info->si_addr - context_sp(context) + near < 2 * near;
}
