/* Zones that are ended wrongly, or not at all. Where a duration matters, it reports the least and
 * the most that the zone can have lasted. */
#include "support.h"

#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>

enum { ROUNDS = 100 };

static jmp_buf catcher;

static void throw_from_two_zones(void) {
    PROFD_ZONE("skipped");
    PROFD_ZONE("skipped too");
    longjmp(catcher, 1);
}

static void return_early(void) {
    (void)PROFD_BEGIN("skipped");
    (void)PROFD_BEGIN("skipped too");
}

static void catch_inside_a_zone(void (*leave_zones_open)(void)) {
    PROFD_ZONE("catcher");
    if (!setjmp(catcher))
        leave_zones_open();
}

static void skip_ends(void (*leave_zones_open)(void)) {
    PROFD_ZONE("root");
    for (int round = 0; round < ROUNDS; round++) {
        catch_inside_a_zone(leave_zones_open);
        PROFD_ZONE("later");
    }
}

static void jump(void) {
    skip_ends(throw_from_two_zones);
}

static void early_return(void) {
    skip_ends(return_early);
}

static ucontext_t coroutine, scheduler;
static long long slept;

static void run_coroutine(void) {
    long long before = now_ns();
    {
        PROFD_ZONE("request");
        slept += sleep_us(2000);
        swapcontext(&coroutine, &scheduler);
        slept += sleep_us(2000);
    }
    report("request.least", slept);
    report("request.most", now_ns() - before);
}

static void *resume(void *unused) {
    PROFD_ZONE("second thread");
    swapcontext(&scheduler, &coroutine);
    return unused;
}

static void move_coroutine(bool outer_zone_ends_first) {
    static char stack[256 << 10];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, run_coroutine, 0);
    profd_zone outer = PROFD_BEGIN("first thread");
    swapcontext(&scheduler, &coroutine);
    if (outer_zone_ends_first)
        PROFD_END(outer);
    slept += sleep_us(5000);
    pthread_t other;
    CHECK(pthread_create(&other, NULL, resume, NULL) == 0);
    pthread_join(other, NULL);
    slept = sleep_us(5000);
    if (!outer_zone_ends_first)
        PROFD_END(outer);
    PROFD_ZONE("later");
}

static void coroutine_inside_a_zone(void) {
    move_coroutine(false);
}

static void coroutine_outliving_a_zone(void) {
    move_coroutine(true);
}

static int queue[2], receipts[2];

static void *end_jobs(void *unused) {
    for (profd_zone job; read(queue[0], &job, sizeof(job)) == sizeof(job);) {
        PROFD_END(job);
        CHECK(write(receipts[1], "", 1) == 1);
    }
    return unused;
}

/* Each job is ended by the other thread only once the next has begun. */
static void pipeline(void) {
    enum { JOBS = 3000 };
    PROFD_ZONE("root");
    pthread_t other;
    CHECK(pipe(queue) == 0 && pipe(receipts) == 0);
    CHECK(pthread_create(&other, NULL, end_jobs, NULL) == 0);
    profd_zone previous = 0;
    for (int i = 0; i <= JOBS; i++) {
        profd_zone job = i < JOBS ? PROFD_BEGIN("job") : 0;
        CHECK(write(queue[1], &previous, sizeof(previous)) == sizeof(previous));
        CHECK(read(receipts[0], &(char){0}, 1) == 1);
        previous = job;
    }
    close(queue[1]);
    pthread_join(other, NULL);
    report("jobs", JOBS);
}

static void overlap(void) {
    long long first_before = now_ns();
    profd_zone first = PROFD_BEGIN("first");
    long long alone = sleep_us(2000), second_before = now_ns();
    profd_zone second = PROFD_BEGIN("second");
    long long together = sleep_us(2000);
    PROFD_END(first);
    report("first.most", now_ns() - first_before);
    report("first.least", alone + together);
    alone = sleep_us(10000);
    PROFD_END(second);
    report("second.most", now_ns() - second_before);
    report("second.least", alone + together);
    PROFD_ZONE("later");
}

static void surplus_pop(void) {
    PROFD_ZONE("root");
    CHECK(PROFD_PUSH("pushed") == 0);
    CHECK(PROFD_POP() == 0);
    for (int i = 0; i < 3; i++)
        CHECK(PROFD_POP() < 0);
    CHECK(PROFD_PUSH("later") == 0);
    CHECK(PROFD_POP() == 0);
}

static void double_end(void) {
    PROFD_ZONE("root");
    profd_zone zone = PROFD_BEGIN("twice");
    PROFD_END(zone);
    PROFD_END(zone);
    PROFD_ZONE("later");
}

int main(int argc, char **argv) {
    (void)argc;
    static const struct scenario scenarios[] = {
        {"longjmp", jump},
        {"early-return", early_return},
        {"coroutine-inside-a-zone", coroutine_inside_a_zone},
        {"coroutine-outliving-a-zone", coroutine_outliving_a_zone},
        {"pipeline", pipeline},
        {"overlap", overlap},
        {"surplus-pop", surplus_pop},
        {"double-end", double_end},
        {0},
    };
    return run_scenario(scenarios, argv);
}
