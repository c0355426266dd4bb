/* A game with one slow frame, in which it waits for its loader: small-game [FRAMES]. With 0 frames
 * it runs until the file "stop" exists. Its names would do harm as markup or as globs. */
#include <profd/profd.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MARKUP "<img src=x onerror=alert(1)>"

enum { SLOW_FRAME = 12, SLOW_US = 60000, STACK_DEPTH = 4 };

static pthread_mutex_t map_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;
static atomic_long waits_begun;
static char blocks[64];

static void compute(long microseconds) {
    for (clock_t until = clock() + microseconds; clock() < until;)
        continue;
}

static void lock_map(void) {
    PROFD_LOCK_STACK("map lock", &map_lock, PROFD_LOCK_WAITING, STACK_DEPTH);
    waits_begun++;
    pthread_mutex_lock(&map_lock);
    PROFD_LOCK_STACK("map lock", &map_lock, PROFD_LOCK_ACQUIRED, STACK_DEPTH);
}

static void unlock_map(void) {
    PROFD_LOCK("map lock", &map_lock, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&map_lock);
}

static void *load(void *unused) {
    profd_thread_name("<b>loader</b>");
    PROFD_ZONE("rebuild_map");
    lock_map();
    long own_wait = waits_begun;
    sem_post(&is_held);
    profd_message_with_stack(PROFD_HERE(), PROFD_ERROR, 0, "cannot read " MARKUP, PROFD_TO_NUL,
                             profd_stack_take(STACK_DEPTH, NULL));
    while (waits_begun == own_wait)
        usleep(100);
    usleep(SLOW_US);
    unlock_map();
    return unused;
}

static __attribute__((noinline)) void update(long frame) {
    PROFD_ZONE_AS(zone, "update");
    PROFD_TEXT(zone, "level " MARKUP);
    PROFD_VALUE(zone, frame);
    PROFD_ATTR(zone, "id", INT64_MAX);
    PROFD_ATTR(zone, MARKUP, "a, \"b\"}");
    PROFD_STACK(zone, STACK_DEPTH);
    {
        PROFD_ZONE("find_path");
        lock_map();
        compute(100 + frame % 7 * 30);
        unlock_map();
    }
    for (int i = 0; i < 3; i++) {
        PROFD_ZONE(MARKUP " [a]*");
        compute(40 + (frame + i) % 5 * 40);
    }
}

static void play(long frame) {
    pthread_t loader;
    bool is_slow = frame == SLOW_FRAME && pthread_create(&loader, NULL, load, NULL) == 0;
    if (is_slow)
        sem_wait(&is_held);
    profd_span request = PROFD_SPAN_BEGIN("request");
    update(frame);
    PROFD_SPAN_END(request);
    if (is_slow)
        pthread_join(loader, NULL);
    PROFD_ZONE("draw");
    PROFD_PLOT("sprites", frame % 9);
    PROFD_LOG(PROFD_INFO, 0, "drew frame %ld", frame);
    if (frame < (long)sizeof(blocks))
        PROFD_ALLOC_STACK("heap", &blocks[frame], 1000, STACK_DEPTH);
    usleep(1000);
}

int main(int argc, char **argv) {
    long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 30;
    profd_thread_name("main");
    sem_init(&is_held, 0, 0);
    PROFD_FRAME();
    for (long frame = 1; frames ? frame <= frames : access("stop", F_OK) != 0; frame++) {
        play(frame);
        PROFD_FRAME();
    }
    return 0;
}
