/* Loads each plugin that its arguments name, runs it 1,000 times, and unloads it. Built with the
 * shared client, the static one, and none. */
#include "support.h"

#include <dlfcn.h>
#include <pthread.h>

static const char *replacement; /* a file that takes the plugin's name once it is loaded */

static void *use_plugins(void *paths) {
    PROFD_ZONE("host");
    void (*previous)(void) = NULL;
    int same_address = 0;
    for (char **path = paths; *path; path++) {
        void *plugin = dlopen(*path, RTLD_NOW);
        CHECK(plugin);
        CHECK(!replacement || rename(replacement, *path) == 0);
        void (*run)(void) = (void (*)(void))dlsym(plugin, "plugin_run");
        for (int i = 0; i < 1000; i++)
            run();
        same_address += run == previous;
        previous = run;
        dlclose(plugin);
    }
    report("same_address", same_address);
    return NULL;
}

/* On a thread, whose exit calls into the client after the plugins have gone. */
int main(int argc, char **argv) {
    if (argc > 2 && strcmp(argv[1], "--replace-with") == 0) {
        replacement = argv[2];
        argv += 2;
    }
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, use_plugins, argv + 1) == 0);
    pthread_join(thread, NULL);
}
