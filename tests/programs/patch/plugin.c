/* A library for host.c, whose function has the name that PLUGIN_WORK gives. */
#include "scenes.h"

KEPT static int PLUGIN_WORK(int number) {
    WORK();
    return number * 3;
}

__attribute__((constructor)) static void set_up(void) {
    printf("%d\n", PLUGIN_WORK(1));
}

int plugin_run(int number);

int plugin_run(int number) {
    return PLUGIN_WORK(number) + 1;
}
