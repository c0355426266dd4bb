/* Zones whose details and, where the caller gives the times, whose durations are known exactly. */
#include "check.h"

#include <profd/profd.h>

#include <time.h>

enum { US = 1000, MS = 1000 * US };

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

/* Returns the start of @length ns that lie after the process joined, and before now. */
static uint64_t recent_past(uint64_t length) {
    CHECK(profd_recording());
    uint64_t start = now() + MS;
    while (now() < start + length + MS)
        usleep(1000);
    return start;
}

static profd_zone begin_at(const char *name, uint64_t time) {
    return profd_zone_begin_at(PROFD_HERE(), name, PROFD_TO_NUL, time);
}

static void notes(void) {
    PROFD_ZONE_AS(plain, "plain");
    profd_zone outer = PROFD_BEGIN_IN("render", "outer", 0x112233);
    profd_zone inner = PROFD_BEGIN_IN("disk", "inner", 0x445566);
    char buffer[] = "first";
    PROFD_TEXT(inner, buffer);
    buffer[0] = '?';
    profd_zone_text(inner, "second, cut", 6);
    PROFD_VALUE(inner, 1);
    PROFD_VALUE(inner, INT64_MIN);
    PROFD_COLOR(inner, 0xabcdef);
    PROFD_TEXT(outer, "from inside");
    PROFD_VALUE(outer, 0);
    PROFD_END(inner);
    PROFD_END(outer);
}

static __attribute__((noinline)) void callee(int depth) {
    PROFD_ZONE_AS(zone, depth == 2 ? "shallow" : "deep");
    PROFD_STACK(zone, depth);
}

static __attribute__((noinline)) void caller(int depth) {
    callee(depth);
    __asm__ volatile(""); /* keeps the call above from becoming a jump */
}

static void stacks(void) {
    caller(2);
    caller(1000);
}

static void given_times(void) {
    uint64_t start = recent_past(10 * MS);
    profd_zone outer = begin_at("outer", start);
    profd_zone_end_at(begin_at("inner", start + 2 * MS), start + 5 * MS);
    profd_zone_end_at(outer, start + 10 * MS);
}

static void pushes(void) {
    CHECK(PROFD_PUSH("first") == 0);
    CHECK(PROFD_PUSH("second") == 1);
    CHECK(PROFD_POP() == 1);
    CHECK(profd_zone_push(NULL, "third, cut", 5) == 1);
    CHECK(PROFD_POP() == 1);
    CHECK(PROFD_POP() == 0);
    CHECK(PROFD_POP() == -1);
    CHECK(PROFD_PUSH("after") == 0);
    CHECK(PROFD_POP() == 0);
}

/* Three rounds of 10 ms, each with 200 zones of 10 us and one of 3 ms, itself with 100 of them. */
static void long_and_short(void) {
    uint64_t start = recent_past(30 * MS);
    for (int round = 0; round < 3; round++, start += 10 * MS) {
        profd_zone outer = begin_at("round", start), inner = 0;
        for (int i = 0; i < 300; i++) {
            uint64_t time = start + (uint64_t)i * 20 * US;
            if (i == 200)
                inner = begin_at("long", time);
            profd_zone_end_at(begin_at("short", time), time + 10 * US);
        }
        profd_zone_end_at(inner, start + 7 * MS);
        profd_zone_end_at(outer, start + 10 * MS);
    }
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"notes", notes},
        {"stacks", stacks},
        {"given-times", given_times},
        {"pushes", pushes},
        {"long-and-short", long_and_short},
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
