/* Workloads for the benchmarks: loads NAME NUMBER. */
#include "proto/ticks.h"

#include <profd/profd.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static uint64_t now(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static void write_zones(long count) {
    for (long i = 0; i < count; i++) {
        PROFD_ZONE("work");
    }
}

/* Prints how long the first zone took, joining the daemon included, and when main() returned. */
static void first_zone(long unused) {
    (void)unused;
    uint64_t start = now();
    write_zones(1);
    printf("%" PRIu64 " %" PRIu64 "\n", now() - start, now());
}

/* For ten seconds. Prints how many it wrote, and in how many ns. */
static void paced(long millions_a_second) {
    enum { BURST = 1000, SECONDS = 10 };
    long bursts = millions_a_second * 1000000 * SECONDS / BURST;
    uint64_t start = now();
    for (long burst = 0; burst < bursts; burst++) {
        while (now() - start < (uint64_t)burst * BURST * 1000 / (uint64_t)millions_a_second)
            continue;
        write_zones(BURST);
    }
    printf("%ld %" PRIu64 "\n", bursts * BURST, now() - start);
}

static int compare_times(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void print_tail(uint32_t *times, long count) {
    qsort(times, (size_t)count, sizeof(*times), compare_times);
    printf("%u %u %u\n", times[count / 2], times[count - count / 10000 - 1], times[count - 1]);
}

/* Times each of @count zones, two million a second, on a reserved ring; and between them the floor,
 * which shows what interrupts alone do. Prints p50, p99.99 and the worst of each. The two calls of
 * getppid() mark the stretch for strace. */
static void reserved(long count) {
    uint32_t *times = malloc(2 * (size_t)count * sizeof(*times)), *floors = times + count;
    if (!times || profd_thread_reserve(16 << 20) != 0)
        exit(1);
    memset(times, 1, 2 * (size_t)count * sizeof(*times));
    getppid();
    uint64_t start = now();
    for (long i = 0; i < count; i++) {
        uint64_t before;
        while ((before = now()) - start < (uint64_t)i * 500)
            continue;
        write_zones(1);
        times[i] = (uint32_t)(now() - before);
        before = now();
        uint64_t first = ticks_counter(), second = ticks_counter();
        __asm__ volatile("" : : "r"(first), "r"(second));
        floors[i] = (uint32_t)(now() - before);
    }
    getppid();
    print_tail(times, count);
    print_tail(floors, count);
    free(times);
}

/* A thousand zones over a second. */
static void *trickle(void *barrier) {
    for (int round = 0; round < 10; round++) {
        write_zones(100);
        if (barrier && round == 0)
            pthread_barrier_wait(barrier);
        usleep(100000);
    }
    return NULL;
}

static void threads(long count) {
    pthread_t *all = calloc((size_t)count, sizeof(*all));
    pthread_barrier_t everyone_is_live;
    pthread_barrier_init(&everyone_is_live, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&all[i], NULL, trickle, &everyone_is_live) != 0)
            exit(1);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], NULL);
    free(all);
}

static void processes(long count) {
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            trickle(NULL);
            exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
}

static void idle(long seconds) {
    write_zones(1);
    sleep((unsigned)seconds);
}

/* A thousand blocks are live at any time. */
static void churn(long allocations) {
    enum { LIVE = 1000 };
    for (uintptr_t i = 1; i <= (uintptr_t)allocations; i++) {
        PROFD_ALLOC((void *)(i * 16), 16);
        if (i > LIVE)
            PROFD_FREE((void *)((i - LIVE) * 16));
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(long number);
    } loads[] = {{"first-zone", first_zone},
                 {"zones", write_zones},
                 {"paced", paced},
                 {"reserved", reserved},
                 {"threads", threads},
                 {"processes", processes},
                 {"idle", idle},
                 {"churn", churn}};
    for (size_t i = 0; argc == 3 && i < sizeof(loads) / sizeof(loads[0]); i++) {
        if (strcmp(loads[i].name, argv[1]) == 0) {
            loads[i].run(strtol(argv[2], NULL, 10));
            return 0;
        }
    }
    fprintf(stderr, "usage: loads NAME NUMBER\n");
    return 2;
}
