/* hello.h: finding the daemon's socket, and sending hellos to it. */
#pragma once

#include "client/core/process/process.h"
#include "proto/hello.h"

#include <stdbool.h>
#include <sys/un.h>

/* Both return a socket; -EAGAIN if the daemon's queue is full; -ENOENT if nobody listens; or
 * -EMFILE if this process cannot have a socket. With @may_wait, they wait up to 9 s for room. */
int hello_connect(const struct sockaddr_un *address, bool may_wait);
/* Tries the folders in their order, and sets @address to the one that answered. */
int hello_find_daemon(struct sockaddr_un *address, bool may_wait);

/* Sends the identity in place of an arena, so that the daemon can say whose events are missing.
 * @reason is a HELLO_COULD_NOT_* flag. */
bool hello_send_identity(int socket, const struct arena_identity *identity, uint32_t reason);

/* Tells one daemon from the next, since each binds a new socket. 0 if there is no socket. */
uint64_t hello_socket_identity(const struct process *process);
/* Whether the program asked to wait for the daemon, and the calling thread is not real-time. */
bool hello_may_wait(void);

struct hello_options {
    uint32_t module;
    int module_fd;
    bool repeats_arena, may_wait;
};

/* Sends a hello on @socket, a result of hello_connect(), and closes it. Returns 0 or -errno. The
 * arena goes only to a daemon that lacks it, since descriptors that wait in a socket count against
 * the user's limit. */
int hello_say(struct process *process, int socket, uint64_t identity, struct hello_options options);
int hello_connect_and_say(struct process *process, struct hello_options options);
/* Sends a hello, with the module's file if @module_fd is not -1. Returns whether it was sent. */
bool hello_notify(struct process *process, uint32_t module, int module_fd);
