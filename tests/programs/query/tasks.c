/* Fibers, spans, flows and pauses: work that does not follow one thread's stack. */
#include "scenes.h"

#include <sys/wait.h>
#include <ucontext.h>

static ucontext_t host, job;
static struct moment job_began, job_ended;

static void job_main(void) {
    profd_zone zone;
    job_began = MOMENT(zone = PROFD_BEGIN("download"));
    for (int turn = 0; turn < 2; turn++) {
        sleep_ms(3);
        swapcontext(&job, &host);
    }
    job_ended = MOMENT(PROFD_END(zone));
}

static struct moment first_entry, last_leave;

static void run_job(void) {
    PROFD_ZONE("schedule");
    struct moment entered = MOMENT(PROFD_FIBER_ENTER("job", 7));
    swapcontext(&host, &job);
    last_leave = MOMENT(PROFD_FIBER_LEAVE());
    first_entry = first_entry.after ? first_entry : entered;
    print_interval("turn", entered, last_leave);
}

/* One fiber takes three turns on three threads, with one zone open throughout. */
SCENE(fibers) {
    static char stack[256 << 10];
    getcontext(&job);
    job.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof(stack)};
    job.uc_link = &host;
    makecontext(&job, job_main, 0);
    const char *const threads[] = {"first", "second", "third"};
    for (int turn = 0; turn < 3; turn++) {
        thread_run(threads[turn], run_job);

        sleep_ms(10);
        if (turn < 2)
            print_interval("idle", last_leave, MOMENT());
    }
    print_interval("elapsed", first_entry, last_leave);
    print_interval("download", job_began, job_ended);
    for (uint64_t id = 100; id < 104; id++) {
        PROFD_FIBER_ENTER("chore", id);
        PROFD_FIBER_LEAVE();
    }
}

static profd_span handed_over;
static struct moment handover_ended;

static void end_handed_over(void) {
    handover_ended = MOMENT(PROFD_SPAN_END(handed_over));
}

SCENE(spans) {
    profd_span first, second;
    struct moment first_began = MOMENT(first = PROFD_SPAN_BEGIN("early"));
    struct moment handover_began = MOMENT(handed_over = PROFD_SPAN_BEGIN("handed"));
    sleep_ms(3);
    struct moment second_began = MOMENT(second = PROFD_SPAN_BEGIN("late"));
    sleep_ms(3);
    print_interval("early", first_began, MOMENT(PROFD_SPAN_END(first)));
    sleep_ms(6);
    print_interval("late", second_began, MOMENT(PROFD_SPAN_END(second)));
    thread_run("closer", end_handed_over);
    print_interval("handed", handover_began, handover_ended);
    PROFD_SPAN_BEGIN("endless");
}

SCENE(pauses) {
    profd_zone outer, inner;
    struct moment outer_began = MOMENT(outer = PROFD_BEGIN("outer"));
    struct moment inner_began = MOMENT(inner = PROFD_BEGIN("inner"));
    sleep_ms(2);
    struct moment paused = MOMENT(PROFD_PAUSE());
    sleep_ms(20);
    struct moment resumed = MOMENT(PROFD_RESUME());
    struct moment inner_ended = MOMENT(PROFD_END(inner));
    sleep_ms(2);
    struct moment outer_ended = MOMENT(PROFD_END(outer));
    print_interval("outer", outer_began, paused);
    print_interval("outer", resumed, outer_ended);
    print_interval("inner", inner_began, paused);
    print_interval("inner", resumed, inner_ended);
}

SCENE(reset) {
    for (int i = 0; i < 10; i++) {
        if (i == 7)
            PROFD_RESET();
        PROFD_ZONE("step");
        if (i == 0) {
            PROFD_ZONE("warm up");
        }
    }
}

static void serve_requests(void) {
    for (uint64_t id = 1; id <= 8; id++) {
        PROFD_FLOW("decode", id, PROFD_FLOW_PASS);
        printf("finish %lld ", (long long)now());
        PROFD_FLOW("request", id, PROFD_FLOW_FINISH);
        printf("%lld\n", (long long)now());
    }
    PROFD_FLOW("request", 99, PROFD_FLOW_FINISH);
}

/* Ten requests, of which eight are served; a timer has the same id as one that is not. */
SCENE(flows) {
    for (uint64_t id = 1; id <= 10; id++) {
        struct moment started = MOMENT(PROFD_FLOW("request", id, PROFD_FLOW_START));
        if (id <= 8)
            print_interval("start", (struct moment){0}, started);
    }
    PROFD_FLOW("timer", 10, PROFD_FLOW_START);
    sleep_ms(5);
    PROFD_FLOW("timer", 10, PROFD_FLOW_FINISH);
    thread_run("server", serve_requests);
}

enum { RING = 8, LAPS = 200 };

/* Each hop is a flow, and so is each lap. */
static void pass_token(int place, int from, int to) {
    for (uint64_t lap = 0, token = 0; lap < LAPS; lap++) {
        if (place > 0) {
            if (read(from, &token, sizeof(token)) != sizeof(token))
                abort();
            PROFD_FLOW("hop", token, PROFD_FLOW_FINISH);
        }
        PROFD_FLOW("lap", lap, place > 0 ? PROFD_FLOW_PASS : PROFD_FLOW_START);
        PROFD_FLOW("hop", ++token, PROFD_FLOW_START);
        if (write(to, &token, sizeof(token)) != sizeof(token))
            abort();
        if (place == 0) {
            if (read(from, &token, sizeof(token)) != sizeof(token))
                abort();
            PROFD_FLOW("hop", token, PROFD_FLOW_FINISH);
            PROFD_FLOW("lap", lap, PROFD_FLOW_FINISH);
        }
    }
}

SCENE(token_ring) {
    int pipes[RING][2], place = 0;
    for (int i = 0; i < RING; i++)
        if (pipe(pipes[i]) != 0)
            abort();
    for (int i = 1; i < RING && place == 0; i++)
        place = fork() == 0 ? i : 0;
    alarm(LONGEST_SCENE_S);
    pass_token(place, pipes[place][0], pipes[(place + 1) % RING][1]);
    while (wait(NULL) > 0)
        continue;
}
