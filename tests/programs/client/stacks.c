/* Takes call stacks where that is hard. Built without frame pointers. */
#include "support.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unwind.h>

enum { SIGNALS = 2000, LONGEST_DELAY_US = 60 };

/* The barrier after a call keeps it from becoming a jump. */
#define KEPT static __attribute__((noinline))
#define NO_JUMP() __asm__ volatile("" ::: "memory")

static volatile sig_atomic_t handled;

KEPT void take(const char *name) {
    PROFD_ZONE_AS(zone, name);
    PROFD_STACK(zone, 64);
}

static void on_signal(int number) {
    take(number == SIGALRM ? "timer" : "raised");
    handled++;
}

static void handle(int number, int flags) {
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags},
                    NULL) == 0);
}

static _Unwind_Reason_Code ignore_frame(struct _Unwind_Context *frame, void *data) {
    (void)frame, (void)data;
    return _URC_NO_REASON;
}

/* Signals land inside the client's unwinder, the compiler's, and malloc(). */
KEPT void *interrupted(void *unused) {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    for (int round = 0; round < SIGNALS; round++) {
        setitimer(ITIMER_REAL,
                  &(struct itimerval){.it_value.tv_usec = 1 + round % LONGEST_DELAY_US}, NULL);
        while (handled == round) {
            if (round % 3 == 0) {
                void *volatile block = malloc(5000);
                free(block);
            } else if (round % 3 == 1) {
                _Unwind_Backtrace(ignore_frame, NULL);
            } else {
                take("loop");
            }
        }
    }
    return unused;
}

/* On a second thread, since libc takes no locks while there is only one. */
static void interruptions(void) {
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &timer, NULL);
    handle(SIGALRM, 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, interrupted, NULL) == 0);
    pthread_join(thread, NULL);
    report("timer", handled);
}

KEPT void realigned(size_t bytes) {
    _Alignas(64) char aligned[64];
    __asm__ volatile("" ::"r"(aligned), "r"(__builtin_alloca(bytes)) : "memory");
    take("realigned");
    NO_JUMP();
}

static int compare(const void *a, const void *b) {
    static int calls;
    if (calls++ == 0)
        take("sorting");
    return a != b;
}

KEPT void raise_signal(void) {
    static char alternate[64 << 10];
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, NULL) == 0);
    handle(SIGUSR1, SA_ONSTACK);
    raise(SIGUSR1);
    NO_JUMP();
}

KEPT void shapes(void) {
    static volatile size_t bytes = 100000;
    realigned(bytes);
    qsort((char[2]){0}, 2, 1, compare);
    raise_signal();
    pid_t child = fork();
    if (child == 0) {
        take("child");
        exit(0);
    }
    CHECK(waitpid(child, NULL, 0) == child);
}

#if defined(__x86_64__)
/* Its tables say that the frame is found from a register that holds no address. */
void misdescribed(void (*function)(const char *), const char *name);
__asm__(".text\n.type misdescribed, @function\nmisdescribed: .cfi_startproc\n"
        "push %rbx; mov $4096, %ebx; .cfi_def_cfa %rbx, 16\n"
        "mov %rdi, %rax; mov %rsi, %rdi; call *%rax\n"
        "pop %rbx; ret; .cfi_endproc\n.size misdescribed, . - misdescribed");
#else
void misdescribed(void (*function)(const char *), const char *name);
__asm__(".text\n.type misdescribed, %function\nmisdescribed: .cfi_startproc\n"
        "stp x19, x30, [sp, -16]!; mov x19, 4096; .cfi_def_cfa x19, 16; .cfi_offset x30, -8\n"
        "mov x2, x0; mov x0, x1; blr x2\n"
        "ldp x19, x30, [sp], 16; ret; .cfi_endproc\n.size misdescribed, . - misdescribed");
#endif

static void wrong_tables(void) {
    misdescribed(take, "wrong");
}

#if defined(__x86_64__)
/* Like a static program's PLT entry, it has no tables. Its jump faults while the slot is closed. */
void plt_entry(void);
_Alignas(4096) void (*plt_slots[512])(void);
__asm__(".text\nplt_entry: jmp *plt_slots(%rip)");

static void on_fault(int number) {
    (void)number;
    take("plt");
    mprotect((void *)plt_slots, sizeof(plt_slots), PROT_READ);
}

KEPT void through_plt(void) {
    plt_slots[0] = wrong_tables;
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL) == 0);
    CHECK(mprotect((void *)plt_slots, sizeof(plt_slots), PROT_NONE) == 0);
    plt_entry();
    NO_JUMP();
}
#else
static void through_plt(void) {}
#endif

int main(int argc, char **argv) {
    (void)argc;
    static const struct scenario scenarios[] = {{"interruptions", interruptions},
                                                {"shapes", shapes},
                                                {"wrong-tables", wrong_tables},
                                                {"plt", through_plt},
                                                {0}};
    return run_scenario(scenarios, argv);
}
