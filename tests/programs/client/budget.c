/* Built with -finstrument-functions. Each scenario has far more calls than the budget allows. */
#include "support.h"

#include <profd/function.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>

#define KEPT static __attribute__((noinline))
#define UNTRACED static __attribute__((no_instrument_function))

enum { MANY = 2000000 };

static _Thread_local volatile int sink;

KEPT void early(void) {
    sink++;
}

KEPT void late(void) {
    sink++;
}

KEPT void rare(void) {
    sink++;
}

KEPT void slow(void) {
    for (long long end = now_ns() + 1000000; now_ns() < end;)
        continue;
}

/* As an interpreter's loop: its first calls are short, and the last does all the work. */
KEPT void interpret(int steps) {
    for (int step = 0; step < steps; step++) {
        early();
        if (step % (MANY / 20) == 0)
            rare();
    }
}

KEPT void phases(void) {
    for (int i = 0; i < 1000; i++)
        interpret(0);
    interpret(MANY);
    for (int i = 0; i < 50; i++)
        slow();
    for (int i = 0; i < MANY; i++)
        late();
}

KEPT void marker(void) {
    sink++;
}

static pthread_barrier_t barrier;
static _Thread_local jmp_buf catcher;

enum deed { COUNT, WAIT, CATCH, THROW };

KEPT void descend(int levels, enum deed deed);

KEPT void between(void) {
    descend(2, COUNT);
    marker();
}

KEPT void descend(int levels, enum deed deed) {
    if (deed == WAIT) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        descend(3, COUNT);
        between();
        descend(3, CATCH);
        marker();
    } else if (deed == CATCH) {
        if (!setjmp(catcher))
            descend(levels, THROW);
    } else if (levels == 0 && deed == THROW) {
        longjmp(catcher, 1);
    } else if (levels > 0) {
        descend(levels - 1, deed);
        descend(levels - 1, deed);
    }
    sink++;
}

KEPT void *waiter(void *unused) {
    descend(0, WAIT);
    marker();
    return unused;
}

/* descend() is dropped while it is open on this thread, and on another. */
KEPT void recursion(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, NULL, waiter, NULL) == 0);
    pthread_barrier_wait(&barrier);
    descend(20, COUNT);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    descend(16, COUNT);
    between();
}

/* Returns how many calls were recorded. */
UNTRACED int call_many(profd_function *function, int calls) {
    for (int call = 0; call < calls; call++) {
        profd_zone zone = profd_function_begin(function);
        if (zone == PROFD_FUNCTION_DROPPED)
            return call;
        profd_zone_end(zone);
    }
    return calls;
}

UNTRACED void tracer(void) {
    static const profd_site site = {.size = sizeof(site), .name = "scripted", .file = "a.py"};
    profd_function picked = {
        .size = sizeof(picked), .flags = PROFD_FUNCTION_PICKED, .address = rare};
    profd_function by_address = {.size = sizeof(by_address), .address = early};
    profd_function by_site = {.size = sizeof(by_site), .site = &site};
    report("picked", call_many(&picked, MANY / 4));
    report("by_address", call_many(&by_address, MANY));
    report("by_site", call_many(&by_site, MANY));
    fflush(stdout);
    if (fork() == 0)
        _exit(call_many(&picked, 7) != 7);
    wait(NULL);
}

int main(int argc, char **argv) {
    (void)argc;
    static const struct scenario scenarios[] = {
        {"phases", phases}, {"recursion", recursion}, {"tracer", tracer}, {0}};
    return run_scenario(scenarios, argv);
}
