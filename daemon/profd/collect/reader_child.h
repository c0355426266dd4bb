/* reader_child.h: a child that runs this program again to read files which cannot be trusted. It
 * has no capability and no environment, and a socket with time-outs as its standard input. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

struct reader_child {
    pid_t pid; /* 0 while there is none */
    int socket;
};

bool reader_child_start(struct reader_child *child, int socket_type, char **argv);
void reader_child_stop(struct reader_child *child);

/* Both go on after an interruption, which on a socket with time-outs even a stop or a suspend is.
 * The first sends all of the bytes, with @fd unless that is -1. The second returns as recv(). */
bool reader_child_send(const struct reader_child *child, const void *bytes, size_t length, int fd);
ssize_t reader_child_receive(const struct reader_child *child, void *bytes, size_t room);
