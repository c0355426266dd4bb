/* A preloaded stand-in for a suspend of the machine: CLOCK_MONOTONIC leaves out as many nanoseconds
 * as the file "slept" says, while the cycle counter and CLOCK_BOOTTIME run on. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *slept_ns;

__attribute__((constructor)) static void map_file(void) {
    int fd = open("slept", O_RDONLY | O_CLOEXEC);
    slept_ns = mmap(NULL, sizeof(*slept_ns), PROT_READ, MAP_SHARED, fd, 0);
    if (slept_ns == MAP_FAILED)
        abort();
    close(fd);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && slept_ns && (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)) {
        int64_t ns = time->tv_sec * 1000000000 + time->tv_nsec - *slept_ns;
        *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    }
    return result;
}
