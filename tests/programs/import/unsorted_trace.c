/* unsorted-trace MEGABYTES: writes Trace Event JSON of about that size, and on standard error its
 * number of zones and the sum of their durations in ns. Each task is a tree of complete events,
 * written children first; the tasks of sixteen threads come in a scrambled order. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    THREADS = 16,
    NAMES = 400,
    DEPTH = 3,
    CHILDREN = 3,
    TASK_NS = 1000000,
    BYTES_OF_A_TASK = 4900
};
#define EPOCH_NS INT64_C(1700000000000000000)

static int64_t zones, total_ns;

static uint32_t next_random(void) {
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(state >> 33);
}

static void write_zone(int thread, int depth, uint32_t name, int64_t start, int64_t room) {
    int64_t duration = room / 2 + next_random() % (room / 2), share = duration / CHILDREN;
    for (int child = 0; depth < DEPTH && child < CHILDREN; child++)
        write_zone(thread, depth + 1, (name * 7 + child + 1) % NAMES, start + child * share, share);
    printf("%s{\"name\":\"module::function_%u\",\"cat\":\"work\",\"ph\":\"X\",\"ts\":%" PRId64
           ".%03d,\"dur\":%" PRId64 ".%03d,\"pid\":100,\"tid\":%d",
           zones++ ? ",\n" : "", name, start / 1000, (int)(start % 1000), duration / 1000,
           (int)(duration % 1000), 100 + thread);
    if (depth < DEPTH)
        printf(",\"args\":{\"size\":%u,\"kind\":\"read\"}", next_random() % 4096);
    putchar('}');
    total_ns += duration;
}

int main(int argc, char **argv) {
    int64_t tasks = argc > 1 ? strtoll(argv[1], NULL, 10) * 1000000 / BYTES_OF_A_TASK : 0;
    const int64_t prime = 2147483647;
    printf("{\"traceEvents\":[\n");
    for (int64_t i = 0; i < tasks; i++) {
        int64_t task = i * prime % tasks;
        write_zone((int)(task % THREADS), 0, next_random() % 20,
                   EPOCH_NS + task / THREADS * TASK_NS, TASK_NS);
    }
    printf("\n]}\n");
    fprintf(stderr, "%" PRId64 " %" PRId64 "\n", zones, total_ns);
    return ferror(stdout) || fflush(stdout) != 0;
}
