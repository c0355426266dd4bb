/* names COUNT: writes that many zones, each with a name of its own. */
#include <profd/profd.h>

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: names COUNT\n");
        return 2;
    }
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        char name[32];
        snprintf(name, sizeof(name), "request %ld", left);
        PROFD_ZONE(name);
    }
    return 0;
}
