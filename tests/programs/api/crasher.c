/* crasher [HANDLER] DEATH: a program with no zones, which sets a handler and then dies. Lines that
 * tests look for end in a comment. */
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define APART static __attribute__((noinline))

enum { PAGE = 1 << 16 };

static volatile int *volatile nowhere = (volatile int *)16;
static void (*volatile no_function)(void);
static volatile int sink, zero;
static sigjmp_buf safety;
static const char *handler_kind = "";

static int is(const char *word, const char *name) {
    return strcmp(word, name) == 0;
}

APART void *write_badly(void *unused) {
    *nowhere = 1; /* bad write */
    return unused;
}

APART int recurse(void *depth) {
    volatile char room[64] = {1};
    return zero ? 0 : recurse((char *)depth + 1) + room[0];
}

static void *overflow(void *unused) {
    sink = recurse(unused);
    return NULL;
}

static void *write_with_all_blocked(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_setname_np(pthread_self(), "worker");
    return write_badly(unused);
}

/* Its saved frame pointer leads the unwinder past the top of a stack, into a gap. */
APART void damage_and_abort(void *gap) {
    *(void *volatile *)__builtin_frame_address(0) = gap;
    abort(); /* damaged */
}

static void *abort_on_damaged_stack(void *gap) {
    /* This gives the function a frame pointer. */
    volatile char *room = __builtin_alloca((size_t)zero + 16);
    room[0] = 0;
    damage_and_abort(gap);
    return NULL;
}

static void in_thread(void *(*routine)(void *)) {
    enum { BYTES = 1 << 20 };
    char *memory = mmap(NULL, BYTES + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + PAGE, BYTES, PROT_READ | PROT_WRITE);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, memory + PAGE, BYTES);
    pthread_t thread;
    pthread_create(&thread, &attributes, routine, memory + PAGE + BYTES + 64);
    pthread_join(thread, NULL);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    sink = (int)write(STDOUT_FILENO, "handled\n", 8);
    if (is(handler_kind, "repairs"))
        mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
    if (is(handler_kind, "jumps"))
        siglongjmp(safety, 1);
    if (is(handler_kind, "resets") || is(handler_kind, "raises") || is(handler_kind, "nested"))
        signal(number, SIG_DFL);
    if (is(handler_kind, "raises") || is(handler_kind, "nested"))
        raise(number);
    if (is(handler_kind, "aborts"))
        abort();
    if (is(handler_kind, "exits"))
        exit(3);
    if (is(handler_kind, "forks") && fork() == 0)
        _exit(0);
    if (is(handler_kind, "forks"))
        _exit(wait(NULL) > 0 ? 4 : 5);
}

static void set_handler(int number) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK}, old;
    action.sa_flags |= is(handler_kind, "once") ? (int)SA_RESETHAND : 0;
    action.sa_flags |= is(handler_kind, "nested") ? SA_NODEFER : 0;
    sigaction(number, &action, &old);
    assert(old.sa_handler == SIG_DFL && !(old.sa_flags & SA_SIGINFO));
    sigaction(number, NULL, &old);
    assert(old.sa_sigaction == on_signal);
}

/* This runs before any library's constructor. */
static void set_early_handler(int argc, char **argv) {
    if (argc == 3 && is(argv[1], "early")) {
        handler_kind = "raises";
        set_handler(SIGSEGV);
    }
}
__attribute__((section(".preinit_array"), used)) static void (*early)(int,
                                                                      char **) = set_early_handler;

/* Room for the kernel's frame and little more, above a guard. */
static void use_small_signal_stack(void) {
    char *memory = mmap(NULL, (size_t)2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory + PAGE, PAGE, PROT_READ | PROT_WRITE);
    size_t bytes = (size_t)sysconf(_SC_MINSIGSTKSZ) + 2048;
    sigaltstack(&(stack_t){.ss_sp = memory + PAGE, .ss_size = bytes}, NULL);
}

/* The handler's old frames are still in `room` when it ends. */
APART void end_far_down(const char *death) {
    volatile char room[PAGE];
    room[0] = 0;
    if (is(death, "later_abort"))
        abort(); /* later abort */
    exit(room[0]);
}

APART void die(const char *death) {
    thrd_t thread;
    if (is(death, "write") || (is(death, "child") && fork() == 0))
        write_badly(NULL); /* calls write */
    if (is(death, "child"))
        wait(NULL);
    if (is(death, "call_stack"))
        no_function = (void (*)(void))(void *)&thread;
    if (is(death, "call") || is(death, "call_stack"))
        no_function(); /* bad call */
    if (is(death, "trap"))
        __builtin_trap(); /* trap */
    if (is(death, "abort"))
        assert(zero); /* assertion */
    if (is(death, "raise"))
        raise(SIGABRT);
    if (is(death, "overflow"))
        overflow(NULL);
    if (is(death, "thread_overflow"))
        in_thread(overflow);
    if (is(death, "c11_overflow") && thrd_create(&thread, recurse, NULL) == thrd_success)
        thrd_join(thread, NULL);
    if (is(death, "blocked"))
        in_thread(write_with_all_blocked);
    if (is(death, "damaged"))
        in_thread(abort_on_damaged_stack);
    sink = 0;
}

int main(int argc, char **argv) {
    const char *death = argv[argc - 1];
    if (argc == 3 && is(argv[1], "small_stack")) {
        use_small_signal_stack();
    } else if (argc == 3 && !is(argv[1], "early")) {
        handler_kind = argv[1];
        set_handler(is(death, "abort") || is(death, "raise") ? SIGABRT : SIGSEGV);
    }
    if (is(handler_kind, "repairs"))
        nowhere = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sigsetjmp(safety, 1))
        end_far_down(argv[argc - 1]);
    die(is(death, "later_abort") ? "write" : death);
    return 0;
}
