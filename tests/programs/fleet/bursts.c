/* The main thread stays in the zone "waiting". At the start, and at each SIGUSR1, another thread
 * fills a window with zones; then a line is printed. SIGTERM ends it. */
#include <profd/profd.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>

static void *burst(void *unused) {
    for (int i = 0; i < 1600000; i++) {
        PROFD_ZONE("work");
    }
    return unused;
}

int main(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    PROFD_ZONE("waiting");
    for (int number = SIGUSR1; number == SIGUSR1; sigwait(&signals, &number)) {
        pthread_t thread;
        pthread_create(&thread, NULL, burst, NULL);
        pthread_join(thread, NULL);
        puts("done");
        fflush(stdout);
    }
}
