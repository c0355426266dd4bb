#include "scenes.h"

#include <signal.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t announced, may_go;
static struct moment asked, got;

static void wait_for_queue(void) {
    PROFD_ZONE("consume");
    PROFD_LOCK("queue", &mutex, PROFD_LOCK_FAILED);
    asked = MOMENT(PROFD_LOCK("queue", &mutex, PROFD_LOCK_WAITING));
    sem_post(&announced);
    pthread_mutex_lock(&mutex);
    got = MOMENT(PROFD_LOCK("queue", &mutex, PROFD_LOCK_ACQUIRED));
    PROFD_LOCK("queue", &mutex, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&mutex);
}

SCENE(contention) {
    sem_init(&announced, 0, 0);
    for (int i = 0; i < 5; i++) {
        PROFD_ZONE("peek");
        PROFD_LOCK("queue", &mutex, PROFD_LOCK_WAITING);
        PROFD_LOCK("queue", &mutex, PROFD_LOCK_ACQUIRED);
        PROFD_LOCK("queue", &mutex, PROFD_LOCK_RELEASED);
    }
    PROFD_ZONE("refill");
    pthread_mutex_lock(&mutex);
    struct moment taken = MOMENT(PROFD_LOCK("queue", &mutex, PROFD_LOCK_ACQUIRED));
    pthread_t consumer = thread_start("consumer", wait_for_queue);
    sem_wait(&announced);
    sleep_ms(20);
    struct moment released = MOMENT(PROFD_LOCK("queue", &mutex, PROFD_LOCK_RELEASED));
    pthread_mutex_unlock(&mutex);
    pthread_join(consumer, NULL);
    print_interval("wait", asked, got);
    print_interval("hold", taken, released);
    print_interval("blocking", asked, released);
}

static void read_table(void) {
    PROFD_ZONE("read");
    PROFD_LOCK("table", AT(1), PROFD_LOCK_WAITING | PROFD_LOCK_SHARED);
    PROFD_LOCK("table", AT(1), PROFD_LOCK_ACQUIRED | PROFD_LOCK_SHARED);
    sem_post(&announced);
    sem_wait(&may_go);
    PROFD_LOCK("table", AT(1), PROFD_LOCK_RELEASED);
}

/* Three readers overlap, and a writer waits for them all. */
SCENE(readers) {
    pthread_t readers[3];
    sem_init(&announced, 0, 0);
    sem_init(&may_go, 0, 0);
    for (int i = 0; i < 3; i++) {
        readers[i] = thread_start("reader", read_table);
        sem_wait(&announced);
    }
    PROFD_ZONE("write");
    PROFD_LOCK("table", AT(1), PROFD_LOCK_WAITING);
    struct moment waiting = MOMENT(), freed;
    sleep_ms(10);
    freed = MOMENT();
    for (int i = 0; i < 3; i++)
        sem_post(&may_go);
    for (int i = 0; i < 3; i++)
        pthread_join(readers[i], NULL);
    PROFD_LOCK("table", AT(1), PROFD_LOCK_ACQUIRED);
    PROFD_LOCK("table", AT(1), PROFD_LOCK_RELEASED);
    print_interval("blocked", waiting, freed);
}

static void release_baton(void) {
    PROFD_LOCK("baton", AT(5), PROFD_LOCK_RELEASED);
}

SCENE(odd_locks) {
    PROFD_ZONE("odd");
    struct moment first = MOMENT(PROFD_LOCK("recursive", AT(1), PROFD_LOCK_ACQUIRED));
    for (int i = 0; i < 2; i++) {
        PROFD_LOCK("recursive", AT(1), PROFD_LOCK_WAITING);
        PROFD_LOCK("recursive", AT(1), PROFD_LOCK_ACQUIRED);
    }
    for (int i = 0; i < 2; i++) {
        sleep_ms(2);
        PROFD_LOCK("recursive", AT(1), PROFD_LOCK_RELEASED);
    }
    sleep_ms(2);
    print_interval("hold", first, MOMENT(PROFD_LOCK("recursive", AT(1), PROFD_LOCK_RELEASED)));
    for (int i = 0; i < 3; i++) {
        PROFD_LOCK("twin", AT(2 + i % 2), PROFD_LOCK_ACQUIRED);
        PROFD_LOCK("twin", AT(2 + i % 2), PROFD_LOCK_RELEASED);
        PROFD_LOCK("tenant", AT(2), PROFD_LOCK_ACQUIRED);
        PROFD_LOCK("tenant", AT(2), PROFD_LOCK_RELEASED);
    }
    for (int i = 0; i < 2; i++)
        PROFD_LOCK("never taken", AT(4), PROFD_LOCK_RELEASED);
    PROFD_LOCK("baton", AT(5), PROFD_LOCK_ACQUIRED);
    thread_run("runner", release_baton);
    PROFD_LOCK("forgotten", AT(6), PROFD_LOCK_ACQUIRED);
    PROFD_LOCK("forgotten", AT(6), 63);
}

static void join_crowd(void) {
    PROFD_LOCK("door", &mutex, PROFD_LOCK_WAITING);
    sem_post(&announced);
    pthread_mutex_lock(&mutex);
    PROFD_LOCK("door", &mutex, PROFD_LOCK_ACQUIRED);
    PROFD_LOCK("door", &mutex, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&mutex);
}

SCENE(crowd) {
    static pthread_t threads[1000];
    sem_init(&announced, 0, 0);
    PROFD_ZONE("doorman");
    pthread_mutex_lock(&mutex);
    PROFD_LOCK("door", &mutex, PROFD_LOCK_ACQUIRED);
    for (int i = 0; i < 1000; i++)
        threads[i] = thread_start("guest", join_crowd);
    for (int i = 0; i < 1000; i++)
        sem_wait(&announced);
    sleep_ms(10);
    PROFD_LOCK("door", &mutex, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&mutex);
    for (int i = 0; i < 1000; i++)
        pthread_join(threads[i], NULL);
}

static void save_for_ever(void) {
    PROFD_ZONE("save");
    PROFD_LOCK("journal", AT(2), PROFD_LOCK_ACQUIRED);
    PROFD_LOCK("index", AT(1), PROFD_LOCK_WAITING);
    sem_post(&announced);
    pause();
}

/* Two threads deadlock. Between the saver's last event and the kill come scene_size zones. */
SCENE(deadlock) {
    sem_init(&announced, 0, 0);
    PROFD_ZONE("serve");
    for (int i = 1; i <= 20; i++) {
        PROFD_ZONE("request");
        PROFD_LOCK("cache", AT(3), PROFD_LOCK_ACQUIRED);
        PROFD_PLOT("requests", i);
        PROFD_MESSAGE("request %d", i);
        PROFD_LOCK("cache", AT(3), PROFD_LOCK_RELEASED);
    }
    PROFD_LOCK("index", AT(1), PROFD_LOCK_ACQUIRED);
    thread_start("saver", save_for_ever);
    sem_wait(&announced);
    for (long i = 0; i < scene_size; i++) {
        PROFD_ZONE("spin");
    }
    /* A process that the daemon never saw alive would end at its last event. */
    if (system("profctl runs >/dev/null") != 0)
        exit(1);
    struct moment began = MOMENT(PROFD_BEGIN("compact"));
    PROFD_LOG(PROFD_ERROR, 0, "journal is stuck");
    PROFD_LOCK("journal", AT(2), PROFD_LOCK_WAITING);
    sleep_ms(10);
    print_interval("compact", began, MOMENT());
    raise(SIGKILL);
}

/* One lock is taken at the start and never released, while another is busy throughout. */
SCENE(old_hold) {
    PROFD_LOCK("old", AT(1), PROFD_LOCK_ACQUIRED);
    for (long i = 0; i < scene_size; i++) {
        PROFD_LOCK("busy", AT(2), PROFD_LOCK_ACQUIRED);
        PROFD_LOCK("busy", AT(2), PROFD_LOCK_RELEASED);
        /* Text that does not compress fills the store quickly. */
        char noise[4096];
        for (size_t at = 0; at < sizeof(noise); at++)
            noise[at] = (char)('0' + random() % 64);
        profd_message(NULL, PROFD_TRACE, 0, noise, sizeof(noise));
    }
}

/* A mutex in each of scene_size objects. The first is held throughout, and the rest for a moment.
 */
SCENE(object_locks) {
    PROFD_LOCK("first", AT(1), PROFD_LOCK_ACQUIRED);
    for (long i = 2; i <= scene_size; i++) {
        PROFD_LOCK("object", AT(i), PROFD_LOCK_WAITING);
        PROFD_LOCK("object", AT(i), PROFD_LOCK_ACQUIRED);
        PROFD_LOCK("object", AT(i), PROFD_LOCK_RELEASED);
    }
}
