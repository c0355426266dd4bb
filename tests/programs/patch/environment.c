/* Programs that set up their thread or their process in a way that the hooks could upset. */
#include "scenes.h"

#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

KEPT static long leaf(long value) {
    WORK();
    return value + 1;
}

KEPT static void call_leaf(long count) {
    for (long i = 0; i < count; i++)
        leaf(i);
    WORK();
}

/* Some processors cannot trap, so the flags are printed too. */
KEPT static void float_traps(void) {
    feenableexcept(FE_ALL_EXCEPT);
    call_leaf(3000000);
    printf("%d\n", fetestexcept(FE_ALL_EXCEPT));
}

KEPT static void on_signal(int number) {
    call_leaf(number);
    WORK();
}

/* Returns how many bytes at the top of a large buffer the handler has used. */
KEPT static size_t signal_on_stack_of(size_t bytes) {
    static _Alignas(64) char buffer[1 << 17];
    memset(buffer, 'x', sizeof(buffer) - 1);
    sigaltstack(&(stack_t){.ss_sp = buffer + sizeof(buffer) - bytes, .ss_size = bytes}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return sizeof(buffer) - strspn(buffer, "x");
}

KEPT static void small_signal_stack(void) {
    size_t bytes = (size_t)sysconf(_SC_MINSIGSTKSZ) + 1024;
    printf("%s\n", signal_on_stack_of(bytes) <= bytes ? "fits" : "overflows");
    signal_on_stack_of(1 << 16);
}

static void count_cleanup(void *count) {
    ++*(int *)count;
}

KEPT static void *spin(void *count) {
    pthread_cleanup_push(count_cleanup, count);
    // NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous)
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;)
        leaf(1);
    pthread_cleanup_pop(0);
}

KEPT static void *ignore_cancellation(void *result) {
    pthread_cancel(pthread_self());
    call_leaf(100000);
    return result;
}

KEPT static void cancellation(void) {
    int count = 0;
    void *result;
    pthread_t thread;
    for (int i = 0; i < 40; i++) {
        pthread_create(&thread, NULL, spin, &count);
        usleep((unsigned)i * 10);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
    }
    /* The hooks must not be a cancellation point. */
    pthread_create(&thread, NULL, ignore_cancellation, &count);
    pthread_join(thread, &result);
    printf("%d %d\n", count, result == &count);
}

/* This takes the place of libc's for the whole process. */
KEPT size_t strlen(const char *s) {
    size_t length = 0;
    while (((const volatile char *)s)[length])
        length++;
    return length;
}

KEPT static void own_strlen(void) {
    const char *volatile word = "word";
    printf("%zu\n", strlen(word) + (size_t)leaf(0));
}

KEPT static void children(void) {
    clearenv();
    for (int way = 0; way < 4; way++) {
        if (fork() == 0) {
            if (way == 0)
                execl("/bin/echo", "echo", "one", "two", NULL);
            else if (way == 1)
                execlp("printf", "printf", "%s\n", "three", NULL);
            else if (way == 2)
                execle("/usr/bin/printenv", "printenv", NULL, (char *[]){"FOUR=4", NULL});
            else
                fexecve(open("/usr/bin/seq", O_RDONLY), (char *[]){"seq", "1", NULL},
                        (char *[]){NULL});
            _exit(1);
        }
        wait(NULL);
    }
}

KEPT static void shell_by_system(void) {
    clearenv();
    printf("%d\n", system("exit 3"));
}

KEPT static void shell_by_popen(void) {
    clearenv();
    printf("%d\n", pclose(popen("exit 3", "r")));
}

int main(int argc, char **argv) {
    static const struct scene scenes[] = {
        {"float_traps", float_traps},   {"small_signal_stack", small_signal_stack},
        {"cancellation", cancellation}, {"own_strlen", own_strlen},
        {"children", children},         {"system", shell_by_system},
        {"popen", shell_by_popen},      {NULL},
    };
    return argc < 2 || scenes_run(scenes, argv[1]);
}
