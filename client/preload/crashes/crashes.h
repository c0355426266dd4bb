/* libprofd-crashes.so: records the signal that ends a process. One handler of ours stands before
 * the program's actions for the signals of a crash. It records nothing until it is certain that the
 * process will end, since garbage collectors and JIT compilers take faults as they work. */
#pragma once

#include "preload.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Defines next_NAME(), which gives the function that ours replaces. dlsym() is not signal-safe, so
 * a constructor looks it up, unless an earlier constructor has needed it. */
#define DEFINE_NEXT(name)                                                                          \
    static __typeof__(name) *next_##name(void) {                                                   \
        static void *_Atomic found;                                                                \
        if (!found)                                                                                \
            found = dlsym(RTLD_NEXT, #name);                                                       \
        return found;                                                                              \
    }                                                                                              \
    __attribute__((constructor)) static void find_##name(void) {                                   \
        next_##name();                                                                             \
    }

struct fault {
    siginfo_t info;
    const ucontext_t *context; /* on the signal's frame; NULL for no fault */
    uintptr_t pc, sp;
    const void *handler_returns_to; /* once it has been given to the program's handler */
};

/* actions.c: the actions that the program believes it has. */
void actions_start(void);
/* Returns the handler to call, SIG_DFL or SIG_IGN, and applies SA_RESETHAND. */
sighandler_t actions_take_handler(int signal);
void actions_set_true_default(int signal);

/* handler.c */
void handler_on_signal(int signal, siginfo_t *info, void *context);
/* Such a child has its parent's memory, and so must change nothing there. */
bool handler_is_in_vfork_child(void);

/* signal_stacks.c: whether the caller runs on the signal stack that we gave its thread. */
bool signal_stack_is_in_use(void);

/* report.c. Records @handled if the program's handler for that is still running, or else @fatal.
 * Either may be NULL. A thread records one crash at most. */
void report_crash(const struct fault *handled, const struct fault *fatal);
/* Does not return if this thread was in report_crash(), which then tries a shorter stack. */
void report_retry_if_running(void);
void report_reset_after_fork(void);
