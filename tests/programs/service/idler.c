/* idler ZONES [crowded|filtered|orphaned]: makes that many zones, prints its pid and sleeps until
 * it is killed. If crowded, it first uses up its descriptors; if filtered, it forbids itself
 * memfd_create(); if orphaned, it does all on a second thread, once the main one has exited. */
#include <profd/profd.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void forbid_memfd(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}) != 0)
        abort();
}

static long zones;

static void *idle(void *unused) {
    for (; zones > 0; zones--) {
        PROFD_ZONE("work");
    }
    printf("%d\n", getpid());
    fflush(stdout);
    pause();
    return unused;
}

/* Not instrumented, so that the first event comes after the wait. */
static __attribute__((no_instrument_function)) void *idle_after_main(void *unused) {
    while (access("/proc/self/exe", F_OK) == 0)
        usleep(1000);
    return idle(unused);
}

__attribute__((no_instrument_function)) int main(int argc, char **argv) {
    const char *trouble = argc > 2 ? argv[2] : "";
    zones = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (strcmp(trouble, "filtered") == 0)
        forbid_memfd();
    while (strcmp(trouble, "crowded") == 0 && dup(STDOUT_FILENO) >= 0)
        continue;
    pthread_t thread;
    if (strcmp(trouble, "orphaned") == 0 &&
        pthread_create(&thread, NULL, idle_after_main, NULL) == 0)
        pthread_exit(NULL);
    idle(NULL);
}
