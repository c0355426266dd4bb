/* game ZONES [paced]: four threads share the frames of a made-up game, until they have written that
 * many zones. Paced, it has 60 frames and 10 million zones a second; otherwise it never waits. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, SYSTEMS = 6, KINDS_OF_ENTITY = 8, NAMES = 1000, MAX_DEPTH = 8 };
enum { FRAMES_A_SECOND = 60, ZONES_A_FRAME = 10000000 / FRAMES_A_SECOND / THREADS + 1 };
enum { FRAMES_A_HITCH = 500, HITCH_US = 20000, NS_A_SECOND = 1000000000 };

struct worker {
    uint32_t number, random;
    long zones;
};

static profd_site sites[NAMES];
static long frames;
static bool is_paced;
static pthread_barrier_t frame_is_done;

static uint32_t hash(uint32_t value) {
    return (uint32_t)((value + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 29);
}

static profd_zone begin(struct worker *worker, uint32_t id) {
    worker->zones++;
    return profd_zone_begin(&sites[id % NAMES]);
}

/* A call's id fixes its name and its callees, so the call tree is finite, as a real program's is.
 */
static void call(struct worker *worker, uint32_t id, int depth) {
    profd_zone zone = begin(worker, id);
    uint32_t callees = depth == MAX_DEPTH ? 0 : (id >> 16) % 3 + (depth < 2);
    for (uint32_t callee = 0; callee < callees; callee++)
        call(worker, hash(id + callee), depth + 1);
    profd_zone_end(zone);
}

/* Updates entities, a kind at a time, until the thread has written @zones in all. */
static void run_system(struct worker *worker, uint32_t id, long zones) {
    profd_zone zone = begin(worker, id);
    while (worker->zones < zones) {
        uint32_t random = worker->random = hash(worker->random + (uint32_t)worker->zones);
        uint32_t kind = hash(id + random % KINDS_OF_ENTITY);
        profd_zone batch = begin(worker, kind);
        for (uint32_t left = (random >> 8) % 64 + 1; left > 0 && worker->zones < zones; left--)
            call(worker, hash(kind), 0);
        profd_zone_end(batch);
    }
    profd_zone_end(zone);
}

static void submit(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    PROFD_LOCK("queue", &mutex, PROFD_LOCK_WAITING);
    pthread_mutex_lock(&mutex);
    PROFD_LOCK("queue", &mutex, PROFD_LOCK_ACQUIRED);
    PROFD_LOCK("queue", &mutex, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&mutex);
}

static void end_frame(const struct worker *worker, long frame, struct timespec *deadline) {
    PROFD_PLOT("entities", worker->random % 1000);
    if (frame % FRAMES_A_HITCH == FRAMES_A_HITCH - 1) {
        PROFD_ZONE("load level");
        PROFD_MESSAGE("loading level %ld", frame / FRAMES_A_HITCH);
        usleep(HITCH_US);
    }
    long next_ns = deadline->tv_nsec + NS_A_SECOND / FRAMES_A_SECOND;
    *deadline = (struct timespec){deadline->tv_sec + next_ns / NS_A_SECOND, next_ns % NS_A_SECOND};
    if (is_paced)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, deadline, NULL);
    PROFD_FRAME();
}

static void *work(void *data) {
    struct worker own = {.number = *(uint32_t *)data}, *worker = &own;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    if (worker->number > 0)
        profd_thread_name("worker");
    for (long frame = 0; frame < frames; frame++) {
        pthread_barrier_wait(&frame_is_done);
        profd_zone update = begin(worker, worker->number);
        for (uint32_t system = 0; system < SYSTEMS; system++)
            run_system(worker, hash(worker->number * SYSTEMS + system),
                       (frame * SYSTEMS + system + 1) * ZONES_A_FRAME / SYSTEMS);
        submit();
        profd_zone_end(update);
        pthread_barrier_wait(&frame_is_done);
        if (worker->number == 0)
            end_frame(worker, frame, &deadline);
    }
    return NULL;
}

static void name_sites(void) {
    static const char *const classes[] = {"Physics", "Render", "Script", "Audio", "Path", "Net"};
    static const char *const verbs[] = {"update", "cull", "solve", "sort", "blend", "load", "send"};
    static char names[NAMES][32];
    for (int i = 0; i < NAMES; i++) {
        snprintf(names[i], sizeof(names[i]), "%s::%s_%d", classes[i % 6], verbs[i % 7], i);
        sites[i] = (profd_site){.size = sizeof(profd_site), .name = names[i], .file = __FILE__};
    }
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    frames = strtol(argv[1], NULL, 10) / THREADS / ZONES_A_FRAME + 1;
    is_paced = argc > 2;
    name_sites();
    profd_thread_name("main"); /* before the others start, so that its track is the first */
    pthread_barrier_init(&frame_is_done, NULL, THREADS);
    pthread_t threads[THREADS];
    uint32_t numbers[THREADS] = {0};
    for (uint32_t i = 1; i < THREADS; i++) {
        numbers[i] = i;
        if (pthread_create(&threads[i], NULL, work, &numbers[i]) != 0)
            return 1;
    }
    work(&numbers[0]);
    for (int i = 1; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
