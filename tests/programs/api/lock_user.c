/* Uses pthread locks, knowing nothing of profd, and checks each call's result. */
#include "check.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <threads.h>
#include <time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static const struct timespec past, malformed = {.tv_nsec = -1};
static _Atomic pid_t other_tid;

static pthread_t start(void *(*work)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    return thread;
}

static void mutex_calls(void) {
    errno = EILSEQ;
    CHECK(pthread_mutex_lock(&mutex) == 0);
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    CHECK(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT);
    CHECK(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &past) == EINVAL);
    CHECK(pthread_mutex_trylock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_timedlock(&mutex, &past) == 0 && pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &past) == 0);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(errno == EILSEQ);
}

static void rwlock_calls(void) {
    CHECK(pthread_rwlock_rdlock(&rwlock) == 0 && pthread_rwlock_tryrdlock(&rwlock) == 0);
    CHECK(pthread_rwlock_timedrdlock(&rwlock, &past) == 0);
    CHECK(pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, &past) == 0);
    CHECK(pthread_rwlock_trywrlock(&rwlock) == EBUSY);
    CHECK(pthread_rwlock_timedwrlock(&rwlock, &past) == ETIMEDOUT);
    CHECK(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_rwlock_unlock(&rwlock) == 0);
    CHECK(pthread_rwlock_timedwrlock(&rwlock, &malformed) == EINVAL);
    CHECK(pthread_rwlock_wrlock(&rwlock) == 0);
    CHECK(pthread_rwlock_tryrdlock(&rwlock) == EBUSY);
    CHECK(pthread_rwlock_unlock(&rwlock) == 0);
}

static void *wait_for_mutex(void *unused) {
    /* The thread's first event may sleep too, so it comes before the sleep that is looked for. */
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    other_tid = gettid();
    CHECK(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_unlock(&mutex) == 0);
    return unused;
}

static __attribute__((noinline)) void contended(void) {
    pthread_mutex_lock(&mutex);
    pthread_t thread = start(wait_for_mutex);
    while (!other_tid)
        usleep(200);
    await_sleep(other_tid);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

static void *die_holding(void *unused) {
    CHECK(pthread_mutex_lock(&mutex) == 0);
    return unused;
}

static void *find_unrecoverable(void *unused) {
    CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
    return unused;
}

static void robust(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&mutex, &attributes);
    pthread_join(start(die_holding), NULL);
    CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_unlock(&mutex) == 0);
    find_unrecoverable(NULL);
    pthread_join(start(find_unrecoverable), NULL);
}

static void kinds(void) {
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    for (int i = 0; i < 4; i++)
        CHECK((i < 2 ? pthread_mutex_lock : pthread_mutex_unlock)(&recursive) == 0);
    CHECK(pthread_mutex_lock(&checked) == 0);
    CHECK(pthread_mutex_lock(&checked) == EDEADLK);
    CHECK(pthread_mutex_unlock(&checked) == 0);
}

static void *release_anothers(void *unused) {
    CHECK(pthread_mutex_unlock(&mutex) == EPERM);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &past) == EPERM);
    return unused;
}

static void refused_releases(void) {
    pthread_mutexattr_t attributes[3];
    for (int i = 0; i < 3; i++)
        pthread_mutexattr_init(&attributes[i]);
    pthread_mutexattr_settype(&attributes[0], PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutexattr_settype(&attributes[1], PTHREAD_MUTEX_RECURSIVE);
    pthread_mutexattr_setrobust(&attributes[2], PTHREAD_MUTEX_ROBUST);
    for (int i = 0; i < 3; i++) {
        pthread_mutex_init(&mutex, &attributes[i]);
        CHECK(pthread_mutex_lock(&mutex) == 0);
        pthread_join(start(release_anothers), NULL);
        CHECK(pthread_mutex_unlock(&mutex) == 0 && pthread_mutex_destroy(&mutex) == 0);
    }
}

static void timed_conditions(void) {
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &past) == ETIMEDOUT);
    CHECK(pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &past) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
}

static mtx_t c11_mutex;
static cnd_t c11_condition;

static void *signal_c11(void *unused) {
    CHECK(mtx_lock(&c11_mutex) == thrd_success);
    other_tid = gettid();
    cnd_signal(&c11_condition);
    CHECK(mtx_unlock(&c11_mutex) == thrd_success);
    return unused;
}

static void c11(void) {
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_condition);
    CHECK(mtx_lock(&c11_mutex) == thrd_success);
    CHECK(mtx_trylock(&c11_mutex) == thrd_busy);
    CHECK(mtx_timedlock(&c11_mutex, &past) == thrd_timedout);
    CHECK(cnd_timedwait(&c11_condition, &c11_mutex, &past) == thrd_timedout);
    pthread_t thread = start(signal_c11);
    while (!other_tid)
        CHECK(cnd_wait(&c11_condition, &c11_mutex) == thrd_success);
    CHECK(mtx_unlock(&c11_mutex) == thrd_success);
    pthread_join(thread, NULL);
}

/* With the calls of lock_plugin.c. */
static void other_c11(void) {
    CHECK(mtx_lock(&c11_mutex) == 1 && mtx_unlock(&c11_mutex) == 1);
}

static void spin(void) {
    pthread_spinlock_t lock;
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    CHECK(pthread_spin_lock(&lock) == 0 && pthread_spin_trylock(&lock) == EBUSY);
    CHECK(pthread_spin_unlock(&lock) == 0);
}

static void take(pthread_mutex_t *which) {
    CHECK(pthread_mutex_lock(which) == 0 && pthread_mutex_unlock(which) == 0);
}

enum { STRIPES = 7000 };
static pthread_mutex_t stripes[STRIPES];
struct {
    char items[0x28];
    pthread_mutex_t lock;
} queue;

/* There are more stripes than can have names. */
static void names(void) {
    static pthread_mutex_t local;
    pthread_mutex_t *in_library = dlsym(dlopen(getenv("PLUGIN"), RTLD_NOW), "plugin_lock");
    pthread_mutex_t *on_heap = calloc(1, sizeof(*on_heap));
    pthread_mutex_t *locks[] = {&mutex, &queue.lock, &local, in_library, on_heap};
    for (int i = 0; i < 3 * 5; i++)
        take(locks[i % 5]);
    for (int i = 0; i < 2 * STRIPES; i++)
        take(&stripes[i % STRIPES]);
    free(on_heap);
}

static __attribute__((noinline)) void hold_while_waited_for(void) {
    contended();
    CHECK(other_tid);
}

static void two_callers(void) {
    hold_while_waited_for();
    other_tid = 0;
    contended();
    CHECK(other_tid);
}

static void *take_in_reverse(void *unused) {
    CHECK(pthread_mutex_lock(&queue.lock) == 0);
    other_tid = gettid();
    CHECK(pthread_mutex_lock(&mutex) == 0);
    return unused;
}

static void deadlock(void) {
    pthread_mutex_lock(&mutex);
    start(take_in_reverse);
    while (!other_tid)
        usleep(200);
    CHECK(pthread_mutex_lock(&queue.lock) == 0);
}

static void *take_in_reverse_within_an_hour(void *unused) {
    CHECK(pthread_mutex_lock(&queue.lock) == 0 && pthread_mutex_trylock(&mutex) == EBUSY);
    other_tid = gettid();
    CHECK(pthread_mutex_timedlock(&mutex, &(struct timespec){time(NULL) + 3600}) == 0);
    return unused;
}

static void *exit_once_main_waits(void *unused) {
    await_sleep(other_tid);
    while (queue.lock.__data.__lock != 2) /* glibc's value for a mutex with waiters */
        usleep(200);
    _exit(0);
    return unused;
}

static void timed_cycle(void) {
    pthread_mutex_lock(&mutex);
    start(take_in_reverse_within_an_hour);
    while (!other_tid)
        usleep(200);
    start(exit_once_main_waits);
    CHECK(pthread_mutex_lock(&queue.lock) == 0);
}

#ifdef __x86_64__
/* As a program built before glibc 2.3.2 binds it. Its condition is one pointer, at first null. */
int old_cond_timedwait(void **cond, pthread_mutex_t *held, const struct timespec *deadline);
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

static void old_condition(void) {
    static void *words[sizeof(pthread_cond_t) / sizeof(void *)];
    pthread_mutex_lock(&mutex);
    CHECK(old_cond_timedwait(words, &mutex, &past) == ETIMEDOUT);
    CHECK(words[0] && !words[1]);
    pthread_mutex_unlock(&mutex);
}
#endif

static void unlock(void *held) {
    CHECK(pthread_mutex_unlock(held) == 0);
}

static void *wait_for_ever(void *unused) {
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    other_tid = gettid();
    while (other_tid)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(1);
    return unused;
}

static void cancelled(void) {
    void *result;
    pthread_t thread = start(wait_for_ever);
    while (!other_tid)
        usleep(200);
    pthread_cancel(thread);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

enum { PLAYERS = 4, TURNS = 2000 };
static int turn, players;

static void *take_turns(void *unused) {
    pthread_mutex_lock(&mutex);
    for (int me = players++; turn < TURNS;) {
        if (turn % PLAYERS == me) {
            turn++;
            pthread_cond_broadcast(&condition);
        } else {
            pthread_cond_wait(&condition, &mutex);
        }
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void turns(void) {
    pthread_t threads[PLAYERS];
    for (int i = 0; i < PLAYERS; i++)
        threads[i] = start(take_turns);
    for (int i = 0; i < PLAYERS; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        {"mutex", mutex_calls},
        {"rwlock", rwlock_calls},
        {"contended", contended},
        {"robust", robust},
        {"kinds", kinds},
        {"timed-conditions", timed_conditions},
        {"cancelled", cancelled},
        {"turns", turns},
        {"refused-releases", refused_releases},
        {"c11", c11},
        {"other-c11", other_c11},
        {"spin", spin},
        {"names", names},
        {"two-callers", two_callers},
        {"deadlock", deadlock},
        {"timed-cycle", timed_cycle},
#ifdef __x86_64__
        {"old-condition", old_condition},
#endif
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
