/* A timer interrupts a loop of zones, mostly inside the client. */
#include "support.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

enum { SIGNALS = 3000, LONGEST_DELAY_US = 50 };

static volatile sig_atomic_t handled;
static sigjmp_buf catcher;
static profd_site last_site = {.size = sizeof(profd_site), .name = "last"};

/* One shot: where signals are slow, a repeating timer would interrupt one instruction each time. */
static void set_timer(long round) {
    struct itimerval timer = {.it_value.tv_usec = 1 + round % LONGEST_DELAY_US};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static void write_zone(int number) {
    (void)number;
    PROFD_ZONE("handler");
    handled++;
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
    long count = 0;
    for (int round = 0; round < SIGNALS; round++) {
        for (set_timer(round); handled == round; count++) {
            PROFD_ZONE("loop");
        }
    }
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
    set_timer(round);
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

/* Each event after a jump is exactly as deep in the stack as the one that was interrupted. */
static void jumps_within_one_frame(void) {
    handle_with(jump_out, 0);
    sigsetjmp(catcher, 1);
    if (handled < SIGNALS)
        set_timer(handled);
    for (int left = 100; left > 0; left -= handled == SIGNALS)
        PROFD_END(profd_zone_begin(handled < SIGNALS ? PROFD_HERE() : &last_site));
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
        {"zones", zones_in_handlers},   {"zones-on-alternate-stack", zones_on_alternate_stack},
        {"jumps", jumps_from_handlers}, {"jumps-within-one-frame", jumps_within_one_frame},
        {"dispositions", dispositions}, {0},
    };
    return run_scenario(scenarios, argv);
}
