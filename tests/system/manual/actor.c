/* The program of the manual's examples, under whatever name they give it. It has the zones, threads
 * and times that they ask about. With ACTOR_STAYS set, it says "ready" and works until killed. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    QUICK_FRAMES = 9000,
    FULL_FRAMES = 10,
    REQUESTS = 140,
    SLOW_REQUEST = 70,
    LONGEST_STAY_S = 120
};
#define REQUEST_NS UINT64_C(100000000)

static int queue;

static void pass_time(const char *zone, uint64_t start_ns, uint64_t duration_ns) {
    profd_zone_end_at(profd_zone_begin_at(NULL, zone, PROFD_TO_NUL, start_ns),
                      start_ns + duration_ns);
}

/* Fourteen seconds of a worker, without waiting for them. */
static void serve_requests(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    uint64_t now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    profd_timeline_enter("worker-3", PROFD_TO_NUL, 3);
    for (int i = 0; i < REQUESTS; i++, now += REQUEST_NS) {
        profd_zone request = profd_zone_begin_at(PROFD_HERE(), "request", PROFD_TO_NUL, now);
        PROFD_ATTR(request, "route", i % 10 ? "/item" : "/cart");
        PROFD_ATTR(request, "id", i == SLOW_REQUEST ? 799 : i);
        PROFD_ATTR(request, "status", i % 50 ? 200 : 500);
        PROFD_ATTR(request, "user", i == SLOW_REQUEST ? 4417 : i);
        pass_time(i < FULL_FRAMES ? "tx_slot" : "charge", now, REQUEST_NS / 2);
        profd_zone db = profd_zone_begin_at(PROFD_HERE(), "db", PROFD_TO_NUL, now + REQUEST_NS / 2);
        PROFD_TEXT(db, "SELECT 1");
        profd_zone_end_at(db, now + REQUEST_NS / 2 + REQUEST_NS / (i == SLOW_REQUEST ? 4 : 100));
        profd_zone_end_at(request, now + REQUEST_NS - (i != SLOW_REQUEST));
    }
    profd_timeline_leave();
}

static void *load(void *unused) {
    profd_thread_name("worker-1");
    PROFD_FUNCTION();
    PROFD_LOCK("queue lock", &queue, PROFD_LOCK_WAITING);
    PROFD_FLOW("request", 1, PROFD_FLOW_START);
    PROFD_FIBER_ENTER("job", 1);
    PROFD_FIBER_LEAVE();
    PROFD_FLOW("request", 1, PROFD_FLOW_FINISH);
    PROFD_LOG(PROFD_WARNING, 0, "timed out");
    PROFD_LOCK("queue lock", &queue, PROFD_LOCK_FAILED);
    return unused;
}

static void update(int frame) {
    PROFD_FUNCTION();
    PROFD_ZONE("physics");
    PROFD_PLOT("queue depth", frame);
    PROFD_ALLOC((char *)&queue + frame, 1);
    PROFD_LOCK("queue lock", &queue, PROFD_LOCK_ACQUIRED);
    pthread_t worker;
    if (frame == FULL_FRAMES / 2 && pthread_create(&worker, NULL, load, NULL) == 0) {
        pthread_join(worker, NULL);
        while (clock() < CLOCKS_PER_SEC / 100)
            for (volatile int i = 0; i < 100000; i++)
                continue;
    }
    PROFD_LOCK("queue lock", &queue, PROFD_LOCK_RELEASED);
}

int main(void) {
    profd_thread_name("render");
    for (int frame = 0; frame < QUICK_FRAMES; frame++) {
        if (frame < FULL_FRAMES)
            update(frame);
        PROFD_FRAME();
    }
    serve_requests();
    if (!getenv("ACTOR_STAYS"))
        return 0;
    puts("ready");
    fflush(stdout);
    sleep(LONGEST_STAY_S);
    return 0;
}
