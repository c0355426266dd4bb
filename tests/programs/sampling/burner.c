/* A program with no instrumentation. Each argument is a scene to play. */
#include "busy.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static KEPT void heavy(void) {
    burn(90);
}

static KEPT void light(void) {
    burn(30);
}

static KEPT void middle(void) {
    heavy();
    light();
    NOT_LAST();
}

static KEPT void *in_thread(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    burn(40);
    return unused;
}

static KEPT void in_child(void) {
    burn(40);
}

static KEPT void in_handler(int number) {
    burn(40 + 0 * number);
}

static KEPT void raiser(void) {
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    NOT_LAST();
}

static KEPT void in_kernel(void) {
    static char bytes[1 << 18];
    int fd = open("/dev/urandom", O_RDONLY);
    for (int64_t end = thread_cpu_ns() + 200000000; thread_cpu_ns() < end;)
        if (read(fd, bytes, sizeof(bytes)) < 0)
            break;
    close(fd);
}

/* Deeper than any copy of the stack. */
static KEPT void descend(int levels) { // NOLINT(misc-no-recursion)
    char room[2048];
    memset(room, levels, sizeof(room));
    if (levels)
        descend(levels - 1);
    else
        light();
    __asm__ volatile("" : : "r"(room) : "memory");
}

static void play_family(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
}

static void play_plugin(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW), *first = dlsym(plugin, "first_plugin");
    ((void (*)(void))(first ? first : dlsym(plugin, "second_plugin")))();
    dlclose(plugin);
}

static void *echo(void *data) {
    const int *ends = data;
    for (char byte; read(ends[0], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1;)
        continue;
    return NULL;
}

/* More context switches than the kernel's buffers hold. */
static int play_rally(void) {
    static int ends[2];
    int there[2], back[2];
    if (pipe(there) != 0 || pipe(back) != 0)
        return 1;
    ends[0] = there[0], ends[1] = back[1];
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    pthread_t thread;
    pthread_create(&thread, NULL, echo, ends);
    char byte = 0;
    for (int i = 0; i < 10000; i++)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
            return 1;
    close(there[1]);
    return pthread_join(thread, NULL);
}

static void *outlive_main(void *unused) {
    await_file("a");
    middle();
    await_file("b");
    return unused;
}

static void play_orphan(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, NULL);
    pthread_exit(NULL);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "orphan") == 0)
            play_orphan();
        else if (strcmp(argv[i], "calls") == 0)
            middle();
        else if (strcmp(argv[i], "family") == 0)
            play_family();
        else if (strcmp(argv[i], "kernel") == 0)
            in_kernel();
        else if (strcmp(argv[i], "deep") == 0)
            descend(40);
        else if (strcmp(argv[i], "signal") == 0)
            raiser();
        else if (strcmp(argv[i], "rally") == 0 && play_rally() != 0)
            return 1;
        else if (strstr(argv[i], ".so"))
            play_plugin(argv[i]);
        else if (argv[i][0] == '@')
            await_file(argv[i] + 1);
    }
    return 0;
}
