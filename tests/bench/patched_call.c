/* Prints what one call costs, in ns of this thread's CPU time: the best of several batches. Built
 * with -DXRAY, it first switches on clang's XRay, with a handler that only reads the clock. */
#include <stdio.h>
#include <time.h>

enum { BATCHES = 20, CALLS = 100000 };

static volatile long work;

#ifdef XRAY
int __xray_set_handler(void (*handler)(int function, int kind));
int __xray_patch(void);

__attribute__((xray_never_instrument)) static void read_clock(int function, int kind) {
    work = (long)__builtin_readcyclecounter() + function + kind;
}
#endif

__attribute__((noinline)) static void traced(void) {
    work = work + 1;
}

int main(void) {
#ifdef XRAY
    __xray_set_handler(read_clock);
    __xray_patch();
#endif
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        struct timespec start, end;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
        for (int call = 0; call < CALLS; call++)
            traced();
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
        double ns =
            (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
        best = ns / CALLS < best ? ns / CALLS : best;
    }
    printf("%f\n", best);
    return 0;
}
