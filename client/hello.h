/* hello.h: finding the daemon's socket, and sending it one hello. */
#pragma once

#include "proto/arena.h"
#include "proto/hello.h"

#include <stdbool.h>
#include <sys/un.h>

/* Both return a socket; -EAGAIN if the daemon's queue is full; -ENOENT if nobody listens; or
 * -EMFILE if this process cannot have a socket. With @may_wait, they wait up to 9 s for room. */
int hello_connect(const struct sockaddr_un *address, bool may_wait);
/* Tries the folders in their order, and sets @address to the one that answered. */
int hello_find_daemon(struct sockaddr_un *address, bool may_wait);

/* Either descriptor may be -1. Returns -EAGAIN if the user has too many descriptors waiting for the
 * daemon already; the socket can then still take hello_send_identity(). */
int hello_send(int socket, struct hello hello, int arena_fd, int module_fd, bool may_wait);
/* In place of an arena, so that the daemon can say whose events are missing. @reason is a flag. */
bool hello_send_identity(int socket, const struct arena_identity *identity, uint32_t reason);
