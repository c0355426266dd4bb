/* Zones and spans with attributes, texts and values. */
#include "sandbox.h"
#include "support.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static void set_every_type(uint64_t handle) {
    char buffer[] = "a \"quoted\"\nword";
    bool is_cached = true;
    PROFD_ATTR(handle, "int", -7);
    PROFD_ATTR(handle, "size", sizeof(buffer));
    PROFD_ATTR(handle, "hash", UINT64_MAX);
    PROFD_ATTR(handle, "real", 2.0);
    PROFD_ATTR(handle, "nan", NAN);
    PROFD_ATTR(handle, "bool", is_cached);
    PROFD_ATTR(handle, "string", buffer);
    PROFD_ATTR(handle, "empty", "");
    PROFD_ATTR(handle, "state", "open");
    buffer[1] = '\0';
    PROFD_ATTR(handle, buffer, 0.1);
    profd_attr_string(handle, NULL, "sized!", 5, "abcdefghijklm", 11);
    PROFD_ATTR(handle, "int", "again");
    PROFD_TEXT(handle, "one");
    PROFD_TEXT(handle, "two");
    PROFD_VALUE(handle, 0);
}

/* The first round meets each key on the slow path, and the second on the fast one. */
static void types(void) {
    for (int round = 0; round < 2; round++) {
        profd_span span = PROFD_SPAN_BEGIN("span");
        PROFD_ZONE_AS(outer, "outer");
        PROFD_ZONE_AS(inner, "inner");
        set_every_type(span);
        set_every_type(inner);
        set_every_type(outer);
        PROFD_ZONE("plain");
        PROFD_SPAN_END(span);
    }
    set_every_type(PROFD_SPAN_BEGIN("left open"));
    set_every_type(PROFD_BEGIN("left open"));
}

static void pass_limits(uint64_t many, uint64_t large) {
    static char text[9001];
    memset(text, 'x', sizeof(text) - 1);
    for (int i = 0; i < 130; i++) {
        char key[16];
        snprintf(key, sizeof(key), "k%d", i);
        PROFD_ATTR(many, key, i);
    }
    PROFD_ATTR(many, "k0", -1);
    PROFD_ATTR(large, "cut", text);
    PROFD_ATTR(large, "outgrown", "short");
    PROFD_ATTR(large, "kept", "\xff");
    PROFD_ATTR(large, "outgrown", text + 808);
    PROFD_ATTR(large, "null", (const char *)NULL);
}

static void limits(void) {
    profd_span many_span = PROFD_SPAN_BEGIN("many"), large_span = PROFD_SPAN_BEGIN("large");
    pass_limits(many_span, large_span);
    PROFD_SPAN_END(many_span);
    PROFD_SPAN_END(large_span);
    PROFD_ATTR(many_span, "too late", 1);
    PROFD_ZONE_AS(many, "many");
    PROFD_ZONE_AS(large, "large");
    pass_limits(many, large);
}

enum { HOPS = 3, REQUESTS = 6000 };
static profd_span requests[REQUESTS];
static atomic_int passed[HOPS + 1];

static void await_hop(int hop, int request) {
    while (atomic_load(&passed[hop]) <= request)
        sched_yield();
}

static void *pass_on(void *number) {
    int hop = (int)(intptr_t)number;
    for (int i = 0; i < REQUESTS; i++) {
        await_hop(hop - 1, i);
        char key[] = {(char)('0' + hop), '\0'};
        PROFD_ATTR(requests[i], "last", hop);
        PROFD_ATTR(requests[i], key, i);
        if (hop == HOPS)
            PROFD_SPAN_END(requests[i]);
        atomic_store(&passed[hop], i + 1);
    }
    return NULL;
}

/* The last hop's thread starts first, so that the daemon tends to meet its records too early. */
static void relay(void) {
    pthread_t threads[HOPS];
    for (intptr_t hop = HOPS; hop > 0; hop--)
        CHECK(pthread_create(&threads[hop - 1], NULL, pass_on, (void *)hop) == 0);
    for (int i = 0; i < REQUESTS; i++) {
        requests[i] = PROFD_SPAN_BEGIN("request");
        PROFD_ATTR(requests[i], "id", i);
        atomic_store(&passed[0], i + 1);
    }
    for (int hop = 0; hop < HOPS; hop++)
        pthread_join(threads[hop], NULL);
}

static void *end_zone(void *zone) {
    PROFD_END(*(profd_zone *)zone);
    return NULL;
}

static void late_ends(void) {
    profd_zone outer = PROFD_BEGIN("outer"), outliving = PROFD_BEGIN("outliving");
    PROFD_ATTR(outliving, "id", 1);
    profd_zone_end_alone(outer);
    PROFD_END(outliving);
    profd_zone moved = PROFD_BEGIN("moved");
    PROFD_ATTR(moved, "id", 2);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, end_zone, &moved) == 0 && pthread_join(thread, NULL) == 0);
}

/* Passes the daemon's limits for the notes of open spans, and of abandoned zones. */
static void forgotten(void) {
    enum { SPANS = 2200, ZONES = 50 };
    static char text[8001];
    static uint64_t calls[SPANS];
    memset(text, 'x', sizeof(text) - 1);
    for (int i = 0; i < SPANS; i++)
        PROFD_ATTR(calls[i] = PROFD_SPAN_BEGIN("span"), "large", text);
    for (int i = 0; i < SPANS; i++)
        PROFD_SPAN_END(calls[i]);
    profd_zone outer = PROFD_BEGIN("outer"), plain = PROFD_BEGIN("plain");
    for (int i = 0; i < ZONES; i++)
        PROFD_ATTR(calls[i] = PROFD_BEGIN("abandoned"), "large", text);
    profd_zone_end_alone(outer);
    PROFD_END(plain);
    for (int i = 0; i < ZONES; i++)
        PROFD_END(calls[i]);
}

static void interrupted(void) {
    profd_span span = PROFD_SPAN_BEGIN("request");
    PROFD_ZONE_AS(zone, "work");
    PROFD_ATTR(span, "before", 1);
    PROFD_ATTR(zone, "before", 1);
    PROFD_END(PROFD_BEGIN("ready"));
    await_file("go");
    PROFD_ATTR(span, "after", 2);
    PROFD_ATTR(zone, "after", 2);
    PROFD_SPAN_END(span);
}

static void serve(int first, int last) {
    for (int i = first; i < last; i++) {
        char user[] = "user-.......";
        for (int digit = 11, rest = i; digit > 4; digit--, rest /= 10)
            user[digit] = (char)('0' + rest % 10);
        profd_span span = PROFD_SPAN_BEGIN("request");
        PROFD_ZONE_AS(zone, "work");
        PROFD_ATTR(span, "user", user);
        PROFD_ATTR(zone, "id", i);
        PROFD_SPAN_END(span);
    }
}

static void flood(void) {
    serve(0, 10000);
}

static void distinct(void) {
    serve(0, 50000);
    report_usage("few");
    touch("few");
    await_file("go");
    serve(50000, 550000);
    report_usage("many");
    touch("many");
    await_file("done");
}

static void real_time(void) {
    CHECK(profd_thread_reserve(1 << 20) == 0);
    sandbox_forbid_all();
    types();
    limits();
    flood();
    _exit(0);
}

int main(int argc, char **argv) {
    (void)argc;
    static const struct scenario scenarios[] = {{"types", types},
                                                {"limits", limits},
                                                {"relay", relay},
                                                {"late", late_ends},
                                                {"interrupted", interrupted},
                                                {"flood", flood},
                                                {"distinct", distinct},
                                                {"real-time", real_time},
                                                {"forgotten", forgotten},
                                                {NULL}};
    return run_scenario(scenarios, argv);
}
