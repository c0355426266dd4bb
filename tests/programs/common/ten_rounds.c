/* Zones whose counts are known: ten-rounds [wait]. Two workers and a forked child do the same
 * rounds. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void descend(int levels) {
    PROFD_FUNCTION();
    if (levels > 1)
        descend(levels - 1);
}

static void *work(void *name) {
    profd_thread_name(name);
    for (int round = 0; round < 10; round++) {
        PROFD_ZONE_IN("work", "round", 0);
        for (int i = 0; i < 3; i++) {
            PROFD_ZONE("operator[]");
        }
        { PROFD_ZONE("operator+"); }
        descend(5);
    }
    return NULL;
}

int main(int argc, char **argv) {
    (void)argv;
    static char names[3][16] = {"worker-1", "worker-2", "child"};
    if (fork() == 0)
        return work(names[2]) != NULL;
    wait(NULL);
    PROFD_ZONE("day");
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, names[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 4; i++) {
        char name[16];
        snprintf(name, sizeof(name), "shop %d", i % 2);
        PROFD_ZONE(name);
        usleep(20000);
    }
    if (argc > 1) {
        puts("waiting");
        fflush(stdout);
        pause();
    }
}
