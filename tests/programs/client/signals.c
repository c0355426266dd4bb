/* A timer interrupts a loop of zones, mostly inside the client. */
#include "support.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { SIGNALS = 3000, INTERVAL_US = 50 };

static volatile sig_atomic_t handled;
static sigjmp_buf catcher;

static void set_timer(long first_us, long interval_us) {
    struct itimerval timer = {.it_value.tv_usec = first_us, .it_interval.tv_usec = interval_us};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static void write_zone(int number) {
    (void)number;
    PROFD_ZONE("handler");
    if (++handled == SIGNALS)
        set_timer(0, 0);
}

static void jump_out(int number) {
    (void)number;
    PROFD_ZONE("handler");
    handled++;
    siglongjmp(catcher, 1);
}

static void handle_with(void (*handler)(int), int flags) {
    static char alternate[256 << 10];
    if (flags & SA_ONSTACK)
        CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, NULL) == 0);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
          0);
}

static void interrupt_zones(int flags) {
    PROFD_ZONE("root");
    handle_with(write_zone, flags);
    set_timer(INTERVAL_US, INTERVAL_US);
    long count = 0;
    for (; handled < SIGNALS; count++) {
        PROFD_ZONE("loop");
    }
    signal(SIGALRM, SIG_IGN);
    report("loop", count);
    report("handler", handled);
}

static void zones_in_handlers(void) {
    interrupt_zones(0);
}

static void zones_on_alternate_stack(void) {
    interrupt_zones(SA_ONSTACK);
}

/* The slow path, with the stack's lock, is in the loop too. */
static __attribute__((noinline)) void loop_until_signal(int round) {
    set_timer(1 + round % INTERVAL_US, 0);
    for (;;) {
        PROFD_ZONE("loop");
        if (round % 2)
            (void)PROFD_BEGIN("left open");
    }
}

static __attribute__((noinline)) void catch_one(int round) {
    PROFD_ZONE("catcher");
    if (!sigsetjmp(catcher, 1))
        loop_until_signal(round);
    for (int i = 0; i < 3; i++) {
        PROFD_ZONE("caught");
    }
}

static void jumps_from_handlers(void) {
    handle_with(jump_out, 0);
    for (int round = 0; round < SIGNALS; round++) {
        catch_one(round);
        PROFD_ZONE("later");
    }
    report("rounds", handled);
}

static void dispositions(void) {
    static struct sigaction before[NSIG], after[NSIG];
    sigset_t mask;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);
    for (int i = 0; i < 100000; i++) {
        PROFD_ZONE("loop");
    }
    sigprocmask(SIG_SETMASK, NULL, &mask);
    int caught = 0;
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &after[number]);
        CHECK(before[number].sa_handler == after[number].sa_handler);
        CHECK(sigismember(&mask, number) != 1);
        caught += after[number].sa_handler != SIG_DFL && after[number].sa_handler != SIG_IGN;
    }
    report("caught", caught);
}

int main(int argc, char **argv) {
    (void)argc;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    static const struct scenario scenarios[] = {
        {"zones", zones_in_handlers},
        {"zones-on-alternate-stack", zones_on_alternate_stack},
        {"jumps", jumps_from_handlers},
        {"dispositions", dispositions},
        {0},
    };
    return run_scenario(scenarios, argv);
}
