/* scripted: does what its input says, one line at a time, so the order of its events is known.
 * A line is "THREAD KIND STEP NAME NUMBER", where THREAD is from 0 to 3, STEP is the API's number
 * for it, and NUMBER is an address or an id. The kind "sync" prints a line. */
#include <profd/profd.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, MOST_SPANS = 1024 };

static sem_t turns[THREADS], done;
static char kind[32], name[32];
static int step;
static unsigned long number;

static void take_step(void) {
    static profd_span spans[MOST_SPANS];
    if (strcmp(kind, "frame") == 0)
        profd_frame(NULL, name, PROFD_TO_NUL, step);
    else if (strcmp(kind, "flow") == 0)
        profd_flow(NULL, name, PROFD_TO_NUL, number, step);
    else if (strcmp(kind, "lock") == 0)
        profd_lock(NULL, name, PROFD_TO_NUL, number, step);
    else if (strcmp(kind, "span") == 0 && step == 0)
        spans[number % MOST_SPANS] = profd_span_begin(NULL, name, PROFD_TO_NUL);
    else if (strcmp(kind, "span") == 0)
        profd_span_end(spans[number % MOST_SPANS]);
    else if (strcmp(kind, "allocation") == 0 && step == 0)
        profd_alloc(NULL, name, PROFD_TO_NUL, number, number);
    else if (strcmp(kind, "allocation") == 0)
        profd_free(NULL, name, PROFD_TO_NUL, number);
    else if (strcmp(kind, "message") == 0)
        PROFD_MESSAGE("%s", name);
    else if (puts("synced") < 0 || fflush(stdout) != 0)
        abort();
}

static void *take_turns(void *turn) {
    char own[16];
    snprintf(own, sizeof(own), "t%d", (int)((sem_t *)turn - turns));
    profd_thread_name(own);
    while (sem_wait(turn) == 0) {
        take_step();
        sem_post(&done);
    }
    return NULL;
}

int main(void) {
    sem_init(&done, 0, 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        sem_init(&turns[i], 0, 0);
        pthread_create(&thread, NULL, take_turns, &turns[i]);
    }
    char thread[16], step_text[16], number_text[32];
    while (scanf("%15s %31s %15s %31s %31s", thread, kind, step_text, name, number_text) == 5) {
        step = (int)strtol(step_text, NULL, 10);
        number = strtoul(number_text, NULL, 10);
        sem_post(&turns[strtoul(thread, NULL, 10) % THREADS]);
        sem_wait(&done);
    }
    return 0;
}
