/* Gives each thread a signal stack, without which no handler can run after a stack overflow. It
 * makes the system call itself, since a new thread may not be known to its sanitizer yet. */
#include "crashes.h"
#include "mapping.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

/* The program's handlers with SA_ONSTACK run here too, if it has no signal stack of its own. */
enum { GUARD_BYTES = 64 << 10, STACK_BYTES = 256 << 10 };

DEFINE_NEXT(pthread_create)
DEFINE_NEXT(thrd_create)

/* One mapping. A new thread's task is in it, so that --memory sees no allocation of ours. */
struct signal_stack {
    char guard[GUARD_BYTES], stack[STACK_BYTES];
    void *routine, *argument;
};

static pthread_key_t exit_key;
static bool has_exit_key;
static THREAD_LOCAL struct signal_stack *threads_own;

bool signal_stack_is_in_use(void) {
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)threads_own < sizeof(*threads_own);
}

static bool is_ours(const stack_t *stack) {
    return threads_own && stack->ss_sp == threads_own->stack;
}

static stack_t stack_of(struct signal_stack *own) {
    return (stack_t){.ss_sp = own->stack, .ss_size = STACK_BYTES};
}

static void signal_stack_free(void *data) {
    struct signal_stack *own = data;
    stack_t now = {0};
    syscall(SYS_sigaltstack, NULL, &now);
    if (!is_ours(&now) || syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        munmap(own, sizeof(*own));
    threads_own = NULL;
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, signal_stack_free) == 0;
}

/* Returns NULL if there is no memory. The thread then does without. */
static struct signal_stack *signal_stack_new(void *routine, void *argument) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, make_exit_key);
    struct signal_stack *own = has_exit_key ? mapping_new_private(sizeof(*own)) : NULL;
    if (own) {
        mprotect(own->guard, sizeof(own->guard), PROT_NONE);
        own->routine = routine;
        own->argument = argument;
    }
    errno = saved_errno;
    return own;
}

static void signal_stack_use(struct signal_stack *own) {
    stack_t now = {0}, ours = stack_of(threads_own = own);
    syscall(SYS_sigaltstack, NULL, &now);
    if (now.ss_flags & SS_DISABLE)
        syscall(SYS_sigaltstack, &ours, NULL);
    pthread_setspecific(exit_key, own);
}

__attribute__((constructor)) static void equip_main_thread(void) {
    struct signal_stack *own = signal_stack_new(NULL, NULL);
    if (own)
        signal_stack_use(own);
}

static void *start_pthread(void *data) {
    struct signal_stack *own = data;
    signal_stack_use(own);
    return ((void *(*)(void *))own->routine)(own->argument);
}

static int start_c11_thread(void *data) {
    struct signal_stack *own = data;
    signal_stack_use(own);
    return ((thrd_start_t)own->routine)(own->argument);
}

/* Parameters keep the names that libc declares, less its underscores. */

/* Ours is in place whenever the program believes that it has none. */
EXPORT int sigaltstack(const stack_t *ss, stack_t *oss) {
    stack_t ours;
    if (ss && ss->ss_flags & SS_DISABLE && threads_own) {
        ours = stack_of(threads_own);
        ss = &ours;
    }
    if (syscall(SYS_sigaltstack, ss, oss) != 0)
        return -1;
    if (oss && is_ours(oss))
        *oss = (stack_t){.ss_flags = SS_DISABLE};
    return 0;
}

EXPORT int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                          void *(*start_routine)(void *), void *arg) {
    struct signal_stack *own = signal_stack_new(start_routine, arg);
    int error = next_pthread_create()(newthread, attr, own ? start_pthread : start_routine,
                                      own ? own : arg);
    if (error && own)
        munmap(own, sizeof(*own));
    return error;
}

EXPORT int thrd_create(thrd_t *thr, thrd_start_t func, void *arg) {
    struct signal_stack *own = signal_stack_new(func, arg);
    int result = next_thrd_create()(thr, own ? start_c11_thread : func, own ? own : arg);
    if (result != thrd_success && own)
        munmap(own, sizeof(*own));
    return result;
}
