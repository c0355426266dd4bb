/* last-words: joins, and makes the file joined-PID. On SIGUSR1 it calls a function that it has not
 * called before 1,000 times, and is killed inside a zone, with no chance to contact a daemon. On
 * SIGUSR2 it makes the same calls, and exits. */
#include <profd/profd.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static __attribute__((noinline)) void last_word(void) {
    __asm__ volatile("");
}

int main(void) {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    sigaddset(&awaited, SIGUSR2);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    PROFD_ZONE("life");
    char name[32];
    snprintf(name, sizeof(name), "joined-%d", getpid());
    close(open(name, O_CREAT | O_WRONLY, 0644));
    int number = sigwaitinfo(&awaited, NULL);
    for (int i = 0; i < 1000; i++)
        last_word();
    if (number != SIGUSR2)
        raise(SIGKILL);
}
