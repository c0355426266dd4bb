/* workers COUNT: forks COUNT processes, one after another. Each resets its counts, and has
 * the zone "job", a plot, a frame and a message. */
#include <profd/profd.h>

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void work(long number) {
    PROFD_RESET();
    PROFD_FRAME();
    PROFD_ZONE("job");
    PROFD_PLOT("number", number);
    PROFD_MESSAGE("worker %ld", number);
    PROFD_FRAME();
}

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long number = 1; number <= count; number++) {
        if (fork() == 0) {
            work(number);
            exit(0);
        }
        wait(NULL);
    }
}
