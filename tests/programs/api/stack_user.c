/* Takes call stacks in every way. A line that a test looks for ends in a comment. The arguments are
 * two plugins, which are loaded in turn. With none, it takes stacks in a signal handler. */
#include "check.h"

#include <profd/profd.h>

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#define FRAME __attribute__((noinline)) static
#define NO_JUMP() __asm__ volatile("" ::: "memory")

static char block[8];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;

static inline __attribute__((always_inline)) void inlined(void) {
    PROFD_ALLOC_STACK("own", block, sizeof(block), PROFD_WHOLE_STACK); /* inlined alloc */
    NO_JUMP();
}

FRAME void each_event(void) {
    inlined();                                            /* calls inlined */
    PROFD_LOCK_STACK("own", block, PROFD_LOCK_FAILED, 1); /* own lock */
    PROFD_MESSAGE_STACK("own", 1);                        /* own message */
    profd_stack stack = profd_stack_take(1, NULL);        /* own free */
    profd_free_with_stack(NULL, "own", 3, (uintptr_t)block, stack);
    kept = malloc(70001);       /* plain malloc */
    pthread_mutex_lock(&mutex); /* plain lock */
    pthread_mutex_unlock(&mutex);
    NO_JUMP();
}

FRAME void recurse(int depth) {
    if (depth > 0)
        recurse(depth - 1);
    else
        PROFD_MESSAGE_STACK("deep", PROFD_WHOLE_STACK);
    NO_JUMP();
}

/* More stacks than the client's first table holds: one for each value of @bits. */
FRAME void branch(unsigned bits) {
    if (bits == 1) {
        PROFD_MESSAGE_STACK("branch", PROFD_WHOLE_STACK);
    } else if (bits % 2) {
        branch(bits / 2);
        __asm__ volatile("nop");
    } else {
        branch(bits / 2);
    }
    NO_JUMP();
}

FRAME void called_back(void) {
    PROFD_MESSAGE_STACK("plugin", 4);
    NO_JUMP();
}

FRAME void *run_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    void (*run)(void (*)(void)) = dlsym(plugin, "run");
    run(called_back);
    dlclose(plugin);
    return run;
}

static volatile sig_atomic_t signals;

static void on_timer(int signal) {
    (void)signal;
    // NOLINTNEXTLINE(bugprone-signal-handler)
    PROFD_MESSAGE_STACK("handler", PROFD_WHOLE_STACK); /* in handler */
    signals++;
}

/* Most signals arrive while another stack is being walked, numbered or written. The timer is set
 * again for each, so that handlers cannot take all of the time. */
FRAME void be_interrupted(void) {
    signal(SIGALRM, on_timer);
    raise(SIGALRM);
    for (unsigned bits = 0; signals < 300;) {
        sig_atomic_t before = signals;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + before % 40}, NULL);
        while (signals == before)
            branch(2048 + bits++ % 2048);
    }
}

int main(int argc, char **argv) {
    if (argc == 1) {
        be_interrupted();
        return 0;
    }
    CHECK(argc == 3);
    /* The second round is answered from the caches. The loop must not be unrolled. */
    for (volatile int round = 0; round < 2; round++) {
        each_event();
        recurse(200);
        for (unsigned bits = 2048; bits < 4096; bits++)
            branch(bits);
        CHECK(run_plugin(argv[1]) == run_plugin(argv[2]));
    }
}
