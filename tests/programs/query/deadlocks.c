/* Each thread plays its lock events on made-up locks, in the order written here, and then stays. */
#include "scenes.h"

enum { ACQUIRED = PROFD_LOCK_ACQUIRED, WAITING = PROFD_LOCK_WAITING, SHARED = PROFD_LOCK_SHARED };
enum { RELEASED = PROFD_LOCK_RELEASED, FAILED = PROFD_LOCK_FAILED };

static sem_t played, may_go_on;

/* A lock's name is a string literal, and its address too. */
static void step(const char *lock, int what) {
    profd_lock(NULL, lock, PROFD_TO_NUL, (uintptr_t)lock, what);
}

static void stay(void) {
    sem_post(&played);
    for (;;)
        pause();
}

#define THREAD(name, ...)                                                                          \
    static void name(void) {                                                                       \
        __VA_ARGS__;                                                                               \
    }
#define PLAY(name) (thread_start(#name, name), sem_wait(&played))

THREAD(one, step("a", ACQUIRED), step("b", WAITING), stay())
THREAD(two, step("b", ACQUIRED), step("c", WAITING), stay())
THREAD(three, step("c", ACQUIRED), step("a", WAITING), stay())
THREAD(outsider, step("a", WAITING), stay())
THREAD(idle_reader, step("table", ACQUIRED | SHARED), stay())
THREAD(reader, step("table", ACQUIRED | SHARED), step("log", WAITING), stay())
THREAD(writer, step("log", ACQUIRED), step("table", WAITING), stay())
THREAD(again, step("own", ACQUIRED), step("own", WAITING), stay())
THREAD(quitter, step("left", ACQUIRED))
THREAD(heir, step("left", WAITING), stay())
THREAD(rereader, step("fair", ACQUIRED | SHARED), sem_post(&played), sem_wait(&may_go_on),
       step("fair", WAITING | SHARED), stay())
THREAD(queued, step("fair", WAITING), stay())

static void start_scene(void) {
    sem_init(&played, 0, 0);
    sem_init(&may_go_on, 0, 0);
}

/* With a size, it stays for that many seconds. */
SCENE(deadlocks) {
    start_scene();
    PLAY(one), PLAY(two), PLAY(three), PLAY(outsider);
    PLAY(idle_reader), PLAY(reader), PLAY(writer);
    PLAY(again);
    thread_run("quitter", quitter);
    PLAY(heir), PLAY(heir);
    PLAY(rereader), PLAY(queued);
    sem_post(&may_go_on);
    sem_wait(&played);
    sleep_ms(150 + 1000 * scene_size);
}

THREAD(sleeper, step("slow", ACQUIRED), stay())
THREAD(patient, step("slow", WAITING), stay())
THREAD(left_reader, step("x", ACQUIRED | SHARED), step("y", WAITING | SHARED), stay())
THREAD(right_reader, step("y", ACQUIRED | SHARED), step("x", WAITING | SHARED), stay())
THREAD(consumer, step("slot", RELEASED))
THREAD(producer, step("slot", ACQUIRED), thread_run("consumer", consumer), step("slot", ACQUIRED),
       step("slot", WAITING), stay())
THREAD(stubborn, step("p", ACQUIRED), step("q", WAITING), stay())
THREAD(yielding, step("q", ACQUIRED), step("p", WAITING), sem_post(&played), sem_wait(&may_go_on),
       step("p", FAILED), stay())
THREAD(untimed, step("r", ACQUIRED), step("s", WAITING), stay())
THREAD(timed, step("s", ACQUIRED), step("r", WAITING | PROFD_LOCK_TIMED), stay())

/* Waits that look like deadlocks. The message is sent while a cycle lasts that then comes apart. */
SCENE(long_waits) {
    start_scene();
    PLAY(sleeper), PLAY(patient);
    PLAY(left_reader), PLAY(right_reader);
    PLAY(producer);
    PLAY(stubborn), PLAY(yielding);
    PLAY(untimed), PLAY(timed);
    sleep_ms(150);
    PROFD_MESSAGE("in a cycle");
    sem_post(&may_go_on);
    sem_wait(&played);
}
