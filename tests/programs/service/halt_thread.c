/* halt-thread TID: holds one thread of another process still, as a hung disk would, until either is
 * ended. It makes the file halted once it has. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    pid_t thread = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0 || waitpid(thread, NULL, __WALL) < 0) {
        perror("halt-thread");
        return 1;
    }
    close(open("halted", O_CREAT | O_WRONLY, 0644));
    waitpid(thread, NULL, __WALL);
}
