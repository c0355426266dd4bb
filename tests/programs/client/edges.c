/* Zones before main() and after it, and in every round of a thread's destructors. */
#include "support.h"

#include <limits.h>
#include <pthread.h>

enum { THREADS = 300 };

static pthread_key_t key;
static _Thread_local int first_round;

static void before_libraries(void) {
    PROFD_ZONE("preinit");
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_libraries;

__attribute__((constructor(101))) static void first_constructor(void) {
    PROFD_ZONE("constructor");
}

__attribute__((destructor(101))) static void last_destructor(void) {
    PROFD_ZONE("destructor");
}

static void at_exit(void) {
    PROFD_ZONE("atexit");
}

static void on_thread_exit(void *value) {
    intptr_t round = (intptr_t)value;
    if (round >= first_round) {
        PROFD_ZONE("thread destructor");
    }
    /* A sanitizer ends its own thread in the last round. */
    if (round < PTHREAD_DESTRUCTOR_ITERATIONS - !!getenv("PROFD_TEST_SANITIZED"))
        pthread_setspecific(key, (void *)(round + 1));
}

static void *run_thread(void *round) {
    first_round = (int)(intptr_t)round;
    if (first_round == 0) {
        PROFD_ZONE("thread");
    }
    pthread_setspecific(key, (void *)1);
    return NULL;
}

int main(void) {
    atexit(at_exit);
    CHECK(pthread_key_create(&key, on_thread_exit) == 0);
    int rounds = PTHREAD_DESTRUCTOR_ITERATIONS - !!getenv("PROFD_TEST_SANITIZED"), expected = 0;
    for (intptr_t i = 0; i < THREADS; i++) {
        intptr_t first = i % (rounds + 1);
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, run_thread, (void *)first) == 0);
        pthread_join(thread, NULL);
        expected += first ? rounds + 1 - (int)first : rounds;
    }
    report("thread destructor", expected);
}
