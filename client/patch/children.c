/* A program that is started with an environment of its own does not load this library. Adding to
 * that environment would change what the program does, so the run only says so. */
#include "client/patch/module.h"
#include "proto/patching.h"

#include <alloca.h>
#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

static struct {
    __typeof__(&execve) execve, execvpe;
    __typeof__(&execv) execv, execvp;
    __typeof__(&fexecve) fexecve;
    __typeof__(&system) system;
    __typeof__(&popen) popen;
    __typeof__(&posix_spawn) posix_spawn, posix_spawnp;
} next;

/* Done early, since dlsym() is not safe after fork(). An earlier constructor may start a child. */
__attribute__((constructor)) static void find_next(void) {
    if (next.posix_spawnp)
        return;
    next.execve = dlsym(RTLD_NEXT, "execve");
    next.execvpe = dlsym(RTLD_NEXT, "execvpe");
    next.execv = dlsym(RTLD_NEXT, "execv");
    next.execvp = dlsym(RTLD_NEXT, "execvp");
    next.fexecve = dlsym(RTLD_NEXT, "fexecve");
    next.system = dlsym(RTLD_NEXT, "system");
    next.popen = dlsym(RTLD_NEXT, "popen");
    next.posix_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    next.posix_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

/* A shell tries each folder of PATH, so only a file that is there is mentioned. */
static void check(const char *path, char *const *environment) {
    find_next();
    const char *preload = options_find(environment, "LD_PRELOAD");
    if (preload && strstr(preload, PATCH_LIBRARY) && options_find(environment, "PROFD_RUN"))
        return;
    if (!strchr(path, '/') || access(path, X_OK) == 0)
        report_child(basename(path));
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[]) {
    check(path, envp);
    return next.execve(path, argv, envp);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[]) {
    check(file, envp);
    return next.execvpe(file, argv, envp);
}

EXPORT int execv(const char *path, char *const argv[]) {
    check(path, environ);
    return next.execv(path, argv);
}

EXPORT int execvp(const char *file, char *const argv[]) {
    check(file, environ);
    return next.execvp(file, argv);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[]) {
    check(argv[0] ? basename(argv[0]) : "a child", envp);
    return next.fexecve(fd, argv, envp);
}

enum list_kind { LIST_PLAIN, LIST_SEARCHES_PATH, LIST_HAS_ENVIRONMENT };

static int exec_list(enum list_kind kind, const char *path, const char *first, va_list rest) {
    va_list counted;
    size_t count = 1;
    va_copy(counted, rest);
    while (va_arg(counted, char *))
        count++;
    va_end(counted);
    char **argv = alloca((count + 1) * sizeof(*argv));
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    char **envp = kind == LIST_HAS_ENVIRONMENT ? va_arg(rest, char **) : environ;
    check(path, envp);
    return (kind == LIST_SEARCHES_PATH ? next.execvpe : next.execve)(path, argv, envp);
}

EXPORT int execl(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(LIST_PLAIN, path, arg, rest);
    va_end(rest);
    return result;
}

EXPORT int execlp(const char *file, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(LIST_SEARCHES_PATH, file, arg, rest);
    va_end(rest);
    return result;
}

EXPORT int execle(const char *path, const char *arg, ...) {
    va_list rest;
    va_start(rest, arg);
    int result = exec_list(LIST_HAS_ENVIRONMENT, path, arg, rest);
    va_end(rest);
    return result;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) {
    check(path, envp);
    return next.posix_spawn(pid, path, file_actions, attrp, argv, envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file,
                        const posix_spawn_file_actions_t *file_actions,
                        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) {
    check(file, envp);
    return next.posix_spawnp(pid, file, file_actions, attrp, argv, envp);
}

/* libc starts the shell for these two by a call that does not come here. */
EXPORT int system(const char *command) {
    check("sh", environ);
    return next.system(command);
}

EXPORT FILE *popen(const char *command, const char *modes) {
    check("sh", environ);
    return next.popen(command, modes);
}
