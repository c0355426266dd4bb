#include "scenes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

enum { MAX_SCENES = 64, THREAD_STACK_BYTES = 256 << 10 };

static struct scene {
    const char *name;
    void (*play)(void);
} scenes[MAX_SCENES];
static int n_scenes;
long scene_size;

void scene_add(const char *name, void (*play)(void)) {
    scenes[n_scenes++] = (struct scene){name, play};
}

int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

void print_interval(const char *label, struct moment from, struct moment to) {
    printf("%s %" PRId64 " %" PRId64 "\n", label, to.before - from.after, to.after - from.before);
    fflush(stdout);
}

void sleep_ms(long ms) {
    struct timespec rest = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&rest, &rest) != 0)
        continue;
}

static void *thread_main(void *data) {
    struct scene part = *(struct scene *)data;
    free(data);
    profd_thread_name(part.name);
    part.play();
    return NULL;
}

pthread_t thread_start(const char *name, void (*body)(void)) {
    struct scene *part = malloc(sizeof(*part));
    pthread_attr_t attributes;
    pthread_t thread;
    *part = (struct scene){name, body};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    if (pthread_create(&thread, &attributes, thread_main, part) != 0)
        abort();
    pthread_attr_destroy(&attributes);
    return thread;
}

void thread_run(const char *name, void (*body)(void)) {
    pthread_join(thread_start(name, body), NULL);
}

void touch(const char *path) {
    close(creat(path, 0600));
}

void await_file(const char *path) {
    while (access(path, F_OK) != 0)
        sleep_ms(2);
}

int main(int argc, char **argv) {
    alarm(LONGEST_SCENE_S);
    scene_size = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (int i = 0; argc > 1 && i < n_scenes; i++) {
        if (strcmp(scenes[i].name, argv[1]) == 0) {
            profd_thread_name("main");
            scenes[i].play();
            return 0;
        }
    }
    fprintf(stderr, "usage: scenes NAME [SIZE]\n");
    return 2;
}
