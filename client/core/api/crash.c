#include "profd/crash.h"

#include "client/core/api/submit.h"
#include "client/core/unwind/unwinder.h"
#include "client/support/context.h"
#include "client/support/sanitizers.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static void walk(const ucontext_t *context, bool has_called_no_code, int depth,
                 struct walked_stack *out) {
    int saved_errno = errno;
    sanitizers_pause();
    unwinder_walk_context(context, has_called_no_code,
                          depth < RECORD_STACK_FRAMES ? (uint32_t)depth : RECORD_STACK_FRAMES, out);
    sanitizers_resume();
    errno = saved_errno;
}

static profd_stack take_stack(const ucontext_t *context, bool has_called_no_code, int depth) {
    struct walked_stack stack = {0};
    if (depth > 0)
        walk(context, has_called_no_code, depth, &stack);
    if (!stack.count)
        return 0;
    return (profd_stack)SUBMIT(.operation = REQUEST_STACK, .flags = stack.is_cut,
                               .text = stack.addresses, .text_length = stack.count);
}

void profd_crash(const void *info, const void *context, int depth) {
    const siginfo_t *signal = info;
    const char *abbreviation = sigabbrev_np(signal->si_signo);
    if (!abbreviation || !SUBMIT(.operation = REQUEST_ABANDON_EVENT))
        return;
    char name[16] = "SIG";
    for (size_t i = 0; abbreviation[i]; i++)
        name[strlen("SIG") + i] = abbreviation[i];
    /* Only a fault has an address. Other signals keep their sender there. */
    bool is_fault = signal->si_code > 0 && signal->si_code != SI_KERNEL;
    uintptr_t address = is_fault ? (uintptr_t)signal->si_addr : 0;
    uint64_t details = (uint8_t)signal->si_code;
    if (context_has_overflowed(context, signal))
        details |= RECORD_CRASH_OVERFLOW;
    bool has_called_no_code =
        is_fault && signal->si_signo == SIGSEGV && address == context_pc(context);
    profd_stack stack = take_stack(context, has_called_no_code, depth);
    SUBMIT(.operation = REQUEST_EVENT, .type = RECORD_CRASH, .flags = (uint8_t)signal->si_signo,
           .name = name, .name_length = PROFD_TO_NUL, .a = address,
           .b = details << RECORD_STACK_BITS | stack);
}

int profd_stack_has(const void *context, const void *address) {
    struct walked_stack stack;
    walk(context, false, PROFD_WHOLE_STACK, &stack);
    for (uint32_t i = 0; i < stack.count; i++)
        if (stack.addresses[i] == (uintptr_t)address)
            return 1;
    return 0;
}
