/* The workloads that every profiler is given: workloads flat|paced|two-threads ZONES, or workloads
 * duktape SCRIPT ROUNDS. It says "ready", and starts when its input ends. Each thread then prints
 * "wrote", its zones, the ns that writing them took, and the ns of a zone in its median batch. */
#include "proto/ticks.h"
#include "tool.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 1000, PACE_NS = 1000000 };

/* The linker's --wrap sends Duktape's calls here, so that each run counts what it wrote. */
void __wrap___cyg_profile_func_enter(void *function, void *caller);
void __real___cyg_profile_func_enter(void *function, void *caller);
int duktape_main(int argc, char **argv);

static _Thread_local long calls;

void __wrap___cyg_profile_func_enter(void *function, void *caller) {
    calls++;
    __real___cyg_profile_func_enter(function, caller);
}

static void print_result(long zones, uint64_t total_ns, double median_ns) {
    printf("wrote %ld %" PRIu64 " %f\n", zones, total_ns, median_ns);
}

static int run_duktape(int argc, char **argv) {
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    int status = duktape_main(argc, argv);
    uint64_t took = clock_ns(CLOCK_MONOTONIC) - start;
    print_result(calls, took, (double)took / (double)calls);
    return status;
}

static int compare_times(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void sleep_until(uint64_t ns) {
    struct timespec moment = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &moment, NULL);
}

static void write_batches(long zones, bool is_paced) {
    size_t batches = (size_t)zones / BATCH;
    uint64_t *times = calloc(batches, sizeof(*times));
    if (!times)
        exit(1);
    uint64_t total = 0, start = clock_ns(CLOCK_MONOTONIC);
    for (size_t batch = 0; batch < batches; batch++) {
        if (is_paced)
            sleep_until(start + batch * PACE_NS);
        uint64_t before = clock_ns(CLOCK_MONOTONIC);
        tool_write_zones(BATCH);
        total += times[batch] = clock_ns(CLOCK_MONOTONIC) - before;
    }
    qsort(times, batches, sizeof(*times), compare_times);
    uint64_t median = times[batches / 2];
    print_result((long)batches * BATCH, total, (double)median / BATCH);
    free(times);
}

static void *write_half(void *zones) {
    write_batches(*(long *)zones / 2, false);
    return NULL;
}

static int run_two_threads(long zones) {
    pthread_t other;
    if (pthread_create(&other, NULL, write_half, &zones) != 0)
        return 1;
    write_half(&zones);
    return pthread_join(other, NULL);
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: workloads flat|paced|two-threads ZONES | duktape SCRIPT ROUNDS\n");
        return 2;
    }
    setlinebuf(stdout);
    tool_wait_for_collector();
    puts("ready");
    getchar();
    if (strcmp(argv[1], "duktape") == 0)
        return run_duktape(argc - 1, argv + 1);
    long zones = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "two-threads") == 0)
        return run_two_threads(zones);
    write_batches(zones, strcmp(argv[1], "paced") == 0);
    return 0;
}
