/* libprofd-locks.so: records pthread mutexes and rwlocks. A release is written before the real
 * unlock and an acquisition after the real lock, so holds never seem to overlap. Each lock is tried
 * first, so a wait is written only if there is one. */
#include <profd/profd.h>

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#define EXPORT __attribute__((visibility("default")))

// clang-format off
#define FOR_EACH_CALL(X)                                                                           \
    X(mutex_lock) X(mutex_trylock) X(mutex_timedlock) X(mutex_clocklock) X(mutex_unlock)           \
    X(rwlock_rdlock) X(rwlock_tryrdlock) X(rwlock_timedrdlock) X(rwlock_clockrdlock)               \
    X(rwlock_wrlock) X(rwlock_trywrlock) X(rwlock_timedwrlock) X(rwlock_clockwrlock)               \
    X(rwlock_unlock) X(cond_wait) X(cond_timedwait) X(cond_clockwait)
// clang-format on

#define AS_NUMBER(call) CALL_##call,
#define AS_NAME(call) "pthread_" #call,
enum call { FOR_EACH_CALL(AS_NUMBER) CALLS };
static const char *const call_names[CALLS] = {FOR_EACH_CALL(AS_NAME)};
static void *_Atomic next_calls[CALLS];

static __attribute__((cold)) void *resolve(enum call call) {
    int saved_errno = errno;
    void *found = NULL;
#if HAS_TWO_CONDITIONS
    /* Before glibc 2.36, dlsym() gives the older version, which has another pthread_cond_t. */
    if (call == CALL_cond_wait || call == CALL_cond_timedwait)
        found = dlvsym(RTLD_NEXT, call_names[call], "GLIBC_2.3.2");
#endif
    if (!found)
        found = dlsym(RTLD_NEXT, call_names[call]);
    atomic_store_explicit(&next_calls[call], found, memory_order_relaxed);
    errno = saved_errno;
    return found;
}

static inline void *next_call(enum call call) {
    void *found = atomic_load_explicit(&next_calls[call], memory_order_relaxed);
    return found ? found : resolve(call);
}
#define NEXT(call) ((__typeof__(&pthread_##call))next_call(CALL_##call))

/* dlsym() takes the loader's lock, which could deadlock once the program holds locks of its own. */
__attribute__((constructor)) static void locks_start(void) {
    for (enum call call = 0; call < CALLS; call++)
        next_call(call);
}

static profd_site mutex_site = {.size = sizeof(profd_site), .name = "pthread_mutex"};
static profd_site rwlock_site = {.size = sizeof(profd_site), .name = "pthread_rwlock"};

struct claim {
    profd_site *site;
    void *lock;
    int mode;
    profd_stack stack;
};
#define MUTEX(mutex) ((struct claim){&mutex_site, mutex, 0})
#define READER(rwlock) ((struct claim){&rwlock_site, rwlock, PROFD_LOCK_SHARED})
#define WRITER(rwlock) ((struct claim){&rwlock_site, rwlock, 0})

/* Adds the stack of the program's call. Call it before the lock is tried, so that the walk does not
 * lengthen the hold. */
static inline __attribute__((always_inline)) struct claim with_stack(struct claim claim) {
    claim.stack = profd_stack_take(PROFD_WHOLE_STACK, __builtin_return_address(0));
    return claim;
}

static void record(struct claim claim, int step) {
    profd_lock_with_stack(claim.site, NULL, 0, (uintptr_t)claim.lock, claim.mode | step,
                          claim.stack);
}

static bool is_acquired(int result) {
    return result == 0 || result == EOWNERDEAD;
}

static int conclude(struct claim claim, int result) {
    record(claim, is_acquired(result) ? PROFD_LOCK_ACQUIRED : PROFD_LOCK_FAILED);
    return result;
}

static bool must_ask_again(struct claim claim, int tried) {
    if (tried == EBUSY)
        record(claim, PROFD_LOCK_WAITING);
    return !is_acquired(tried);
}

/* First tries the lock. If that fails, makes the call that the program asked for, and returns its
 * result. */
#define TAKE(of_lock, try, call)                                                                   \
    __extension__({                                                                                \
        struct claim claim = with_stack(of_lock);                                                  \
        int tried = (try);                                                                         \
        conclude(claim, must_ask_again(claim, tried) ? (call) : tried);                            \
    })
#define TRY(of_lock, try)                                                                          \
    __extension__({                                                                                \
        struct claim claim = with_stack(of_lock);                                                  \
        conclude(claim, try);                                                                      \
    })

/* Check the deadline first. Otherwise the try could succeed where the program's call would fail for
 * its arguments. */
static bool is_deadline(clockid_t clock, const struct timespec *time) {
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && time && time->tv_nsec >= 0 &&
           time->tv_nsec < 1000000000;
}
#define TAKE_BY(clock, time, claim, try, call)                                                     \
    TAKE(claim, is_deadline(clock, time) ? (try) : EINVAL, call)

/* glibc's trylock leaves an unrecoverable robust mutex locked, and the next caller would hang. A
 * deadline that has passed does the same job without that. */
static int try_mutex(pthread_mutex_t *mutex) {
    enum { KIND_ROBUST = 16 };
    if (!(__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & KIND_ROBUST))
        return NEXT(mutex_trylock)(mutex);
    int result = NEXT(mutex_timedlock)(mutex, &(struct timespec){0});
    return result == ETIMEDOUT ? EBUSY : result;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return TAKE(MUTEX(mutex), try_mutex(mutex), NEXT(mutex_lock)(mutex));
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return TRY(MUTEX(mutex), NEXT(mutex_trylock)(mutex));
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime) {
    return TAKE_BY(CLOCK_REALTIME, abstime, MUTEX(mutex), try_mutex(mutex),
                   NEXT(mutex_timedlock)(mutex, abstime));
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                   const struct timespec *abstime) {
    return TAKE_BY(clockid, abstime, MUTEX(mutex), try_mutex(mutex),
                   NEXT(mutex_clocklock)(mutex, clockid, abstime));
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    record(MUTEX(mutex), PROFD_LOCK_RELEASED);
    return NEXT(mutex_unlock)(mutex);
}

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock) {
    return TAKE(READER(rwlock), NEXT(rwlock_tryrdlock)(rwlock), NEXT(rwlock_rdlock)(rwlock));
}

EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock) {
    return TRY(READER(rwlock), NEXT(rwlock_tryrdlock)(rwlock));
}

EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
    return TAKE_BY(CLOCK_REALTIME, abstime, READER(rwlock), NEXT(rwlock_tryrdlock)(rwlock),
                   NEXT(rwlock_timedrdlock)(rwlock, abstime));
}

EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                      const struct timespec *abstime) {
    return TAKE_BY(clockid, abstime, READER(rwlock), NEXT(rwlock_tryrdlock)(rwlock),
                   NEXT(rwlock_clockrdlock)(rwlock, clockid, abstime));
}

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock) {
    return TAKE(WRITER(rwlock), NEXT(rwlock_trywrlock)(rwlock), NEXT(rwlock_wrlock)(rwlock));
}

EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *rwlock) {
    return TRY(WRITER(rwlock), NEXT(rwlock_trywrlock)(rwlock));
}

EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
    return TAKE_BY(CLOCK_REALTIME, abstime, WRITER(rwlock), NEXT(rwlock_trywrlock)(rwlock),
                   NEXT(rwlock_timedwrlock)(rwlock, abstime));
}

EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                      const struct timespec *abstime) {
    return TAKE_BY(clockid, abstime, WRITER(rwlock), NEXT(rwlock_trywrlock)(rwlock),
                   NEXT(rwlock_clockwrlock)(rwlock, clockid, abstime));
}

/* The caller holds the lock, so if it has a writer, that is the caller. */
EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *rwlock) {
    bool writes = __atomic_load_n(&rwlock->__data.__cur_writer, __ATOMIC_RELAXED);
    record(writes ? WRITER(rwlock) : READER(rwlock), PROFD_LOCK_RELEASED);
    return NEXT(rwlock_unlock)(rwlock);
}

static void record_taken_again(void *claim) {
    record(*(struct claim *)claim, PROFD_LOCK_ACQUIRED);
}

/* A thread that is cancelled in the wait holds the mutex again when its cleanup handlers run. */
static int wait_on(enum call call, pthread_cond_t *cond, struct claim claim, clockid_t clock,
                   const struct timespec *time) {
    pthread_mutex_t *mutex = claim.lock;
    int result;
    record(MUTEX(mutex), PROFD_LOCK_RELEASED);
    pthread_cleanup_push(record_taken_again, &claim);
    if (call == CALL_cond_wait)
        result = NEXT(cond_wait)(cond, mutex);
    else if (call == CALL_cond_timedwait)
        result = NEXT(cond_timedwait)(cond, mutex, time);
    else
        result = NEXT(cond_clockwait)(cond, mutex, clock, time);
    pthread_cleanup_pop(result != EPERM && result != ENOTRECOVERABLE);
    return result;
}

EXPORT int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex) {
    return wait_on(CALL_cond_wait, cond, with_stack(MUTEX(mutex)), CLOCK_REALTIME, NULL);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                  const struct timespec *abstime) {
    return wait_on(CALL_cond_timedwait, cond, with_stack(MUTEX(mutex)), CLOCK_REALTIME, abstime);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock_id,
                                  const struct timespec *abstime) {
    return wait_on(CALL_cond_clockwait, cond, with_stack(MUTEX(mutex)), clock_id, abstime);
}
