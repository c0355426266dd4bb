/* Every way in C to leave a function, or to come back to it, other than a call and its return. */
#include "scenes.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

KEPT static int leaf(int number) {
    WORK();
    return number + 1;
}

static sigjmp_buf landing;

KEPT static void dive(int depth) {
    if (depth == 0)
        siglongjmp(landing, 1);
    if (depth > 0)
        dive(depth - 1);
    WORK();
}

KEPT static void jumps(void) {
    static int sum;
    for (volatile int i = 0; i < 100; i++) {
        if (!sigsetjmp(landing, 0))
            dive(3);
        sum = leaf(sum);
    }
    printf("%d\n", sum);
}

KEPT static int is_odd(long number);

KEPT static int is_even(long number) {
    WORK();
    return number == 0 ? 1 : is_odd(number - 1);
}

KEPT static int is_odd(long number) {
    WORK();
    return number == 0 ? 0 : is_even(number - 1);
}

KEPT static int pass_on(int number) {
    WORK();
    return leaf(number);
}

KEPT static void tail_calls(void) {
    printf("%d %d\n", is_even(200000), pass_on(1));
    WORK();
}

KEPT __attribute__((cold)) static void complain(int number) {
    printf("rare %d\n", number);
}

KEPT static int has_cold_part(int number) {
    if (number % 10 == 0) {
        complain(number);
        number = leaf(number) * 3;
    }
    return leaf(number) + 1;
}

KEPT static void cold_parts(void) {
    int sum = 0;
    for (int i = 0; i < 30; i++)
        sum += has_cold_part(i);
    printf("%d\n", sum);
}

static ucontext_t scheduler, tasks[2];

KEPT static void yield(int task) {
    WORK();
    swapcontext(&tasks[task], &scheduler);
}

KEPT static void run_task(int task) {
    for (int i = 0; i < 10; i++) {
        printf("task %d: %d\n", task, leaf(i));
        yield(task);
    }
    WORK();
}

KEPT static void *resume_tasks(void *rounds) {
    for (long i = 0; i < 2 * (long)rounds; i++)
        swapcontext(&scheduler, &tasks[i % 2]);
    return NULL;
}

/* One stack is below this thread's and one inside it, and the tasks move to another thread. */
KEPT static void contexts(void) {
    static char low[1 << 16];
    char high[1 << 16];
    for (int task = 0; task < 2; task++) {
        getcontext(&tasks[task]);
        tasks[task].uc_stack = (stack_t){.ss_sp = task ? high : low, .ss_size = sizeof(low)};
        tasks[task].uc_link = &scheduler;
        makecontext(&tasks[task], (void (*)(void))run_task, 1, task);
    }
    resume_tasks((void *)5);
    pthread_t thread;
    pthread_create(&thread, NULL, resume_tasks, (void *)6);
    pthread_join(thread, NULL);
}

KEPT static void on_signal(int number) {
    printf("signal %d\n", leaf(number));
    if (number == SIGUSR2)
        siglongjmp(landing, 1);
    WORK();
}

KEPT static void send_signal(int number) {
    raise(number);
    WORK();
}

KEPT static void signals(void) {
    char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL);
    for (volatile int i = 0; i < 10; i++) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = i % 2 ? SA_ONSTACK : 0};
        sigaction(SIGUSR1, &action, NULL);
        sigaction(SIGUSR2, &action, NULL);
        send_signal(SIGUSR1);
        if (!sigsetjmp(landing, 1))
            send_signal(SIGUSR2);
    }
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static volatile sig_atomic_t ticks, short_stacks;

/* Some signals come in the hooks and the stubs. backtrace() must not be led astray there. */
KEPT static void on_tick(int number) {
    void *addresses[64];
    // NOLINTNEXTLINE(bugprone-signal-handler)
    short_stacks += backtrace(addresses, 64) < 2;
    ticks = leaf(ticks);
    if (ticks % 8 == 0)
        siglongjmp(landing, number);
}

KEPT static void timer_signals(void) {
    backtrace((void *[1]){0}, 1); /* loads libgcc */
    signal(SIGALRM, on_tick);
    static volatile int wrong;
    if (!sigsetjmp(landing, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; ticks < 500; i++)
        wrong += pass_on(i) != i + 1;
    signal(SIGALRM, SIG_IGN);
    printf("%d wrong, %d short\n", wrong, short_stacks);
}

KEPT static pid_t split(void) {
    pid_t child = fork();
    WORK();
    return child;
}

KEPT static void replace(void) {
    execlp("true", "true", NULL);
    _exit(1);
}

KEPT static void forks(void) {
    int status;
    if (split() == 0)
        _exit(leaf(6));
    wait(&status);
    printf("%d\n", WEXITSTATUS(status));
    for (volatile int i = 0; i < 3; i++) {
        if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            replace();    // NOLINT(clang-analyzer-unix.Vfork)
        wait(&status);
        printf("%d\n", leaf(status));
    }
}

KEPT static void say(void *text) {
    puts(text);
    WORK();
}

KEPT static void exit_thread(void) {
    pthread_cleanup_push(say, "inner");
    WORK();
    pthread_exit(NULL);
    pthread_cleanup_pop(0);
}

KEPT static void *run_thread(void *unused) {
    pthread_cleanup_push(say, "outer");
    exit_thread();
    pthread_cleanup_pop(0);
    return unused;
}

KEPT static void cleanups(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, run_thread, NULL);
    pthread_join(thread, NULL);
}

static _Unwind_Reason_Code count_frame(struct _Unwind_Context *context, void *count) {
    *(int *)count += context != NULL;
    return _URC_NO_REASON;
}

KEPT static void print_stack(int most) {
    void *addresses[512];
    int count = backtrace(addresses, most), depth = 0;
    _Unwind_Backtrace(count_frame, &depth);
    printf("%d frames\n", depth);
    for (int i = 0; i < count; i++) {
        Dl_info module;
        dladdr(addresses[i], &module);
        printf("%s+%tx\n", basename(module.dli_fname),
               (char *)addresses[i] - (char *)module.dli_fbase);
    }
}

KEPT static void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else
        print_stack(3), print_stack(512);
    WORK();
}

KEPT static void *who_called(void) {
    WORK();
    return __builtin_return_address(0);
}

KEPT static void *ask_who_called(void) {
    WORK();
    return who_called();
}

KEPT static void *find_next(const char *name) {
    WORK();
    return dlsym(RTLD_NEXT, name);
}

KEPT static void return_addresses(void) {
    descend(5);
    char *here = (char *)return_addresses;
    printf("%td %td\n", (char *)who_called() - here, (char *)ask_who_called() - here);
    /* From the preloaded library, the next one would be libc's. */
    printf("%d\n", find_next("execv") == dlsym(RTLD_NEXT, "execv"));
    errno = EDOM;
    leaf(0);
    printf("%d\n", errno == EDOM);
}

static atomic_long total;

#define TINY(number)                                                                               \
    KEPT static long tiny_##number(long value) {                                                   \
        return value * (2 * number + 1) + number + 100000;                                         \
    }
#define CALL(number) sum = tiny_##number(sum) & 0xffffff;
#define EIGHT(action)                                                                              \
    action(1) action(2) action(3) action(4) action(5) action(6) action(7) action(8)
EIGHT(TINY)

KEPT static void *call_tiny_functions(void *unused) {
    long sum = 0;
    for (int i = 0; i < 100000; i++) {
        EIGHT(CALL)
    }
    total += sum;
    return unused;
}

/* Says on standard error whether the code of a hot function ends up as it is in the file. */
KEPT static void hot_threads(void) {
    unsigned char before[16];
    memcpy(before, (const void *)tiny_1, sizeof(before));
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, call_tiny_functions, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)total);
    if (memcmp(before, (const void *)tiny_1, sizeof(before)) != 0)
        fprintf(stderr, "the code has changed\n");
}

int main(int argc, char **argv) {
    static const struct scene scenes[] = {
        {"jumps", jumps},
        {"tail_calls", tail_calls},
        {"cold_parts", cold_parts},
        {"contexts", contexts},
        {"signals", signals},
        {"timer_signals", timer_signals},
        {"cleanups", cleanups},
        {"forks", forks},
        {"return_addresses", return_addresses},
        {"hot_threads", hot_threads},
        {NULL},
    };
    return argc < 2 || scenes_run(scenes, argv[1]);
}
