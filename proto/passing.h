/* passing.h: bytes and at most one descriptor over a Unix socket. Both return as send() and recv()
 * do. */
#pragma once

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union passing_room {
    char bytes[CMSG_SPACE(sizeof(int))];
    struct cmsghdr header;
};

/* @fd may be -1. */
static inline ssize_t passing_send(int socket, const void *bytes, size_t length, int fd) {
    union passing_room room = {0};
    room.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(room.bytes + CMSG_LEN(0), &fd, sizeof(fd));
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = fd < 0 ? NULL : &room,
                             .msg_controllen = fd < 0 ? 0 : sizeof(room)};
    return sendmsg(socket, &message, MSG_NOSIGNAL);
}

/* A descriptor that comes takes the place of *@fd, which is closed unless it is -1. */
static inline ssize_t passing_receive(int socket, void *bytes, size_t length, int flags, int *fd) {
    union passing_room room = {0};
    /* Without the padding, in which the kernel would put a second descriptor. */
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = &room,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t received = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    if (received >= 0 && room.header.cmsg_type == SCM_RIGHTS &&
        room.header.cmsg_len == CMSG_LEN(sizeof(int))) {
        if (*fd >= 0)
            close(*fd);
        memcpy(fd, room.bytes + CMSG_LEN(0), sizeof(*fd));
    }
    return received;
}
