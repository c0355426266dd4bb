/* Loads, runs and unloads each plugin that it is given. It finds them by its own RUNPATH. */
#include "scenes.h"

#include <dlfcn.h>

KEPT static void *load(const char *name) {
    WORK();
    return dlopen(name, RTLD_LAZY);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        void *plugin = load(argv[i]);
        if (!plugin)
            return 1;
        printf("%d\n", ((int (*)(int))dlsym(plugin, "plugin_run"))(i));
        dlclose(plugin);
    }
    return 0;
}
