#include "base/suspension.h"

#include <signal.h>
#include <stddef.h>

static _Thread_local int depth;
static _Thread_local sigset_t mask_before;

void suspension_defer(void) {
    if (depth++ > 0)
        return;
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    /* These stop a whole background job when one of its processes uses the terminal. */
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &mask_before);
}

void suspension_allow(void) {
    if (--depth == 0)
        pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
}
