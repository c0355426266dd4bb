/* libprofd-locks.so: records the locks of pthreads and of C11. A release is written before the real
 * unlock and an acquisition after the real lock, so holds never seem to overlap. Each lock is tried
 * first, so a wait is written only if there is one. */
#include "preload.h"

#include <profd/profd.h>

#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <threads.h>
#include <unistd.h>

// clang-format off
#define FOR_EACH_CALL(X)                                                                           \
    X(pthread_mutex_lock) X(pthread_mutex_trylock) X(pthread_mutex_timedlock)                      \
    X(pthread_mutex_clocklock) X(pthread_mutex_unlock)                                             \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_timedrdlock)             \
    X(pthread_rwlock_clockrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock)             \
    X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock) X(pthread_rwlock_unlock)           \
    X(pthread_spin_lock) X(pthread_spin_trylock) X(pthread_spin_unlock)                            \
    X(mtx_lock) X(mtx_trylock) X(mtx_timedlock) X(mtx_unlock) X(cnd_wait) X(cnd_timedwait)         \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)
// clang-format on

#define AS_NUMBER(call) CALL_##call,
#define AS_NAME(call) #call,
enum call { CALL_old_cond_wait, CALL_old_cond_timedwait, FOR_EACH_CALL(AS_NUMBER) CALLS };
static const char *const call_names[CALLS] = {"pthread_cond_wait", "pthread_cond_timedwait",
                                              FOR_EACH_CALL(AS_NAME)};
static void *_Atomic next_calls[CALLS];

static __attribute__((cold)) void *resolve(enum call call) {
    int saved_errno = errno;
    void *found = NULL;
#if HAS_TWO_CONDITIONS
    /* Before glibc 2.36, dlsym() gives the older version, which has another pthread_cond_t. */
    if (call == CALL_pthread_cond_wait || call == CALL_pthread_cond_timedwait)
        found = dlvsym(RTLD_NEXT, call_names[call], "GLIBC_2.3.2");
    else if (call == CALL_old_cond_wait || call == CALL_old_cond_timedwait)
        found = dlvsym(RTLD_NEXT, call_names[call], "GLIBC_2.2.5");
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
#define NEXT_AS(function, call) ((__typeof__(&function))next_call(call))
#define NEXT(function) NEXT_AS(function, CALL_##function)

/* dlsym() takes the loader's lock, which could deadlock once the program holds locks of its own. */
__attribute__((constructor)) static void locks_start(void) {
    for (enum call call = 0; call < CALLS; call++)
        next_call(call);
}

/* These name the locks that are in no variable. */
static profd_site mutex_site = {.size = sizeof(profd_site), .name = "pthread_mutex"};
static profd_site rwlock_site = {.size = sizeof(profd_site), .name = "pthread_rwlock"};
static profd_site spin_lock_site = {.size = sizeof(profd_site), .name = "pthread_spinlock"};
static profd_site c11_mutex_site = {.size = sizeof(profd_site), .name = "mtx"};

struct claim {
    profd_site *site;
    void *lock;
    int mode;
    profd_stack stack;
    bool is_timed;
};
#define MUTEX(mutex) ((struct claim){&mutex_site, mutex, 0})
#define READER(rwlock) ((struct claim){&rwlock_site, rwlock, PROFD_LOCK_SHARED})
#define WRITER(rwlock) ((struct claim){&rwlock_site, rwlock, 0})
#define SPIN_LOCK(lock) ((struct claim){&spin_lock_site, (void *)(lock), 0})
#define C11_MUTEX(mutex) ((struct claim){&c11_mutex_site, mutex, 0})

/* Adds the stack of the program's call. Call it before the lock is tried, so that the walk does not
 * lengthen the hold. */
static inline __attribute__((always_inline)) struct claim with_stack(struct claim claim) {
    claim.stack = profd_stack_take(PROFD_WHOLE_STACK, __builtin_return_address(0));
    return claim;
}

static void record(struct claim claim, int step) {
    profd_lock_by_symbol(claim.site, (uintptr_t)claim.lock, claim.mode | step, claim.stack);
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
        record(claim, PROFD_LOCK_WAITING | (claim.is_timed ? PROFD_LOCK_TIMED : 0));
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

static struct claim timed(struct claim claim) {
    claim.is_timed = true;
    return claim;
}
#define TAKE_BY(clock, time, claim, try, call)                                                     \
    TAKE(timed(claim), is_deadline(clock, time) ? (try) : EINVAL, call)

/* Bits of glibc's `__kind`. */
enum { KIND_TYPE = 3, KIND_ROBUST = 16, KIND_INHERITS_PRIORITY = 32 };

/* The thread that holds a mutex which checks its owner; otherwise 0. */
static pid_t checked_owner(const pthread_mutex_t *mutex) {
    int kind = __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED), type = kind & KIND_TYPE;
    if (kind & (KIND_ROBUST | KIND_INHERITS_PRIORITY))
        return __atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
    return type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK
               ? __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED)
               : 0;
}

/* A release that libc is about to refuse must not end another thread's hold. */
static void record_release(struct claim claim) {
    static THREAD_LOCAL pid_t tid; /* read again on a mismatch, since fork() changes it */
    pid_t owner = checked_owner(claim.lock);
    if (!owner || owner == tid || owner == (tid = gettid()))
        record((struct claim){claim.site, claim.lock}, PROFD_LOCK_RELEASED);
}

/* glibc's trylock leaves an unrecoverable robust mutex locked, and the next caller would hang. A
 * deadline that has passed does the same job without that. */
static int try_mutex(pthread_mutex_t *mutex) {
    if (!(__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & KIND_ROBUST))
        return NEXT(pthread_mutex_trylock)(mutex);
    int result = NEXT(pthread_mutex_timedlock)(mutex, &(struct timespec){0});
    return result == ETIMEDOUT ? EBUSY : result;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return TAKE(MUTEX(mutex), try_mutex(mutex), NEXT(pthread_mutex_lock)(mutex));
}

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    return TRY(MUTEX(mutex), NEXT(pthread_mutex_trylock)(mutex));
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime) {
    return TAKE_BY(CLOCK_REALTIME, abstime, MUTEX(mutex), try_mutex(mutex),
                   NEXT(pthread_mutex_timedlock)(mutex, abstime));
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                   const struct timespec *abstime) {
    return TAKE_BY(clockid, abstime, MUTEX(mutex), try_mutex(mutex),
                   NEXT(pthread_mutex_clocklock)(mutex, clockid, abstime));
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    record_release(MUTEX(mutex));
    return NEXT(pthread_mutex_unlock)(mutex);
}

EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock) {
    return TAKE(READER(rwlock), NEXT(pthread_rwlock_tryrdlock)(rwlock),
                NEXT(pthread_rwlock_rdlock)(rwlock));
}

EXPORT int pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock) {
    return TRY(READER(rwlock), NEXT(pthread_rwlock_tryrdlock)(rwlock));
}

EXPORT int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
    return TAKE_BY(CLOCK_REALTIME, abstime, READER(rwlock), NEXT(pthread_rwlock_tryrdlock)(rwlock),
                   NEXT(pthread_rwlock_timedrdlock)(rwlock, abstime));
}

EXPORT int pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                      const struct timespec *abstime) {
    return TAKE_BY(clockid, abstime, READER(rwlock), NEXT(pthread_rwlock_tryrdlock)(rwlock),
                   NEXT(pthread_rwlock_clockrdlock)(rwlock, clockid, abstime));
}

EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock) {
    return TAKE(WRITER(rwlock), NEXT(pthread_rwlock_trywrlock)(rwlock),
                NEXT(pthread_rwlock_wrlock)(rwlock));
}

EXPORT int pthread_rwlock_trywrlock(pthread_rwlock_t *rwlock) {
    return TRY(WRITER(rwlock), NEXT(pthread_rwlock_trywrlock)(rwlock));
}

EXPORT int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *abstime) {
    return TAKE_BY(CLOCK_REALTIME, abstime, WRITER(rwlock), NEXT(pthread_rwlock_trywrlock)(rwlock),
                   NEXT(pthread_rwlock_timedwrlock)(rwlock, abstime));
}

EXPORT int pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                      const struct timespec *abstime) {
    return TAKE_BY(clockid, abstime, WRITER(rwlock), NEXT(pthread_rwlock_trywrlock)(rwlock),
                   NEXT(pthread_rwlock_clockwrlock)(rwlock, clockid, abstime));
}

/* The caller holds the lock, so if it has a writer, that is the caller. */
EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *rwlock) {
    bool writes = __atomic_load_n(&rwlock->__data.__cur_writer, __ATOMIC_RELAXED);
    record(writes ? WRITER(rwlock) : READER(rwlock), PROFD_LOCK_RELEASED);
    return NEXT(pthread_rwlock_unlock)(rwlock);
}

EXPORT int pthread_spin_lock(pthread_spinlock_t *lock) {
    return TAKE(SPIN_LOCK(lock), NEXT(pthread_spin_trylock)(lock), NEXT(pthread_spin_lock)(lock));
}

EXPORT int pthread_spin_trylock(pthread_spinlock_t *lock) {
    return TRY(SPIN_LOCK(lock), NEXT(pthread_spin_trylock)(lock));
}

EXPORT int pthread_spin_unlock(pthread_spinlock_t *lock) {
    record(SPIN_LOCK(lock), PROFD_LOCK_RELEASED);
    return NEXT(pthread_spin_unlock)(lock);
}

static_assert(thrd_success == 0, "is_acquired() also judges C11's results");

/* A library may bring its own C11 threads, with other types and results. Calls to those are only
 * passed on, and the pthread locks inside them are recorded. */
static bool c11_is_libcs(void) {
    static _Atomic enum { UNKNOWN, OF_LIBC, OF_ANOTHER } origin;
    struct dl_find_object c11, libc;
    if (origin == UNKNOWN)
        origin = _dl_find_object(next_call(CALL_mtx_lock), &c11) == 0 &&
                         _dl_find_object(next_call(CALL_pthread_cond_clockwait), &libc) == 0 &&
                         c11.dlfo_link_map == libc.dlfo_link_map
                     ? OF_LIBC
                     : OF_ANOTHER;
    return origin == OF_LIBC;
}

static int try_c11_mutex(mtx_t *mutex) {
    int result = NEXT(mtx_trylock)(mutex);
    return result == thrd_busy ? EBUSY : result;
}

EXPORT int mtx_lock(mtx_t *mutex) {
    if (!c11_is_libcs())
        return NEXT(mtx_lock)(mutex);
    return TAKE(C11_MUTEX(mutex), try_c11_mutex(mutex), NEXT(mtx_lock)(mutex));
}

EXPORT int mtx_trylock(mtx_t *mutex) {
    if (!c11_is_libcs())
        return NEXT(mtx_trylock)(mutex);
    return TRY(C11_MUTEX(mutex), NEXT(mtx_trylock)(mutex));
}

EXPORT int mtx_timedlock(mtx_t *mutex, const struct timespec *time_point) {
    if (!c11_is_libcs())
        return NEXT(mtx_timedlock)(mutex, time_point);
    return TAKE_BY(CLOCK_REALTIME, time_point, C11_MUTEX(mutex), try_c11_mutex(mutex),
                   NEXT(mtx_timedlock)(mutex, time_point));
}

EXPORT int mtx_unlock(mtx_t *mutex) {
    if (!c11_is_libcs())
        return NEXT(mtx_unlock)(mutex);
    record_release(C11_MUTEX(mutex));
    return NEXT(mtx_unlock)(mutex);
}

static void record_taken_again(void *claim) {
    record(*(struct claim *)claim, PROFD_LOCK_ACQUIRED);
}

/* A thread that is cancelled in the wait holds the mutex again when its cleanup handlers run. */
static int wait_on(enum call call, void *cond, struct claim claim, clockid_t clock,
                   const struct timespec *time) {
    int result;
    bool is_c11 = call == CALL_cnd_wait || call == CALL_cnd_timedwait;
    record_release(claim);
    pthread_cleanup_push(record_taken_again, &claim);
    if (call == CALL_pthread_cond_wait || call == CALL_old_cond_wait)
        result = NEXT_AS(pthread_cond_wait, call)(cond, claim.lock);
    else if (call == CALL_pthread_cond_timedwait || call == CALL_old_cond_timedwait)
        result = NEXT_AS(pthread_cond_timedwait, call)(cond, claim.lock, time);
    else if (call == CALL_pthread_cond_clockwait)
        result = NEXT(pthread_cond_clockwait)(cond, claim.lock, clock, time);
    else if (call == CALL_cnd_wait)
        result = NEXT(cnd_wait)(cond, claim.lock);
    else
        result = NEXT(cnd_timedwait)(cond, claim.lock, time);
    pthread_cleanup_pop(is_c11 || (result != EPERM && result != ENOTRECOVERABLE));
    return result;
}

EXPORT int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex) {
    return wait_on(CALL_pthread_cond_wait, cond, with_stack(MUTEX(mutex)), CLOCK_REALTIME, NULL);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
                                  const struct timespec *abstime) {
    return wait_on(CALL_pthread_cond_timedwait, cond, with_stack(MUTEX(mutex)), CLOCK_REALTIME,
                   abstime);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock_id,
                                  const struct timespec *abstime) {
    return wait_on(CALL_pthread_cond_clockwait, cond, with_stack(MUTEX(mutex)), clock_id, abstime);
}

EXPORT int cnd_wait(cnd_t *cond, mtx_t *mutex) {
    if (!c11_is_libcs())
        return NEXT(cnd_wait)(cond, mutex);
    return wait_on(CALL_cnd_wait, cond, with_stack(C11_MUTEX(mutex)), CLOCK_REALTIME, NULL);
}

EXPORT int cnd_timedwait(cnd_t *cond, mtx_t *mutex, const struct timespec *time_point) {
    if (!c11_is_libcs())
        return NEXT(cnd_timedwait)(cond, mutex, time_point);
    return wait_on(CALL_cnd_timedwait, cond, with_stack(C11_MUTEX(mutex)), CLOCK_REALTIME,
                   time_point);
}

#if HAS_TWO_CONDITIONS
/* Programs that are bound to these have another pthread_cond_t. */
EXPORT int old_cond_wait(void *cond, pthread_mutex_t *mutex);
EXPORT int old_cond_timedwait(void *cond, pthread_mutex_t *mutex, const struct timespec *abstime);
__asm__(".symver old_cond_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

int old_cond_wait(void *cond, pthread_mutex_t *mutex) {
    return wait_on(CALL_old_cond_wait, cond, with_stack(MUTEX(mutex)), CLOCK_REALTIME, NULL);
}

int old_cond_timedwait(void *cond, pthread_mutex_t *mutex, const struct timespec *abstime) {
    return wait_on(CALL_old_cond_timedwait, cond, with_stack(MUTEX(mutex)), CLOCK_REALTIME,
                   abstime);
}
#endif
