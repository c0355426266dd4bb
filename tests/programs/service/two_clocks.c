/* two-clocks NAME: makes two zones of that name, one timed by the client and then one of 1 ms with
 * times of this process's CLOCK_MONOTONIC. */
#include <profd/profd.h>

#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    profd_zone_end(profd_zone_begin_named(PROFD_HERE(), argv[1], PROFD_TO_NUL));
    /* The two clocks agree only to within microseconds. */
    usleep(2000);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    profd_zone_end_at(profd_zone_begin_at(PROFD_HERE(), argv[1], PROFD_TO_NUL, ns), ns + 1000000);
    usleep(3000);
}
