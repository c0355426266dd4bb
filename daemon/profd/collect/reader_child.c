#include "collect/reader_child.h"

#include "proto/passing.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_S = 30 };

bool reader_child_start(struct reader_child *child, int socket_type, char **argv) {
    int ends[2];
    if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* This thread's only, so the daemon can still pass its capability to a sampler. */
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    /* An empty environment also keeps libdw from asking a debuginfod server. */
    int failure =
        posix_spawn(&child->pid, "/proc/self/exe", &actions, NULL, argv, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure) {
        child->pid = 0;
        close(ends[0]);
        return false;
    }
    child->socket = ends[0];
    struct timeval timeout = {.tv_sec = TIMEOUT_S};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    return true;
}

void reader_child_stop(struct reader_child *child) {
    if (!child->pid)
        return;
    close(child->socket);
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    child->pid = 0;
}

bool reader_child_send(const struct reader_child *child, const void *bytes, size_t length, int fd) {
    for (size_t sent = 0; sent < length;) {
        ssize_t more =
            passing_send(child->socket, (const char *)bytes + sent, length - sent, sent ? -1 : fd);
        if (more < 0 && errno != EINTR)
            return false;
        sent += more < 0 ? 0 : (size_t)more;
    }
    return true;
}

ssize_t reader_child_receive(const struct reader_child *child, void *bytes, size_t room) {
    ssize_t length;
    while ((length = recv(child->socket, bytes, room, 0)) < 0 && errno == EINTR)
        continue;
    return length;
}
