/* beacon COUNT: plots the time, COUNT times, at uneven intervals of 20 ms on average. */
#include "proto/ticks.h"

#include <profd/profd.h>

#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        PROFD_PLOT("sent", (int64_t)clock_ns(CLOCK_MONOTONIC));
        usleep((useconds_t)(left * 7919 % 40000));
    }
}
