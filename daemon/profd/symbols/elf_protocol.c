#include "symbols/elf_protocol.h"

#include "proto/passing.h"

#include <errno.h>
#include <poll.h>

enum { MAX_MESSAGE_BYTES = 256 << 20, FIRST_READ_BYTES = 4096, QUICK_ANSWER_MS = 100 };

void elf_message_start(struct bytes *message) {
    message->length = 0;
    bytes_add(message, &(uint64_t){0}, sizeof(uint64_t));
}

/* On a socket with time-outs, even a stop or a suspend interrupts a call. So sending and receiving
 * both go on after EINTR. */
bool elf_message_send(int socket, struct bytes *message, const int *fds, size_t n_fds) {
    memcpy(message->data, &(uint64_t){message->length}, sizeof(uint64_t));
    for (size_t sent = 0; sent < message->length;) {
        ssize_t more = passing_send_many(socket, message->data + sent, message->length - sent, fds,
                                         sent ? 0 : n_fds);
        if (more < 0 && errno != EINTR)
            return false;
        sent += (size_t)MAX(more, 0);
    }
    return true;
}

bool elf_message_receive(int socket, struct bytes *message, struct reader *content, int *fds,
                         size_t *n_fds) {
    /* A thread that waits in recvmsg() is also woken when its peer reads, and one in poll() is not.
     * That halves the context switches of a quick answer. */
    poll(&(struct pollfd){socket, POLLIN, 0}, 1, QUICK_ANSWER_MS);
    size_t fd_room = *n_fds;
    uint64_t length = sizeof(length);
    for (*n_fds = message->length = 0; message->length < length;) {
        size_t room = MAX(length - message->length, (size_t)FIRST_READ_BYTES),
               more_fds = fd_room - *n_fds;
        ssize_t more = passing_receive_many(socket, bytes_reserve(message, room), room, 0,
                                            fds + *n_fds, &more_fds);
        if (more == 0 || (more < 0 && errno != EINTR))
            return false;
        *n_fds += more_fds;
        message->length += (size_t)MAX(more, 0);
        if (message->length >= sizeof(length))
            memcpy(&length, message->data, sizeof(length));
        if (length > MAX_MESSAGE_BYTES)
            return false;
    }
    *content = reader_of(message->data + sizeof(length), message->length - sizeof(length));
    return true;
}
