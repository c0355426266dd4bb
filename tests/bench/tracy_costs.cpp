/* What a Tracy zone costs the program, under profd's headers or Tracy's own: tracy_costs BATCHES
 * [PAUSE_US]. It prints what `costs zone` does: ns for the floor and the zone, a batch to a line.
 */
#include "proto/ticks.h"

#include <tracy/Tracy.hpp>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { BATCH = 50000 };

static void floors() {
    for (int i = 0; i < BATCH; i++) {
        uint64_t first = ticks_counter(), second = ticks_counter();
        __asm__ volatile("" : : "r"(first), "r"(second));
    }
}

static void zones() {
    for (int i = 0; i < BATCH; i++) {
        ZoneScopedN("empty");
    }
}

static double time_batch(void (*batch)()) {
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    batch();
    return static_cast<double>(clock_ns(CLOCK_MONOTONIC) - start) / BATCH;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: tracy_costs BATCHES [PAUSE_US]\n");
        return 2;
    }
    for (long batches = strtol(argv[1], nullptr, 10); batches > 0; batches--) {
        double floor = time_batch(floors);
        printf("%f %f\n", floor, time_batch(zones));
        if (argc > 2)
            usleep(static_cast<useconds_t>(strtol(argv[2], nullptr, 10)));
    }
    return 0;
}
