/* Built with -finstrument-functions, which leaves out the functions marked UNTRACED. Each argument
 * names a piece of work. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define TRACED static __attribute__((noinline))
#define UNTRACED static __attribute__((noinline, no_instrument_function))
#define INLINED static inline __attribute__((always_inline, no_instrument_function))

static volatile unsigned sink;

INLINED double cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

INLINED void burn(double milliseconds) {
    for (double end = cpu_ms() + milliseconds; cpu_ms() < end;)
        for (int i = 0; i < 50000; i++)
            sink++;
}

UNTRACED void leaf(void) {
    burn(6);
}

UNTRACED void middle(void) {
    leaf();
    burn(3);
}

TRACED void step(void) {
    middle();
    burn(4);
}

TRACED void nap(void) {
    usleep(400000);
    leaf();
}

TRACED void tiny(void) {
    sink++;
}

UNTRACED void *outside(void *unused) {
    burn(100);
    return unused;
}

int main(int argc, char **argv) {
    for (char **word = argv + 1; word < argv + argc; word++) {
        pthread_t thread;
        for (int i = 0; strcmp(*word, "steps") == 0 && i < 20; i++)
            step();
        for (int i = 0; strcmp(*word, "leaves") == 0 && i < 60; i++)
            leaf();
        for (int i = 0; strcmp(*word, "tiny") == 0 && i < 3000000; i++)
            tiny();
        if (strcmp(*word, "fork") == 0 && fork() > 0)
            return wait(NULL) < 0;
        if (strcmp(*word, "nap") == 0)
            nap();
        if (strcmp(*word, "outside") == 0 && pthread_create(&thread, NULL, outside, NULL) == 0)
            pthread_join(thread, NULL);
    }
    return 0;
}
