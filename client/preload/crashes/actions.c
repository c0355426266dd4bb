/* Replaces the calls that set signals' actions and masks. */
#include "crashes.h"

#include <pthread.h>

/* libc's own. A sanitizer's sigaction() would hide the sanitizer's handler. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __sigaction(int signal, const struct sigaction *action, struct sigaction *old);

DEFINE_NEXT(sigaction)
DEFINE_NEXT(signal)
DEFINE_NEXT(__sysv_signal)
DEFINE_NEXT(sigprocmask)
DEFINE_NEXT(pthread_sigmask)

static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
static struct sigaction programs[SIGSYS + 1];

static bool is_of_a_crash(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

/* The program's handler runs with the mask and on the stack that it asked for. */
static struct sigaction ours_for(struct sigaction action) {
    /* exec keeps a signal ignored only if it truly is. */
    if (action.sa_handler == SIG_IGN)
        return action;
    if (action.sa_handler == SIG_DFL) {
        action.sa_flags = SA_ONSTACK;
        sigfillset(&action.sa_mask);
    }
    action.sa_sigaction = handler_on_signal;
    action.sa_flags = (action.sa_flags & ~(int)SA_RESETHAND) | SA_SIGINFO;
    return action;
}

static int exchange(int signal, const struct sigaction *action, struct sigaction *old) {
    struct sigaction believed = programs[signal], ours, found = {0};
    if (action && !handler_is_in_vfork_child()) {
        ours = ours_for(programs[signal] = *action);
        action = &ours;
    }
    if (__sigaction(signal, action, &found) != 0)
        return -1;
    if (old)
        *old = found.sa_sigaction == handler_on_signal ? believed : found;
    return 0;
}

void actions_start(void) {
    struct sigaction action;
    for (int signal = 1; signal <= SIGSYS; signal++)
        if (is_of_a_crash(signal) && exchange(signal, NULL, &action) == 0)
            exchange(signal, &action, NULL);
}

sighandler_t actions_take_handler(int signal) {
    sighandler_t handler = programs[signal].sa_handler;
    if (programs[signal].sa_flags & SA_RESETHAND)
        exchange(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    return handler;
}

void actions_set_true_default(int signal) {
    __sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static sighandler_t set_handler(int signal, sighandler_t handler, unsigned flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
    return exchange(signal, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

/* Parameters keep the names that libc declares, less its underscores. */

EXPORT int sigaction(int sig, const struct sigaction *act, struct sigaction *oact) {
    return is_of_a_crash(sig) ? exchange(sig, act, oact) : next_sigaction()(sig, act, oact);
}

EXPORT sighandler_t signal(int sig, sighandler_t handler) {
    return is_of_a_crash(sig) && handler != SIG_ERR ? set_handler(sig, handler, SA_RESTART)
                                                    : next_signal()(sig, handler);
}

/* This is signal() in a program that is compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int sig, sighandler_t handler) {
    return is_of_a_crash(sig) && handler != SIG_ERR
               ? set_handler(sig, handler, SA_RESETHAND | SA_NODEFER)
               : next___sysv_signal()(sig, handler);
}

/* Worker threads often block every signal. A fault that is blocked ends the process all the same,
 * but runs no handler. So one that the program has no handler for is left open. */
static const sigset_t *without_faults(int how, const sigset_t *set, sigset_t *copy) {
    if (!set || how == SIG_UNBLOCK)
        return set;
    *copy = *set;
    for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
        if (programs[faults[i]].sa_handler == SIG_DFL)
            sigdelset(copy, faults[i]);
    return copy;
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *oset) {
    sigset_t copy;
    return next_sigprocmask()(how, without_faults(how, set, &copy), oset);
}

EXPORT int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask) {
    sigset_t copy;
    return next_pthread_sigmask()(how, without_faults(how, newmask, &copy), oldmask);
}
