/* A program with no client. It loads and keeps every plugin that its arguments name, and runs them
 * on three threads: one from before the loading, its own, and a later one. With --use-up PATTERN it
 * first loads the libraries that match, until static TLS runs out. */
#include "support.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>

enum { MOST_PLUGINS = 64 };

static void (*runs[MOST_PLUGINS])(void);
static pthread_barrier_t loaded;

static void *run_all(void *barrier) {
    if (barrier)
        pthread_barrier_wait(barrier);
    for (size_t i = 0; i < MOST_PLUGINS && runs[i]; i++)
        for (int round = 0; round < 100; round++)
            runs[i]();
    return NULL;
}

static void use_up_static_tls(const char *pattern) {
    glob_t found;
    CHECK(glob(pattern, 0, NULL, &found) == 0);
    size_t next = 0;
    while (dlopen(found.gl_pathv[next], RTLD_NOW))
        CHECK(++next < found.gl_pathc);
    CHECK(strstr(dlerror(), "static TLS"));
    globfree(&found);
}

int main(int argc, char **argv) {
    pthread_t early, late;
    pthread_barrier_init(&loaded, NULL, 2);
    CHECK(pthread_create(&early, NULL, run_all, &loaded) == 0);
    if (argc > 2 && strcmp(argv[1], "--use-up") == 0) {
        use_up_static_tls(argv[2]);
        argv += 2;
    }
    for (size_t i = 0; i < MOST_PLUGINS && argv[i + 1]; i++) {
        void *plugin = dlopen(argv[i + 1], RTLD_NOW);
        if (!plugin)
            fail(dlerror(), __FILE__, __LINE__);
        runs[i] = (void (*)(void))dlsym(plugin, "plugin_run");
    }
    run_all(&loaded);
    CHECK(pthread_create(&late, NULL, run_all, NULL) == 0);
    pthread_join(early, NULL);
    pthread_join(late, NULL);
}
