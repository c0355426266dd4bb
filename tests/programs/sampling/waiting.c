/* A program that blocks in known places. Each argument is a scene to play. */
#include "busy.h"

#include <profd/profd.h>
#include <pthread.h>
#include <string.h>

/* The leak check at exit is a child process, which would be sampled too. */
int __lsan_is_turned_off(void);
int __lsan_is_turned_off(void) {
    return 1;
}

static KEPT void long_nap(void) {
    usleep(300000);
    NOT_LAST();
}

static KEPT void short_nap(void) {
    usleep(2000);
    NOT_LAST();
}

static KEPT void work(void) {
    burn(30);
}

static void play_naps(void) {
    work();
    {
        PROFD_ZONE("often");
        for (int i = 0; i < 20; i++)
            short_nap();
    }
    PROFD_ZONE("once");
    long_nap();
}

static void play_requests(void) {
    for (int i = 0; i < 20; i++) {
        PROFD_ZONE("request");
        short_nap();
        if (i == 12)
            long_nap();
    }
}

static KEPT void *stay_blocked(void *unused) {
    pause();
    NOT_LAST();
    return unused;
}

int main(int argc, char **argv) {
    pthread_t thread;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "naps") == 0)
            play_naps();
        else if (strcmp(argv[i], "requests") == 0)
            play_requests();
        else if (strcmp(argv[i], "stuck") == 0)
            pthread_create(&thread, NULL, stay_blocked, NULL);
        else
            await_file(argv[i] + 1);
    }
    return 0;
}
