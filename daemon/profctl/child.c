#include "child.h"

#include "base/cleanup.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

int child_check(const char *name, struct error *err) {
    g_autofree char *found = g_find_program_in_path(name);
    if (found)
        return 0;
    if (!strchr(name, '/'))
        return error_set(err, -ENOENT, "cannot run %s: command not found%s", name,
                         access(name, X_OK) == 0 ? "; put ./ before a program in this folder" : "");
    int cause = access(name, X_OK) == 0 ? EISDIR : errno;
    return error_set(err, -cause, "cannot run %s: %s", name, g_strerror(cause));
}

/* fork(), since posix_spawn() does not hand a script without "#!" to the shell. */
static pid_t start(char **argv, char **environment, const sigset_t *mask,
                   void (*prepare)(pid_t pid, void *data), void *data, struct error *err) {
    int ends[2], cause = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(err, -errno, "cannot run %s: %s", argv[0], g_strerror(errno));
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        if (read(ends[1], &cause, 1) != 1)
            _exit(1);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvpe(argv[0], argv, environment);
        cause = errno;
        _exit(write(ends[1], &cause, sizeof(cause)) < 0);
    }
    cause = pid < 0 ? errno : 0;
    close(ends[1]);
    if (pid > 0 && prepare)
        prepare(pid, data);
    send(ends[0], "", 1, MSG_NOSIGNAL);
    if (pid > 0 && read(ends[0], &cause, sizeof(cause)) > 0)
        waitpid(pid, NULL, 0);
    close(ends[0]);
    return cause ? error_set(err, -cause, "cannot run %s: %s", argv[0], g_strerror(cause)) : pid;
}

static sigset_t stop_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaddset(&set, signals[i]);
    return set;
}

bool child_stop_is_pending(void) {
    sigset_t stops = stop_signals();
    return sigtimedwait(&stops, NULL, &(struct timespec){0}) > 0;
}

void child_hold_stops(void) {
    sigset_t stops = stop_signals();
    sigprocmask(SIG_BLOCK, &stops, NULL);
}

int child_run(char **argv, char **environment, void (*prepare)(pid_t pid, void *data), void *data,
              struct child_end *end, struct error *err) {
    /* Every child gets the mask that we were started with. */
    static sigset_t before;
    static bool is_first = true;
    sigset_t awaited = stop_signals();
    sigaddset(&awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, is_first ? &before : NULL);
    is_first = false;
    pid_t pid;
    TRY(pid = start(argv, environment, &before, prepare, data, err));
    int status = 0;
    bool was_asked_to_stop = false;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&awaited, &info) <= 0 || info.si_signo == SIGCHLD)
            continue;
        was_asked_to_stop = true;
        /* What the terminal sends, it sends to the child as well. */
        if (info.si_code != SI_KERNEL)
            kill(pid, info.si_signo);
    }
    *end = (struct child_end){pid, WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                              WIFSIGNALED(status) ? WTERMSIG(status) : 0, was_asked_to_stop};
    return 0;
}
