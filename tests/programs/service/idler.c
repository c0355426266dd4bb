/* idler ZONES [crowded]: makes that many zones, prints its pid and sleeps until it is killed. If
 * crowded, it first uses up its descriptors. */
#include <profd/profd.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    while (argc > 2 && dup(STDOUT_FILENO) >= 0)
        continue;
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
        PROFD_ZONE("work");
    }
    printf("%d\n", getpid());
    fflush(stdout);
    pause();
}
