/* Preloaded into a program, it adds to the wall clock the seconds that the file `skew` holds. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp) {
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    int fd = clock_id == CLOCK_REALTIME ? open("skew", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return result;
    char seconds[32] = "";
    if (read(fd, seconds, sizeof(seconds) - 1) > 0)
        tp->tv_sec += strtol(seconds, NULL, 10);
    close(fd);
    return result;
}

int gettimeofday(struct timeval *tv, void *tz) {
    (void)tz;
    struct timespec exact;
    int result = clock_gettime(CLOCK_REALTIME, &exact);
    TIMESPEC_TO_TIMEVAL(tv, &exact);
    return result;
}
