/* A library whose constructor starts a thread. If plugin.c is loaded along with it, the thread runs
 * that plugin's code before the plugin's own initialisers. */
#include <pthread.h>
#include <stddef.h>

__attribute__((weak)) int plugin_run(int number);

static void *run_plugin(void *unused) {
    if (plugin_run)
        plugin_run(0);
    return unused;
}

__attribute__((constructor)) static void start_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, run_plugin, NULL);
    pthread_join(thread, NULL);
}
