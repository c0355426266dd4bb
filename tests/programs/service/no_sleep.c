/* Preloaded into a program, it makes SQLite run out of patience at once: that adds up the sleeps
 * that it asked for, and reads no clock. */
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
int usleep(useconds_t microseconds) {
    (void)microseconds;
    return 0;
}

int nanosleep(const struct timespec *wanted, struct timespec *left) {
    (void)wanted, (void)left;
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
