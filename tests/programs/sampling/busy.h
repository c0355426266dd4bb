/* busy.h: work that takes a known CPU time, nearly all of it in the function that asks for it. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Neither inlined nor merged with a function that has the same code. */
#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif

static inline int64_t thread_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void burn(int milliseconds) {
    for (int64_t end = thread_cpu_ns() + milliseconds * INT64_C(1000000); thread_cpu_ns() < end;)
        for (int i = 0; i < 200000; i++)
            __asm__ volatile("" : "+r"(i));
}

/* Says that it has come this far, and waits for a file of that name. */
static inline void await_file(const char *file) {
    printf("awaiting %s\n", file);
    fflush(stdout);
    while (access(file, F_OK) != 0)
        usleep(10000);
}

/* After a call, so that it is not made a jump. */
#define NOT_LAST() __asm__ volatile("")
