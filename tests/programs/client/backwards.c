/* Replaces clock_gettime() with one that steps back a second in the middle of five zones. */
#include "support.h"

#include <sys/syscall.h>
#include <time.h>

static volatile time_t seconds_back;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC)
        time->tv_sec -= seconds_back;
    return result;
}

int main(void) {
    PROFD_ZONE("root");
    for (int i = 0; i < 100; i++) {
        PROFD_ZONE("step");
        seconds_back += i % 20 == 10;
    }
    report("steps", seconds_back);
}
