#include "symbols/elf_worker.h"

#include "base/debuginfod_environment.h"

#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_S = 30 };

static bool start(struct elf_worker *worker) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    /* This affects only this thread, so the daemon can still pass its capability to a sampler. */
    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    g_auto(GStrv) environment = debuginfod_environment();
    int failure = posix_spawn(&worker->pid, "/proc/self/exe", &actions, NULL,
                              (char *[]){"profd", ELF_WORKER_FLAG, NULL}, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure) {
        worker->pid = 0;
        close(ends[0]);
        return false;
    }
    worker->socket = ends[0];
    struct timeval timeout = {.tv_sec = TIMEOUT_S};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    return true;
}

void elf_worker_stop(struct elf_worker *worker) {
    bytes_clear(&worker->message);
    if (!worker->pid)
        return;
    close(worker->socket);
    kill(worker->pid, SIGKILL);
    waitpid(worker->pid, NULL, 0);
    worker->pid = 0;
}

static bool send_request(struct elf_worker *worker, const struct module_file *file,
                         enum elf_lookup lookup, const uint64_t *addresses, uint32_t count) {
    int fds[2 + DEBUG_PATHS] = {file->fd, file->root_fd};
    size_t n_fds = (file->fd >= 0) + (file->root_fd >= 0);
    for (size_t i = 0; i < file->n_debug_fds; i++)
        fds[n_fds++] = file->debug_fds[i];
    struct elf_request head = {file->modified_ns,
                               lookup,
                               count,
                               file->path ? (uint32_t)strlen(file->path) : 0,
                               (uint16_t)n_fds,
                               file->root_fd >= 0};
    elf_message_start(&worker->message);
    bytes_add(&worker->message, &head, sizeof(head));
    bytes_add(&worker->message, addresses, count * sizeof(*addresses));
    bytes_add(&worker->message, file->path, head.path_bytes);
    return elf_message_send(worker->socket, &worker->message, fds, n_fds);
}

bool elf_worker_ask(struct elf_worker *worker, const struct module_file *file,
                    enum elf_lookup lookup, const uint64_t *addresses, uint32_t count,
                    struct elf_reply *reply) {
    static const struct module_file no_file = {.fd = -1, .root_fd = -1};
    if ((!worker->pid && !start(worker)) ||
        !send_request(worker, file ? file : &no_file, lookup, addresses, count) ||
        !elf_message_receive(worker->socket, &worker->message, &reply->answers, &(int){-1},
                             &(size_t){0})) {
        elf_worker_stop(worker);
        *reply = (struct elf_reply){ELF_UNREADABLE, reader_of(NULL, 0), reader_of(NULL, 0)};
        return false;
    }
    reply->status = reader_at_most(&reply->answers, ELF_READ);
    reply->build_id = reader_sized(&reply->answers);
    return true;
}

bool elf_reply_is_about(const struct elf_reply *reply, GBytes *build_id) {
    g_autoptr(GBytes) found = g_bytes_new_static(reply->build_id.at, reader_left(&reply->build_id));
    return build_id && g_bytes_get_size(build_id) > 0
               ? reply->status >= ELF_READ_MODIFIED && g_bytes_equal(build_id, found)
               : reply->status == ELF_READ;
}

static char *read_text(struct reader *in) {
    struct reader text = reader_sized(in);
    return g_utf8_make_valid((const char *)text.at,
                             (gssize)MIN(reader_left(&text), (size_t)ELF_MAX_TEXT_BYTES));
}

struct elf_frame elf_reply_read_frame(struct elf_reply *reply) {
    char *name = read_text(&reply->answers), *file = read_text(&reply->answers);
    return (struct elf_frame){name, file, (uint32_t)reader_unsigned(&reply->answers)};
}
