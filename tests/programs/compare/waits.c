/* waits: in each scene, the main thread makes a few quick calls of a zone of that name, and
 * one that is held up for HITCH_US by something else. */
#include <profd/profd.h>

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>
#include <unistd.h>

enum { HITCH_US = 400000, USUAL_CALLS = 5, SCAN_US = 40000 };

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t ready, go, done, relayed, finish;
static atomic_bool is_over;
static pthread_t threads[4];
static int n_threads;

static void start(void *(*work)(void *), const char *name) {
    pthread_create(&threads[n_threads++], NULL, work, (void *)name);
    sem_wait(&ready);
}

static void begin_thread(const char *name) {
    profd_thread_name(name);
    sem_post(&ready);
}

static void take(const char *name, pthread_mutex_t *mutex) {
    profd_lock(NULL, name, PROFD_TO_NUL, (uintptr_t)mutex, PROFD_LOCK_WAITING);
    if (mutex == &inner)
        sem_post(&relayed);
    pthread_mutex_lock(mutex);
    profd_lock(NULL, name, PROFD_TO_NUL, (uintptr_t)mutex, PROFD_LOCK_ACQUIRED);
}

static void give(const char *name, pthread_mutex_t *mutex) {
    profd_lock(NULL, name, PROFD_TO_NUL, (uintptr_t)mutex, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(mutex);
}

static void slow_job(const char *name) {
    sem_wait(&go);
    profd_zone zone = PROFD_BEGIN("job");
    PROFD_TEXT(zone, name);
    PROFD_VALUE(zone, 7);
    usleep(HITCH_US);
    PROFD_END(zone);
}

static void *hold_inner(void *name) {
    take("inner", &inner);
    begin_thread(name);
    slow_job(name);
    give("inner", &inner);
    return NULL;
}

static void *hold_outer(void *name) {
    PROFD_ZONE("flush");
    take("outer", &outer);
    begin_thread(name);
    take("inner", &inner);
    give("inner", &inner);
    give("outer", &outer);
    return NULL;
}

/* The holder of `outer` has been waiting for `inner` since before the call. */
static void prepare_locks(void) {
    start(hold_inner, "disk");
    start(hold_outer, "flusher");
    sem_wait(&relayed);
    sem_wait(&relayed);
}

static void wait_for_locks(void) {
    sem_post(&go);
    take("outer", &outer);
    give("outer", &outer);
}

static void *work(void *name) {
    begin_thread(name);
    slow_job(name);
    sem_post(&done);
    sem_wait(&finish);
    return NULL;
}

static void prepare_worker(void) {
    start(work, "worker");
}

static void wait_for_worker(void) {
    sem_post(&go);
    sem_wait(&done);
}

/* The job is in no zone, so that only the flow tells. */
static void *reply(void *name) {
    begin_thread(name);
    sem_wait(&go);
    PROFD_FLOW("request", 1, PROFD_FLOW_PASS);
    usleep(HITCH_US);
    sem_post(&done);
    return NULL;
}

static void prepare_flow(void) {
    start(reply, "server");
}

static void wait_for_flow(void) {
    PROFD_FLOW("request", 1, PROFD_FLOW_START);
    wait_for_worker();
    PROFD_FLOW("request", 1, PROFD_FLOW_FINISH);
}

static void *signal_condition(void *name) {
    begin_thread(name);
    slow_job(name);
    take("outer", &outer);
    is_over = true;
    pthread_cond_signal(&changed);
    give("outer", &outer);
    return NULL;
}

static void prepare_condition(void) {
    start(signal_condition, "producer");
}

static void wait_for_condition(void) {
    take("outer", &outer);
    sem_post(&go);
    PROFD_LOCK("outer", &outer, PROFD_LOCK_RELEASED);
    while (!is_over)
        pthread_cond_wait(&changed, &outer);
    PROFD_LOCK("outer", &outer, PROFD_LOCK_ACQUIRED);
    give("outer", &outer);
}

static void *idle(void *name) {
    PROFD_ZONE("idle");
    begin_thread(name);
    sem_wait(&finish);
    return NULL;
}

/* Its zone ends just after the sleep, which makes it look like the cause. */
static void prepare_bystander(void) {
    start(idle, "bystander");
}

static void sleep_alone(void) {
    usleep(HITCH_US);
}

static void *spin(void *name) {
    begin_thread(name);
    while (!is_over)
        continue;
    return NULL;
}

static void prepare_rivals(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    start(spin, "rival");
    start(spin, "rival");
}

static long cpu_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static __attribute__((noinline)) void scan_all_keys(void) {
    for (long end = cpu_us() + SCAN_US; cpu_us() < end;)
        continue;
}

static const struct {
    const char *name;
    void (*prepare)(void), (*hitch)(void);
} scenes[] = {
    {"locks", prepare_locks, wait_for_locks},  {"worker", prepare_worker, wait_for_worker},
    {"flow", prepare_flow, wait_for_flow},     {"condition", prepare_condition, wait_for_condition},
    {"sleep", prepare_bystander, sleep_alone}, {"scan", prepare_rivals, scan_all_keys},
};

static void call(const char *name, void (*hitch)(void)) {
    profd_zone zone = PROFD_BEGIN_SIZED(name, PROFD_TO_NUL);
    PROFD_TEXT(zone, hitch ? "the slow one" : "usual");
    if (hitch)
        hitch();
    PROFD_END(zone);
}

int main(void) {
    profd_thread_name("main");
    for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        sem_t *semaphores[] = {&ready, &go, &done, &relayed, &finish};
        for (size_t s = 0; s < sizeof(semaphores) / sizeof(semaphores[0]); s++)
            sem_init(semaphores[s], 0, 0);
        is_over = false;
        for (int usual = 0; usual < USUAL_CALLS; usual++)
            call(scenes[i].name, NULL);
        scenes[i].prepare();
        call(scenes[i].name, scenes[i].hitch);
        is_over = true;
        sem_post(&finish);
        while (n_threads)
            pthread_join(threads[--n_threads], NULL);
    }
    return 0;
}
