/* memory-costs stack: prints the ns of a warm stack by profd and by libunwind, a line a batch.
 * memory-costs malloc: prints the ns of one call, for a mix of malloc() and free(). */
#include "proto/ticks.h"

#include <profd/profd.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES = 30, MOST_FRAMES = 64, BATCHES = 21, STACKS = 20000, PAIRS = 500000, KEPT = 1024 };

static int (*unw_backtrace)(void **, int);

static double ns_since(uint64_t start, int calls) {
    return (double)(clock_ns(CLOCK_MONOTONIC) - start) / calls;
}

static __attribute__((noinline)) int time_stacks(void) {
    void *addresses[MOST_FRAMES];
    if (unw_backtrace(addresses, MOST_FRAMES) != FRAMES || !profd_stack_take(MOST_FRAMES, NULL))
        return 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < STACKS; i++)
            profd_stack_take(MOST_FRAMES, NULL);
        double own = ns_since(start, STACKS);
        start = clock_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < STACKS; i++)
            unw_backtrace(addresses, MOST_FRAMES);
        printf("%f %f\n", own, ns_since(start, STACKS));
    }
    return 0;
}

/* Each has its own address. With main(), the three frames above it and time_stacks(), they make 30.
 */
#define FRAME(name, inner)                                                                         \
    static __attribute__((noinline)) int name(void) {                                              \
        volatile int result = inner();                                                             \
        return result;                                                                             \
    }
#define FIVE_FRAMES(name, inner)                                                                   \
    FRAME(name##4, inner)                                                                          \
    FRAME(name##3, name##4) FRAME(name##2, name##3) FRAME(name##1, name##2) FRAME(name, name##1)
FIVE_FRAMES(fifth, time_stacks)
FIVE_FRAMES(fourth, fifth)
FIVE_FRAMES(third, fourth)
FIVE_FRAMES(second, third)
FIVE_FRAMES(first, second)

/* Blocks of 16 to 512 bytes, beside 256 MiB of others that stay live. */
static int time_mallocs(void) {
    static void *volatile blocks[KEPT];
    for (int i = 0; i < 4096; i++)
        blocks[0] = malloc(64 << 10);
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        for (unsigned i = 0; i < PAIRS; i++) {
            free(blocks[i % KEPT]);
            blocks[i % KEPT] = malloc(16 + i * 37 % 497);
        }
        printf("%f\n", ns_since(start, 2 * PAIRS));
    }
    return 0;
}

int main(int count, char **words) {
    if (count > 1 && strcmp(words[1], "malloc") == 0)
        return time_mallocs();
    /* Linking it would make it the unwinder of the whole process. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW);
    unw_backtrace = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!unw_backtrace || first() != 0) {
        fputs("it needs libunwind, a daemon, and a stack of 30 frames\n", stderr);
        return 1;
    }
    return 0;
}
