/* Loads the library in its first argument. Each further argument is a function of that library to
 * call, a folder to change to, - to unload it, or ! and a shell command. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    int failure = !plugin;
    for (int i = 2; !failure && i < argc; i++) {
        if (argv[i][0] == '!')
            failure = system(argv[i] + 1); // NOLINT(cert-env33-c)
        else if (argv[i][0] == '-')
            failure = dlclose(plugin);
        else if (argv[i][0] == '/')
            failure = chdir(argv[i]);
        else
            ((void (*)(void))dlsym(plugin, argv[i]))();
    }
    return failure != 0;
}
