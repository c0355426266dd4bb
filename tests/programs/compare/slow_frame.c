/* slow-frame CAUSE: 40 frames on the real clock, of which the 25th is at least 400 ms slow for
 * CAUSE: calls, child, lock, sleep, bare (a sleep outside all zones) or hang (it never ends). With
 * "wait", the program stays after its frames. */
#include <profd/profd.h>

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FRAMES = 40, SLOW_FRAME = 25, HITCH_US = 400000, STEP_US = 50, USUAL_STEPS = 6 };
enum { LONGEST_WAIT_S = 120 };

static const char *cause = "";
static int frame;
static pthread_mutex_t nav_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t taken, wanted;

static bool is_planted(const char *name) {
    return frame == SLOW_FRAME && strcmp(cause, name) == 0;
}

static long now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void work(long us) {
    for (long end = now_us() + us; now_us() < end;)
        continue;
}

static void *load(void *unused) {
    profd_thread_name("loader");
    PROFD_ZONE("rebuild_nav");
    pthread_mutex_lock(&nav_lock);
    PROFD_LOCK("nav_lock", &nav_lock, PROFD_LOCK_ACQUIRED);
    usleep(20000); /* so that it was taken well before the wait */
    sem_post(&taken);
    sem_wait(&wanted);
    usleep(HITCH_US);
    PROFD_LOCK("nav_lock", &nav_lock, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&nav_lock);
    return unused;
}

static void use_nav(void) {
    PROFD_LOCK("nav_lock", &nav_lock, PROFD_LOCK_WAITING);
    if (is_planted("lock"))
        sem_post(&wanted);
    pthread_mutex_lock(&nav_lock);
    PROFD_LOCK("nav_lock", &nav_lock, PROFD_LOCK_ACQUIRED);
    PROFD_LOCK("nav_lock", &nav_lock, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&nav_lock);
}

static void update(void) {
    PROFD_FUNCTION();
    use_nav();
    int steps = is_planted("calls") ? HITCH_US / STEP_US : USUAL_STEPS;
    PROFD_PLOT("agents", steps);
    PROFD_PLOT("frame number", frame);
    for (int step = 0; step < steps; step++) {
        PROFD_ZONE("pathfind");
        work(STEP_US);
    }
}

static void render(void) {
    PROFD_FUNCTION();
    {
        PROFD_ZONE("draw");
        work(is_planted("child") ? HITCH_US : STEP_US);
    }
    PROFD_ZONE("present");
    if (is_planted("sleep") || is_planted("hang"))
        usleep(HITCH_US);
    if (is_planted("hang")) {
        PROFD_MESSAGE("giving up");
        raise(SIGKILL);
    }
}

int main(int argc, char **argv) {
    cause = argc > 1 ? argv[1] : "";
    profd_thread_name("main");
    sem_init(&taken, 0, 0);
    sem_init(&wanted, 0, 0);
    PROFD_MESSAGE("starting");
    PROFD_FRAME();
    for (frame = 1; frame <= FRAMES; frame++) {
        pthread_t loader;
        bool has_loader = is_planted("lock") && pthread_create(&loader, NULL, load, NULL) == 0;
        if (has_loader)
            sem_wait(&taken);
        if (frame == SLOW_FRAME)
            PROFD_LOG(PROFD_WARNING, 0, "entering the swamp");
        for (int i = 0; is_planted("sleep") && i < 7; i++)
            PROFD_MESSAGE("yawn");
        update();
        render();
        if (is_planted("bare"))
            usleep(HITCH_US);
        if (has_loader)
            pthread_join(loader, NULL);
        PROFD_FRAME();
    }
    if (strcmp(cause, "wait") == 0)
        sleep(LONGEST_WAIT_S);
    return 0;
}
