/* Replaces clock_gettime() with one that steps back a second in the middle of five zones. Given an
 * argument, it has a zone of its own. */
#include "support.h"

#include <sys/syscall.h>
#include <time.h>

static volatile time_t seconds_back;
static volatile bool has_zone;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int clock_gettime(clockid_t clock, struct timespec *time) {
    profd_zone zone = has_zone ? PROFD_BEGIN("clock") : 0;
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC)
        time->tv_sec -= seconds_back;
    PROFD_END(zone);
    return result;
}

int main(int argc, char **argv) {
    (void)argv;
    has_zone = argc > 1;
    PROFD_ZONE("root");
    for (int i = 0; i < 100; i++) {
        PROFD_ZONE("step");
        seconds_back += i % 20 == 10;
    }
    report("steps", seconds_back);
}
