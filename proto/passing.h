/* passing.h: bytes and descriptors over a Unix socket. All return as send() and recv() do. */
#pragma once

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PASSING_MAX_FDS = 8 };

union passing_room {
    char bytes[CMSG_SPACE(PASSING_MAX_FDS * sizeof(int))];
    struct cmsghdr header;
};

static inline ssize_t passing_send_many(int socket, const void *bytes, size_t length,
                                        const int *fds, size_t n_fds) {
    union passing_room room = {0};
    room.header = (struct cmsghdr){CMSG_LEN(n_fds * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(room.bytes + CMSG_LEN(0), fds, n_fds * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = n_fds ? &room : NULL,
                             .msg_controllen = n_fds ? CMSG_SPACE(n_fds * sizeof(int)) : 0};
    return sendmsg(socket, &message, MSG_NOSIGNAL);
}

/* *@n_fds is the room in @fds before the call, and the number received after it. */
static inline ssize_t passing_receive_many(int socket, void *bytes, size_t length, int flags,
                                           int *fds, size_t *n_fds) {
    union passing_room room = {0};
    /* Leave out the control message's padding, or the kernel would put one more descriptor
     * there. */
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = &room,
                             .msg_controllen = CMSG_LEN(*n_fds * sizeof(int))};
    ssize_t received = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    *n_fds = received >= 0 && room.header.cmsg_type == SCM_RIGHTS
                 ? (room.header.cmsg_len - CMSG_LEN(0)) / sizeof(int)
                 : 0;
    memcpy(fds, room.bytes + CMSG_LEN(0), *n_fds * sizeof(int));
    return received;
}

/* @fd may be -1. */
static inline ssize_t passing_send(int socket, const void *bytes, size_t length, int fd) {
    return passing_send_many(socket, bytes, length, &fd, fd >= 0);
}

/* If a descriptor arrives, it replaces *@fd. The old *@fd is closed, unless it is -1. */
static inline ssize_t passing_receive(int socket, void *bytes, size_t length, int flags, int *fd) {
    int old = *fd;
    size_t n_fds = 1;
    ssize_t received = passing_receive_many(socket, bytes, length, flags, fd, &n_fds);
    if (n_fds && old >= 0)
        close(old);
    return received;
}
