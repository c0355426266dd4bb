#include "export/serve/browser.h"

#include <glib.h>
#include <signal.h>
#include <unistd.h>

/* The browser must outlast our Ctrl-C, and must not inherit the signals that we block. */
static void detach(void *data) {
    (void)data;
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool browser_open(const char *target) {
    return g_spawn_async(NULL, (char *[]){"xdg-open", (char *)target, NULL}, NULL,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                             G_SPAWN_STDERR_TO_DEV_NULL,
                         detach, NULL, NULL, NULL);
}
