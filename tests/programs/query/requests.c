/* requests random SEED | queue | many COUNT | hung | live: calls with attributes, for --where
 * and --by. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { RANDOM_THREADS = 2, RANDOM_ROUNDS = 60, RANDOM_DEPTH = 5 };
enum { QUEUE_REQUESTS = 40, SLOW_US = 300000 };
enum { SLOW_IN_WORK = 10, SLOW_IN_QUEUE = 20, SLOW_IN_STORE = 30 };

static _Thread_local unsigned seed;
static profd_span handed_over[RANDOM_THREADS];

static int below(int limit) {
    return rand_r(&seed) / 16 % limit;
}

static void add_attributes(uint64_t call) {
    static const char *const routes[] = {"/home", "/cart", "/a, b", "70"};
    if (below(4) == 0)
        PROFD_ATTR(call, "route", routes[below(4)]);
    if (below(6) == 0)
        PROFD_ATTR(call, "rows", 50 * below(5) - 30);
    if (below(12) == 0)
        PROFD_ATTR(call, "rows", 0.1 + 100 * below(3));
    if (below(8) == 0)
        profd_attr_bool(call, NULL, "cached", PROFD_TO_NUL, below(2));
    if (below(8) == 0)
        PROFD_TEXT(call, below(2) ? "SELECT a" : "UPDATE b");
}

static void call_randomly(int depth) {
    static const char *const names[] = {"parse", "db", "render"};
    profd_zone zone = profd_zone_begin_named(NULL, names[below(3)], PROFD_TO_NUL);
    add_attributes(zone);
    for (int left = depth < RANDOM_DEPTH ? below(3) : 0; left > 0; left--)
        call_randomly(depth + 1);
    if (below(3) == 0)
        PROFD_LOG(PROFD_INFO, 0, "a message");
    add_attributes(zone);
    profd_zone_end(zone);
}

/* The span says whether the zones during it are its own, so that a test need not work that out. */
static profd_span begin_request(int has_inside) {
    profd_span span = PROFD_SPAN_BEGIN("request");
    PROFD_ATTR(span, "has_inside", has_inside);
    add_attributes(span);
    return span;
}

static void *serve_randomly(void *first_seed) {
    seed = (unsigned)(uintptr_t)first_seed;
    int thread = (int)seed % RANDOM_THREADS;
    for (int round = 0; round < RANDOM_ROUNDS; round++) {
        int spans = below(3);
        profd_span first = spans > 0 ? begin_request(spans == 1) : 0;
        call_randomly(0);
        profd_span second = spans > 1 ? begin_request(0) : 0;
        call_randomly(0);
        add_attributes(first);
        PROFD_SPAN_END(first);
        PROFD_SPAN_END(second);
    }
    handed_over[thread] = begin_request(0);
    PROFD_ATTR(handed_over[thread], "route", "/cart");
    call_randomly(0);
    return NULL;
}

static void run_randomly(unsigned first_seed) {
    pthread_t threads[RANDOM_THREADS];
    for (uintptr_t i = 0; i < RANDOM_THREADS; i++)
        pthread_create(&threads[i], NULL, serve_randomly,
                       (void *)(first_seed * RANDOM_THREADS + i));
    for (int i = 0; i < RANDOM_THREADS; i++) {
        pthread_join(threads[i], NULL);
        PROFD_SPAN_END(handed_over[i]);
    }
}

static void on_another_thread(void *(*function)(void *), void *data) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, data);
    pthread_join(thread, NULL);
}

/* Only a flow ties this to its request. */
static void *store(void *id) {
    profd_thread_name("storer");
    PROFD_ZONE("store");
    PROFD_FLOW("job", (uint64_t) * (int *)id, PROFD_FLOW_FINISH);
    PROFD_ZONE("sync");
    usleep(*(int *)id == SLOW_IN_STORE ? SLOW_US : 0);
    return NULL;
}

static void *work(void *id) {
    profd_thread_name("worker");
    {
        PROFD_ZONE_AS(zone, "work");
        PROFD_FLOW("job", (uint64_t) * (int *)id, PROFD_FLOW_START);
        {
            PROFD_ZONE("db");
            usleep(*(int *)id == SLOW_IN_WORK ? SLOW_US : 0);
        }
        PROFD_ATTR(zone, "id", *(int *)id);
    }
    on_another_thread(store, id);
    return NULL;
}

/* The next request has always begun, so no span has the main thread to itself. */
static void run_queue(void) {
    profd_span next = PROFD_SPAN_BEGIN("request");
    for (int id = 0; id < QUEUE_REQUESTS; id++) {
        profd_span request = next;
        PROFD_ATTR(request, "id", id);
        PROFD_ATTR(request, "route", id % 2 ? "/home" : "/cart");
        usleep(id == SLOW_IN_QUEUE ? SLOW_US : 0);
        on_another_thread(work, &id);
        next = PROFD_SPAN_BEGIN("request");
        PROFD_SPAN_END(request);
    }
    PROFD_ATTR(next, "id", QUEUE_REQUESTS);
}

static void *begin_and_hang(void *span) {
    *(profd_span *)span = PROFD_SPAN_BEGIN("request");
    PROFD_END(PROFD_BEGIN("db"));
    return NULL;
}

/* The attribute comes from a thread whose last event is older than the span, which never ends. */
static void run_hung(void) {
    PROFD_ZONE("loop");
    profd_span span;
    on_another_thread(begin_and_hang, &span);
    PROFD_ATTR(span, "id", 1);
}

/* Calls that meet at their ends. The one in the middle is the longest, and 0
 * comes back often. */
static void run_many(int count) {
    /* First, so that the calls lie after the process's start. */
    profd_timeline_enter("made up", PROFD_TO_NUL, 1);
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    uint64_t now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    for (int id = 1; id <= count; id++) {
        profd_zone request = profd_zone_begin_at(NULL, "request", PROFD_TO_NUL, now);
        PROFD_ATTR(request, "id", id % 100 == 1 ? 0 : id);
        profd_zone db = profd_zone_begin_at(NULL, "db", PROFD_TO_NUL, now);
        now += id == count / 2 ? 900000 : 1000;
        profd_zone_end_at(db, now);
        profd_zone_end_at(request, now);
    }
    profd_timeline_leave();
}

/* Each line is a route. Its request stays open, after one call of `db`, until the next line. */
static void run_live(void) {
    profd_span request = 0;
    for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "again") != 0) {
            PROFD_SPAN_END(request);
            request = PROFD_SPAN_BEGIN("request");
            PROFD_ATTR(request, "route", (const char *)line);
        }
        {
            PROFD_ZONE_AS(db, "db");
            PROFD_TEXT(db, line);
        }
        puts(line);
    }
}

int main(int argc, char **argv) {
    int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (strcmp(argv[1], "random") == 0)
        run_randomly((unsigned)number);
    else if (strcmp(argv[1], "queue") == 0)
        run_queue();
    else if (strcmp(argv[1], "many") == 0)
        run_many(number);
    else if (strcmp(argv[1], "hung") == 0)
        run_hung();
    else
        run_live();
    return 0;
}
