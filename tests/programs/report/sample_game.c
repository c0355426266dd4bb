/* sample-game FRAMES [SLOWNESS]: a make-believe game with events of most kinds. Every 97th frame is
 * slow, and SLOWNESS multiplies the time that finding paths takes. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t navigation = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_over;
static _Thread_local unsigned seed = 1;

static long cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void work(const char *name, long us) {
    PROFD_ZONE(name);
    for (int draw = 0; draw < 3; draw++)
        us += us * (rand_r(&seed) % 41 - 20) / 100;
    for (long end = cpu_us() + us; cpu_us() < end;)
        ;
}

static void work_with_navigation(const char *name, long us) {
    PROFD_LOCK("navigation", &navigation, PROFD_LOCK_WAITING);
    pthread_mutex_lock(&navigation);
    PROFD_LOCK("navigation", &navigation, PROFD_LOCK_ACQUIRED);
    work(name, us);
    PROFD_LOCK("navigation", &navigation, PROFD_LOCK_RELEASED);
    pthread_mutex_unlock(&navigation);
}

static void *load(void *unused) {
    static char textures[4096];
    profd_thread_name("loader");
    for (size_t i = 0; i < sizeof(textures) && (i == 0 || !is_over); i++) {
        usleep(20000);
        PROFD_ZONE("load_chunk");
        work("decompress", 900);
        PROFD_ALLOC_IN("textures", &textures[i], 65536 << i % 4);
        if (i % 3 == 2)
            PROFD_FREE_IN("textures", &textures[i - 1]);
        work_with_navigation("rebuild_nav", 600);
    }
    return unused;
}

static void physics(int enemies) {
    PROFD_FUNCTION();
    work("broad_phase", 110);
    {
        PROFD_ZONE("solve");
        for (int i = 0; i < enemies / 8; i++)
            work("contacts", 30);
        work("joints", 90);
    }
    work("integrate", 70);
}

static void update(int enemies, int searches, int slowness) {
    PROFD_FUNCTION();
    physics(enemies);
    PROFD_ZONE("ai");
    work("perceive", 100);
    for (int i = 0; i < searches; i++)
        work_with_navigation("pathfind", 60L * slowness);
}

static void render(int enemies) {
    PROFD_FUNCTION();
    work("cull", 130);
    {
        PROFD_ZONE("draw_scene");
        work("shadows", 180);
        for (int i = 0; i < enemies / 4; i++)
            work("draw_mesh", i % 5 ? 15 : 70);
    }
    work("present", 120);
}

int main(int argc, char **argv) {
    int frames = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 100;
    int slowness = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 1;
    profd_run_name("sample-game");
    pthread_t loader;
    if (pthread_create(&loader, NULL, load, NULL) != 0)
        return 1;
    PROFD_FRAME();
    for (int frame = 1; frame <= frames; frame++) {
        int enemies = 20 + abs(frame % 240 - 120) / 2 + rand_r(&seed) % 6;
        bool is_slow = frame % 97 == 0;
        if (is_slow)
            PROFD_MESSAGE("frame %d: a door opened, so every path is stale", frame);
        PROFD_PLOT("enemies", enemies);
        update(enemies, is_slow ? 80 : 4, slowness);
        render(enemies);
        PROFD_FRAME();
    }
    is_over = true;
    return pthread_join(loader, NULL);
}
