/* What an event costs the program: costs KIND BATCHES [PAUSE_US]. Batches of the event alternate
 * with batches of the floor, two reads of the cycle counter. Prints ns for each, a batch to a line.
 */
#include "proto/ticks.h"

#include <profd/profd.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH = 50000 };

static void floors(void) {
    for (int i = 0; i < BATCH; i++) {
        uint64_t first = ticks_counter(), second = ticks_counter();
        __asm__ volatile("" : : "r"(first), "r"(second));
    }
}

static void zones(void) {
    for (int i = 0; i < BATCH; i++) {
        PROFD_ZONE("empty");
    }
}

void instrumented_function(void);

static void functions(void) {
    for (int i = 0; i < BATCH; i++)
        instrumented_function();
}

static void named_zones(void) {
    static char names[4][16] = {"load mesh", "load texture", "load sound", "load script"};
    for (int i = 0; i < BATCH; i++) {
        PROFD_ZONE(names[i % 4]);
    }
}

static void plots(void) {
    for (int i = 0; i < BATCH; i++)
        PROFD_PLOT("depth", i);
}

static void frames(void) {
    for (int i = 0; i < BATCH; i++)
        PROFD_FRAME();
}

static void allocations(void) {
    static char pool[BATCH];
    for (int i = 0; i < BATCH; i += 2) {
        PROFD_ALLOC(pool + i, 2);
        PROFD_FREE(pool + i);
    }
}

static void locks(void) {
    static int lock;
    for (int i = 0; i < BATCH; i += 2) {
        PROFD_LOCK("lock", &lock, PROFD_LOCK_ACQUIRED);
        PROFD_LOCK("lock", &lock, PROFD_LOCK_RELEASED);
    }
}

static void set_integers(uint64_t handle) {
    for (int i = 0; i < BATCH; i++)
        PROFD_ATTR(handle, "id", i);
}

static void set_strings(uint64_t handle) {
    static char routes[4][16] = {"/home", "/cart/checkout", "/api/v2/orders", "/search"};
    for (int i = 0; i < BATCH; i++)
        PROFD_ATTR(handle, "route", routes[i % 4]);
}

#define ON_ZONE_AND_SPAN(values)                                                                   \
    static void zone_##values(void) {                                                              \
        PROFD_ZONE_AS(zone, "request");                                                            \
        set_##values(zone);                                                                        \
    }                                                                                              \
    static void span_##values(void) {                                                              \
        profd_span span = PROFD_SPAN_BEGIN("request");                                             \
        set_##values(span);                                                                        \
        PROFD_SPAN_END(span);                                                                      \
    }
ON_ZONE_AND_SPAN(integers)
ON_ZONE_AND_SPAN(strings)

static double time_batch(void (*batch)(void)) {
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    batch();
    return (double)(clock_ns(CLOCK_MONOTONIC) - start) / BATCH;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*batch)(void);
    } kinds[] = {{"zone", zones},
                 {"function", functions},
                 {"named-zone", named_zones},
                 {"plot", plots},
                 {"frame", frames},
                 {"allocation", allocations},
                 {"lock", locks},
                 {"zone-integer", zone_integers},
                 {"zone-string", zone_strings},
                 {"span-integer", span_integers},
                 {"span-string", span_strings}};
    for (size_t kind = 0; argc > 2 && kind < sizeof(kinds) / sizeof(kinds[0]); kind++) {
        if (strcmp(kinds[kind].name, argv[1]) != 0)
            continue;
        for (long batches = strtol(argv[2], NULL, 10); batches > 0; batches--) {
            double floor = time_batch(floors);
            printf("%f %f\n", floor, time_batch(kinds[kind].batch));
            if (argc > 3)
                usleep((useconds_t)strtol(argv[3], NULL, 10));
        }
        return 0;
    }
    fprintf(stderr, "usage: costs KIND BATCHES [PAUSE_US]\n");
    return 2;
}
