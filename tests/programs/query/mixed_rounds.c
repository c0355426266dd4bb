/* Two threads write rounds of every kind of event, and share a fiber whose zone each round ends and
 * the next begins: mixed-rounds ROUNDS [kill]. With 0 rounds it goes on until the file "stop"
 * exists, with $PAUSE_US between tens of them. It prints the rounds written, and by how many KiB
 * its peak memory grew after the first.
 */
#include <profd/profd.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static long wanted, written, first_kib;
static profd_zone job;

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void write_round(void) {
    PROFD_ZONE("round");
    profd_span span = PROFD_SPAN_BEGIN("span");
    PROFD_LOCK("turn", &turn, PROFD_LOCK_ACQUIRED);
    PROFD_FLOW("flow", (uint64_t)written, PROFD_FLOW_START);
    PROFD_ALLOC(&written, 8);
    PROFD_FIBER_ENTER("fiber", 1);
    PROFD_END(job);
    job = PROFD_BEGIN("job");
    PROFD_FIBER_LEAVE();
    PROFD_FREE(&written);
    PROFD_PLOT("plot", written);
    profd_message(PROFD_HERE(), PROFD_INFO, 0, "message", PROFD_TO_NUL);
    PROFD_FRAME();
    PROFD_LOCK("turn", &turn, PROFD_LOCK_RELEASED);
    PROFD_SPAN_END(span);
}

static useconds_t pause_us = 200;

static void *work(void *unused) {
    for (int done = 0; !done;) {
        pthread_mutex_lock(&turn);
        done = wanted ? written == wanted : access("stop", F_OK) == 0;
        for (int i = 0; i < 10 && !done; i++, written++)
            write_round();
        first_kib = first_kib ? first_kib : peak_kib();
        pthread_mutex_unlock(&turn);
        if (!wanted)
            usleep(pause_us);
    }
    return unused;
}

int main(int argc, char **argv) {
    wanted = argc > 1 ? strtol(argv[1], NULL, 10) / 10 * 10 : 0;
    const char *pause = getenv("PAUSE_US");
    if (pause)
        pause_us = (useconds_t)strtol(pause, NULL, 10);
    pthread_t other;
    pthread_create(&other, NULL, work, NULL);
    work(NULL);
    pthread_join(other, NULL);
    printf("%ld %ld\n", written, peak_kib() - first_kib);
    fflush(stdout);
    if (argc > 2)
        raise(SIGKILL);
}
