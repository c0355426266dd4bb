#include "record/child.h"

#include "base/cleanup.h"
#include "cli/stops.h"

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
static pid_t start(const struct child *child, char **environment, const sigset_t *mask,
                   child_prepare *prepare, void *data, struct error *err) {
    char **argv = child->argv;
    int ends[2], cause = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(err, -errno, "cannot run %s: %s", argv[0], g_strerror(errno));
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        if (read(ends[1], &cause, 1) != 1)
            _exit(1);
        for (int fd = 0; child->streams && fd <= STDERR_FILENO; fd++)
            dup2(child->streams[fd], fd);
        sigprocmask(SIG_SETMASK, mask, NULL);
        execvpe(argv[0], argv, environment);
        cause = errno;
        _exit(write(ends[1], &cause, sizeof(cause)) < 0);
    }
    cause = pid < 0 ? errno : 0;
    close(ends[1]);
    int prepared = pid > 0 && prepare ? prepare(pid, data, err) : 0;
    if (prepared < 0) {
        close(ends[0]);
        waitpid(pid, NULL, 0);
        return prepared;
    }
    send(ends[0], "", 1, MSG_NOSIGNAL);
    if (pid > 0 && read(ends[0], &cause, sizeof(cause)) > 0)
        waitpid(pid, NULL, 0);
    close(ends[0]);
    return cause ? error_set(err, -cause, "cannot run %s: %s", argv[0], g_strerror(cause)) : pid;
}

int child_run(const struct child *child, char **environment, child_prepare *prepare, void *data,
              struct child_end *end, struct error *err) {
    /* Every child gets the mask that we were started with. */
    const sigset_t *before = stops_hold();
    sigset_t awaited = stops_signals();
    sigaddset(&awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    pid_t pid;
    TRY(pid = start(child, environment, before, prepare, data, err));
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        siginfo_t info;
        if (sigwaitinfo(&awaited, &info) <= 0 || info.si_signo == SIGCHLD)
            continue;
        stops_note();
        /* A signal from the terminal reaches the child directly, so forward only the others. */
        if (info.si_code != SI_KERNEL)
            kill(pid, info.si_signo);
    }
    /* Consume a pending Ctrl-C that ended the command, so that it does not also end the next
     * wait. */
    stops_were_asked();
    *end = (struct child_end){pid, WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                              WIFSIGNALED(status) ? WTERMSIG(status) : 0};
    return 0;
}
