/* Records a crash on a stack of its own, since the program's signal stack may be too small to join
 * the daemon on. Threads take turns with it. */
#include "context.h"
#include "crashes.h"

#include <profd/crash.h>

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { STACK_BYTES = 128 << 10, MOST_FRAMES = 128, NAP_NS = 1000000, MAX_NAPS = 5000 };

static atomic_flag is_taken;
static THREAD_LOCAL bool is_running, has_reported;

static struct {
    const struct fault *handled, *fatal;
    ucontext_t caller, own;
    stack_t signal_stack;
    int depth;
    char stack[STACK_BYTES];
} report;

static bool handler_is_running(const struct fault *fault) {
    return fault && fault->context && profd_stack_has(&report.caller, fault->handler_returns_to) &&
           context_pc(fault->context) == fault->pc && context_sp(fault->context) == fault->sp;
}

static void run(void) {
    /* A second fault would start again at the top of the signal stack, over the first. */
    if (report.depth == MOST_FRAMES)
        syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, &report.signal_stack);
    is_running = true;
    /* If the walk faults, the next try does without it. */
    const struct fault *handled = report.handled;
    report.handled = NULL;
    if (handler_is_running(handled))
        report.fatal = handled;
    if (report.fatal && report.depth >= 0) {
        has_reported = true;
        profd_crash(&report.fatal->info, report.fatal->context, report.depth);
    }
    is_running = false;
    syscall(SYS_sigaltstack, &report.signal_stack, NULL);
}

/* Not swapcontext(), for which AddressSanitizer prints a warning. */
static void switch_stacks(void) {
    getcontext(&report.own);
    report.own.uc_stack = (stack_t){.ss_sp = report.stack, .ss_size = sizeof(report.stack)};
    report.own.uc_link = &report.caller;
    sigfillset(&report.own.uc_sigmask);
    sigdelset(&report.own.uc_sigmask, SIGSEGV);
    sigdelset(&report.own.uc_sigmask, SIGBUS);
    makecontext(&report.own, run, 0);
    setcontext(&report.own);
}

void report_retry_if_running(void) {
    if (is_running) {
        report.depth--;
        switch_stacks();
    }
}

static bool await_turn(void) {
    for (int naps = 0; naps < MAX_NAPS; naps++) {
        if (!atomic_flag_test_and_set(&is_taken))
            return true;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    return false;
}

void report_crash(const struct fault *handled, const struct fault *fatal) {
    int saved_errno = errno;
    if (!has_reported && !handler_is_in_vfork_child() && await_turn()) {
        report.handled = handled;
        report.fatal = fatal;
        report.depth = MOST_FRAMES;
        volatile bool is_back = false;
        getcontext(&report.caller);
        if (!is_back) {
            is_back = true;
            switch_stacks();
        }
        atomic_flag_clear(&is_taken);
    }
    errno = saved_errno;
}

void report_reset_after_fork(void) {
    atomic_flag_clear(&is_taken);
}
