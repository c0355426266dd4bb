/* reader_child.h: a child that runs this program again to read files which cannot be trusted. It
 * has no capability and no environment, and a socket with time-outs as its standard input. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct reader_child {
    pid_t pid; /* 0 while there is none */
    int socket;
};

bool reader_child_start(struct reader_child *child, int socket_type, char **argv);
void reader_child_stop(struct reader_child *child);
