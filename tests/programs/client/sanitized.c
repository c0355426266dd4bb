/* A program with no race, whose threads record the same things through every front end. They take
 * turns by a relaxed counter, which orders nothing in ThreadSanitizer's eyes. With the argument
 * "racy" they also share a variable of the program's. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_FRONTENDS
#include <profd_celeritas.h>
#include <profd_cusp.h>
#include <profd_spall.h>
#include <roctracer/roctx.h>
#include <tracy/TracyC.h>

static struct profd_spall *profile;

static void use_frontends(const char *name, long number) {
    TracyCZoneN(zone, "tracy", 1);
    TracyCZoneEnd(zone);
    uint64_t location = ___tracy_alloc_srcloc(1, "file", 4, name, strlen(name), 0);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(location, 1));
    TracyCPlotConfig(name, TracyPlotFormatMemory, 0, 0, 0);
    TracyCPlot(name, 1);
    roctxRangePush(name);
    roctxRangePop();
    profd_celeritas_push(name, strlen(name), 1, 2, 3);
    profd_celeritas_pop();
    profd_cusp_enter(name);
    profd_cusp_exit();
    /* One timeline, whose stack grows on each thread. */
    for (long i = 0; i < 16 * number; i++)
        profd_spall_begin(profile, 0, 1, name, (long)strlen(name), NULL, 0, (long double)number);
}
#endif

enum { THREADS = 4 };

static atomic_long turn;
static int is_racy;
static volatile long shared;

static void await_turn(long number) {
    while (atomic_load_explicit(&turn, memory_order_relaxed) != number)
        usleep(200);
}

static void nest(int depth) {
    PROFD_ZONE("deep");
    if (depth > 1)
        nest(depth - 1);
}

static void use_client(const char *name) {
    PROFD_ZONE_AS(zone, name);
    PROFD_TEXT(zone, name);
    PROFD_STACK(zone, 4);
    PROFD_SPAN_END(PROFD_SPAN_BEGIN(name));
    PROFD_PLOT(name, 1);
    PROFD_FIBER_ENTER(name, 1);
    nest(100);
    PROFD_FIBER_LEAVE();
    /* Enough that blocks of the ring pass from thread to thread. */
    for (int i = 0; i < 2000; i++)
        PROFD_MESSAGE("%64d", i);
}

static void *work(void *argument) {
    long number = (long)argument;
    pthread_mutex_t own_lock = PTHREAD_MUTEX_INITIALIZER;
    await_turn(number);
    pthread_mutex_lock(&own_lock);
    char *name = strdup("work");
    use_client(name);
#ifdef WITH_FRONTENDS
    use_frontends("drop-in", number + 1);
#endif
    free(name);
    pthread_mutex_unlock(&own_lock);
    if (number == 1)
        profd_thread_reserve(16 << 10);
    if (is_racy)
        shared++;
    atomic_store_explicit(&turn, number + 1, memory_order_relaxed);
    /* The first ends at once, so that a later thread takes over its ring. */
    if (number > 0)
        await_turn(THREADS);
    return NULL;
}

int main(int argc, char **argv) {
    is_racy = argc > 1 && strcmp(argv[1], "racy") == 0;
#ifdef WITH_FRONTENDS
    profile = profd_spall_open("sanitized.spall", 1);
#endif
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)i) != 0)
            return 1;
    for (long i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
