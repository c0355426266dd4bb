/* quiet-threads SECONDS: 200 threads, each with 100 short zones a second, of four names. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { THREADS = 200, PERIOD_NS = 10000000, SECOND_NS = 1000000000 };

static long turns;

static void work(long turn) {
    profd_zone zone = turn % 4 == 0   ? PROFD_BEGIN("poll")
                      : turn % 4 == 1 ? PROFD_BEGIN("read")
                      : turn % 4 == 2 ? PROFD_BEGIN("decode")
                                      : PROFD_BEGIN("reply");
    for (volatile long spin = 100 + turn * 7919 % 2000; spin > 0; spin--)
        continue;
    profd_zone_end(zone);
}

static void *tick(void *unused) {
    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (long turn = 0; turn < turns; turn++) {
        work(turn);
        next.tv_sec += (next.tv_nsec + PERIOD_NS) / SECOND_NS;
        next.tv_nsec = (next.tv_nsec + PERIOD_NS) % SECOND_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
    return unused;
}

int main(int argc, char **argv) {
    turns = argc == 2 ? strtol(argv[1], NULL, 10) * (SECOND_NS / PERIOD_NS) : 0;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, tick, NULL) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
