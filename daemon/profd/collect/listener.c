#include "collect/listener.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "systemd/descriptor_store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#ifndef SO_PEERPIDFD
#define SO_PEERPIDFD 77 /* Linux 6.5 */
#endif

/* A client makes its arena after it connects and before it sends its hello. A thousand threads may
 * race to do so, so allow many silent connections. */
enum { MAX_SILENT_PER_UID = 2048, SILENCE_MS = 10000, ACCEPTS_PER_TURN = 4096, PAUSE_MS = 100 };

struct listener {
    uv_poll_t poll;
    uv_timer_t timer;
    int fd, n_handles;
    int64_t accepted_in_a_row; /* without finding the queue empty */
    struct listener_handler handler;
    GQueue silent;             /* of struct silent_connection, oldest first */
    GHashTable *silent_by_uid; /* counts */
};

struct silent_connection {
    uv_poll_t poll;
    struct listener *listener;
    struct hello_request hello_request;
    uint64_t deadline_ms;
    uint32_t ticket; /* in the descriptor store */
    GList link;
};

static int take_descriptors(struct hello_request *hello_request, struct msghdr *message) {
    int fds[2] = {-1, -1}, count = 0;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        for (size_t i = 0;
             part->cmsg_type == SCM_RIGHTS && CMSG_LEN((i + 1) * sizeof(int)) <= part->cmsg_len;
             i++, count++) {
            int fd;
            memcpy(&fd, CMSG_DATA(part) + i * sizeof(fd), sizeof(fd));
            if (count < 2)
                fds[count] = fd;
            else
                close(fd);
        }
    }
    bool has_arena = hello_request->hello.flags & HELLO_HAS_ARENA;
    hello_request->arena_fd = fds[!has_arena];
    hello_request->module_fd = fds[has_arena];
    return count;
}

int hello_request_receive(struct hello_request *hello_request, struct error *err) {
    union {
        char bytes[CMSG_SPACE(2 * sizeof(int))];
        struct cmsghdr header;
    } control;
    struct hello *hello = &hello_request->hello;
    *hello = (struct hello){0};
    hello_request->arena_fd = hello_request->module_fd = -1;
    struct iovec parts[] = {{hello, sizeof(*hello)},
                            {&hello_request->identity, sizeof(hello_request->identity)}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = G_N_ELEMENTS(parts),
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    ssize_t length = recvmsg(hello_request->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    /* recvmsg() checks the queue and then the peer. If the hello and the close both arrive between
     * those checks, it wrongly reports the end of the stream. After the close the queue cannot
     * change, so a second call is reliable. */
    if (length == 0 && message.msg_controllen == 0) {
        message.msg_controllen = sizeof(control);
        length = recvmsg(hello_request->socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    }
    if (length < 0)
        return errno == EAGAIN ? -EAGAIN : 0;
    int n_fds = take_descriptors(hello_request, &message);
    if (length == 0)
        return 0;
    if (hello->magic != HELLO_MAGIC)
        return error_set(err, -EINVAL, "it did not send a hello");
    if (hello->version != HELLO_VERSION)
        return error_set(
            err, -EPROTONOSUPPORT,
            "its client speaks version %u, and this profd speaks version %d; upgrade profd",
            hello->version, HELLO_VERSION);
    size_t identity_bytes = hello->flags & HELLO_HAS_IDENTITY ? sizeof(hello_request->identity) : 0;
    if ((size_t)length != sizeof(*hello) + identity_bytes || message.msg_flags & MSG_TRUNC)
        return error_set(err, -EINVAL, "its hello has the wrong length");
    if (message.msg_flags & MSG_CTRUNC ||
        n_fds != !!(hello->flags & HELLO_HAS_ARENA) + !!(hello->flags & HELLO_HAS_MODULE))
        return error_set(err, -EINVAL,
                         "its hello has the wrong descriptors, or the daemon has too many open");
    return 1;
}

/* On an older kernel without kcmp(), systemd takes all pidfds for the same file, and keeps only the
 * first. So the pidfd may have to be opened again. */
static int reopen_pidfd(const struct hello_request *hello_request) {
    if (hello_request->is_gone)
        return -ESRCH;
    int fd = hello_request->pidfd >= 0 ? fcntl(hello_request->pidfd, F_DUPFD_CLOEXEC, 0)
                                       : (int)syscall(SYS_pidfd_open, hello_request->pid, 0);
    return fd < 0 ? -errno : fd;
}

int hello_request_open_pidfd(const struct hello_request *hello_request) {
    if (hello_request->socket < 0)
        return reopen_pidfd(hello_request);
    int fd = -1;
    socklen_t length = sizeof(fd);
    /* Prefer the socket's own pidfd, which cannot refer to a later process with the same pid. Older
     * kernels lack it. */
    if (getsockopt(hello_request->socket, SOL_SOCKET, SO_PEERPIDFD, &fd, &length) == 0)
        return fd;
    if (errno == ENOPROTOOPT)
        fd = (int)syscall(SYS_pidfd_open, hello_request->pid, 0);
    return fd < 0 ? -errno : fd;
}

bool hello_request_can_be_watched(const struct hello_request *hello_request) {
    if (hello_request->pid != 0 || hello_request->socket < 0)
        return true;
    CLEANUP(close) int fd = -1;
    return getsockopt(hello_request->socket, SOL_SOCKET, SO_PEERPIDFD, &fd,
                      &(socklen_t){sizeof(fd)}) == 0 ||
           errno != ENOPROTOOPT;
}

/* Returns false if the hello has not come yet. */
static bool hear(struct listener *listener, struct hello_request *hello_request) {
    struct error err;
    int result = hello_request_receive(hello_request, &err);
    if (result > 0)
        listener->handler.on_hello(listener->handler.data, hello_request);
    else if (result < 0 && result != -EAGAIN)
        listener->handler.refuse(listener->handler.data, hello_request, err.text);
    close_cleanup(&hello_request->arena_fd);
    close_cleanup(&hello_request->module_fd);
    return result != -EAGAIN;
}

static int count_silent(struct listener *listener, uid_t uid, int change) {
    int count = GPOINTER_TO_INT(map_get(listener->silent_by_uid, uid)) + change;
    if (count)
        map_set(listener->silent_by_uid, uid, GINT_TO_POINTER(count));
    else
        map_remove(listener->silent_by_uid, uid);
    return count;
}

static void connection_on_closed(uv_handle_t *handle) {
    g_free(handle->data);
}

static void connection_close(struct silent_connection *connection) {
    g_queue_unlink(&connection->listener->silent, &connection->link);
    count_silent(connection->listener, connection->hello_request.uid, -1);
    uv_close((uv_handle_t *)&connection->poll, connection_on_closed);
    close(connection->hello_request.socket);
    descriptor_store_release_connection(connection->ticket);
}

static void give_up_on(struct silent_connection *connection, const char *reason) {
    struct listener *listener = connection->listener;
    if (!hear(listener, &connection->hello_request))
        listener->handler.refuse(listener->handler.data, &connection->hello_request, reason);
    connection_close(connection);
}

static void connection_on_readable(uv_poll_t *poll, int status, int events) {
    (void)events;
    struct silent_connection *connection = poll->data;
    if (hear(connection->listener, &connection->hello_request) || status < 0)
        connection_close(connection);
}

static void listener_on_readable(uv_poll_t *poll, int status, int events);

static void listener_on_timer(uv_timer_t *timer) {
    struct listener *listener = timer->data;
    uv_poll_start(&listener->poll, UV_READABLE, listener_on_readable);
    for (struct silent_connection *oldest; (oldest = g_queue_peek_head(&listener->silent));) {
        if (oldest->deadline_ms > uv_now(timer->loop)) {
            uv_timer_start(timer, listener_on_timer, oldest->deadline_ms - uv_now(timer->loop), 0);
            return;
        }
        give_up_on(oldest, "it connected and said nothing");
    }
}

/* Drops the oldest, because the newest is the likeliest to be a program that is still making its
 * arena. */
static void drop_oldest(struct listener *listener, uid_t uid) {
    for (GList *link = listener->silent.head; link; link = link->next) {
        struct silent_connection *connection = link->data;
        if (connection->hello_request.uid != uid)
            continue;
        give_up_on(connection, "its user has too many silent connections");
        return;
    }
}

static void wait_for_hello(struct listener *listener, const struct hello_request *hello_request,
                           uint32_t ticket) {
    if (count_silent(listener, hello_request->uid, 0) >=
        MIN(MAX_SILENT_PER_UID, sysconf(_SC_OPEN_MAX) / 4))
        drop_oldest(listener, hello_request->uid);
    struct silent_connection *connection = g_new0(struct silent_connection, 1);
    if (uv_poll_init(listener->poll.loop, &connection->poll, hello_request->socket) != 0) {
        listener->handler.refuse(listener->handler.data, hello_request,
                                 "its connection cannot be watched");
        close(hello_request->socket);
        descriptor_store_release_connection(ticket);
        g_free(connection);
        return;
    }
    connection->poll.data = connection->link.data = connection;
    connection->listener = listener;
    connection->ticket = ticket;
    connection->hello_request = *hello_request;
    connection->deadline_ms = uv_now(listener->poll.loop) + SILENCE_MS;
    count_silent(listener, hello_request->uid, 1);
    g_queue_push_tail_link(&listener->silent, &connection->link);
    uv_poll_start(&connection->poll, UV_READABLE, connection_on_readable);
    if (!uv_is_active((uv_handle_t *)&listener->timer))
        uv_timer_start(&listener->timer, listener_on_timer, SILENCE_MS, 0);
}

/* Reads the hellos that have arrived on @pid's silent connections, or on all of them if @pid is
 * -1. */
static void hear_silent(struct listener *listener, pid_t pid) {
    for (GList *link = listener->silent.head, *next; link; link = next) {
        next = link->next;
        struct silent_connection *connection = link->data;
        if ((pid < 0 || connection->hello_request.pid == pid) &&
            hear(listener, &connection->hello_request))
            connection_close(connection);
    }
}

static void take_connection(struct listener *listener, int socket, uint32_t ticket) {
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
    struct hello_request hello_request = {.pid = peer.pid, .uid = peer.uid, .socket = socket};
    /* Handle a program's hellos in order, because a hello with only a module needs the arena to be
     * known. */
    hear_silent(listener, peer.pid);
    if (!hear(listener, &hello_request)) {
        wait_for_hello(listener, &hello_request,
                       ticket ? ticket : descriptor_store_hold_connection(socket));
        return;
    }
    close(socket);
    descriptor_store_release_connection(ticket);
}

static void accept_some(struct listener *listener, int limit) {
    for (int i = 0; i < limit; i++) {
        int socket = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0 && errno != EAGAIN) {
            /* Out of descriptors: the socket stays readable, so polling it would spin. */
            uv_poll_stop(&listener->poll);
            uv_timer_start(&listener->timer, listener_on_timer, PAUSE_MS, 0);
        }
        if (socket < 0) {
            listener->accepted_in_a_row = 0;
            return;
        }
        if (++listener->accepted_in_a_row == LISTENER_BACKLOG)
            listener->handler.refuse(listener->handler.data, NULL,
                                     "its queue was full, so a program that ended meanwhile may be "
                                     "missing");
        take_connection(listener, socket, 0);
    }
}

/* A few at a time, so that a flood does not keep the rings from being read. */
static void listener_on_readable(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    accept_some(poll->data, 64);
}

void listener_catch_up(struct listener *listener) {
    accept_some(listener, ACCEPTS_PER_TURN / 4);
}

void listener_sweep(struct listener *listener) {
    hear_silent(listener, -1);
    accept_some(listener, ACCEPTS_PER_TURN);
}

struct listener *listener_new(uv_loop_t *loop, int fd, struct listener_handler handler) {
    struct listener *listener = g_new0(struct listener, 1);
    listener->fd = fd;
    listener->handler = handler;
    listener->silent_by_uid = map_new(NULL);
    listener->poll.data = listener->timer.data = listener;
    if (uv_poll_init(loop, &listener->poll, fd) != 0 || uv_timer_init(loop, &listener->timer) != 0)
        g_error("cannot watch the producers' socket");
    listener->n_handles = 2;
    uv_poll_start(&listener->poll, UV_READABLE, listener_on_readable);
    uint32_t ticket;
    for (int socket; (socket = descriptor_store_take_connection(&ticket)) >= 0;)
        take_connection(listener, socket, ticket);
    return listener;
}

static void listener_on_closed(uv_handle_t *handle) {
    struct listener *listener = handle->data;
    if (--listener->n_handles > 0)
        return;
    g_hash_table_unref(listener->silent_by_uid);
    g_free(listener);
}

void listener_close(struct listener *listener) {
    for (struct silent_connection *connection;
         (connection = g_queue_peek_head(&listener->silent));) {
        connection->ticket = 0; /* leave it in the descriptor store, for the next daemon */
        connection_close(connection);
    }
    uv_close((uv_handle_t *)&listener->poll, listener_on_closed);
    uv_close((uv_handle_t *)&listener->timer, listener_on_closed);
    close(listener->fd);
}
