/* Passes a signal to the program's handler, and notices each way in which that ends the process. */
#include "context.h"
#include "crashes.h"
#include "mapping.h"
#include "sanitizers.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* abort() raises its signal through two small functions. */
enum { ABORT_FRAME_WORDS = 32 };

// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((weak)) void __sanitizer_set_death_callback(void (*callback)(void));
SANITIZERS_ALLOW_PRELOAD

DEFINE_NEXT(_exit)

/* The last that the program's handler was given and has not returned from, and the last that it has
 * returned from. The first is out of date if the handler left by longjmp(). */
static THREAD_LOCAL struct fault handled, returned;
/* It reads as 0 after a _Fork() or clone(), which run no atfork handler. */
static pid_t *own_pid;
static uintptr_t abort_start, abort_bytes;

bool handler_is_in_vfork_child(void) {
    return own_pid && *own_pid && *own_pid != getpid();
}

/* Once a handler has returned to abort(), that ends the process by calls that cannot be
 * replaced. */
static bool is_from_abort(const struct fault *fault) {
    if (fault->info.si_signo != SIGABRT || fault->info.si_code != SI_TKILL)
        return false;
    const uintptr_t *words = (const uintptr_t *)fault->sp;
    for (size_t i = 0; i < ABORT_FRAME_WORDS; i++)
        if (words[i] > abort_start && words[i] - abort_start < abort_bytes)
            return true;
    return false;
}

/* A handler that raises its own signal again gets it once it has returned, at the same place. */
static bool is_raised_again(const struct fault *fault) {
    return fault->info.si_code <= 0 && fault->info.si_signo == returned.info.si_signo &&
           fault->pc == returned.pc && fault->sp == returned.sp;
}

/* The signal stays blocked until our handler returns. So it arrives at the interrupted instruction,
 * and the core file has the registers and the siginfo that it would have had. */
static void end_process(struct fault *fault) {
    siginfo_t info = fault->info;
    if (is_raised_again(fault))
        fault->info = returned.info;
    /* It is not blocked yet if the program's action has SA_NODEFER. */
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){UINT64_MAX}, NULL, sizeof(uint64_t));
    report_crash(&handled, fault);
    actions_set_true_default(info.si_signo);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info.si_signo, &info) != 0)
        raise(info.si_signo);
}

/* A handler that takes one argument ignores the other two, as it does when the kernel calls it. */
static __attribute__((noinline)) void call_handler(sighandler_t handler, int signal,
                                                   siginfo_t *info, void *context) {
    handled.handler_returns_to = __builtin_return_address(0);
    ((void (*)(int, siginfo_t *, void *))(void *)handler)(signal, info, context);
}

void handler_on_signal(int signal, siginfo_t *info, void *context) {
    report_retry_if_running();
    struct fault fault = {*info, context, context_pc(context), context_sp(context), NULL};
    sighandler_t handler = actions_take_handler(signal);
    /* But for our signal stack, the kernel would have had no room to run the program's handler. */
    if (handler == SIG_DFL || (context_has_overflowed(context, info) && signal_stack_is_in_use())) {
        end_process(&fault);
    } else if (handler != SIG_IGN) {
        struct fault outer = handled;
        handled = fault;
        call_handler(handler, signal, info, context);
        handled = outer;
        returned = fault;
        if (is_from_abort(&fault))
            report_crash(&handled, &fault);
    }
}

__attribute__((destructor)) static void before_exit(void) {
    if (handled.context)
        report_crash(&handled, NULL);
}

EXPORT void _exit(int status) {
    before_exit();
    next__exit()(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    _exit(status);
}

/* A handler may fork to run a debugger, and that child has not crashed. */
static void after_fork(void) {
    if (own_pid)
        *own_pid = getpid();
    handled.context = NULL;
    report_reset_after_fork();
}

static void find_abort(void) {
    void *start = dlsym(RTLD_NEXT, "abort"), *symbol = NULL;
    if (dladdr1(start, &(Dl_info){0}, &symbol, RTLD_DL_SYMENT) && symbol) {
        abort_start = (uintptr_t)start;
        abort_bytes = ((const ElfW(Sym) *)symbol)->st_size;
    }
}

__attribute__((constructor)) static void crashes_start(void) {
    int saved_errno = errno;
    own_pid = mapping_new_private(sizeof(*own_pid));
    if (own_pid)
        madvise(own_pid, sizeof(*own_pid), MADV_WIPEONFORK);
    after_fork();
    pthread_atfork(NULL, NULL, after_fork);
    find_abort();
    at_quick_exit(before_exit);
    /* A sanitizer's handler exits by a system call of its own. */
    if (__sanitizer_set_death_callback)
        __sanitizer_set_death_callback(before_exit);
    actions_start();
    errno = saved_errno;
}
