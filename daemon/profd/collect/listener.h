/* listener.h: the producers' socket. Anyone may connect and say one hello, and gets nothing back.
 * It lives on the collector's loop. */
#pragma once

#include "base/error.h"
#include "proto/arena.h"
#include "proto/hello.h"

#include <stdbool.h>
#include <sys/types.h>
#include <uv.h>

/* The pid and uid come from the kernel. A receiver that keeps a descriptor must set its member to
 * -1. */
struct hello_request {
    struct hello hello;
    struct arena_identity identity; /* with HELLO_HAS_IDENTITY; not yet checked */
    pid_t pid;
    uid_t uid;
    int socket, arena_fd, module_fd;
    /* For a hello that is replayed from systemd's descriptor store. Its socket is -1. */
    int pidfd;
    bool is_gone;
};

struct listener_handler {
    void (*on_hello)(void *data, struct hello_request *hello_request);
    /* @hello_request is NULL if the senders are unknown. */
    void (*refuse)(void *data, const struct hello_request *hello_request, const char *reason);
    void *data;
};

/* How many connections may wait to be accepted. */
enum { LISTENER_BACKLOG = 4096 };

struct listener;

/* Takes @fd, a listening socket. */
struct listener *listener_new(uv_loop_t *loop, int fd, struct listener_handler handler);
/* Its memory goes when the loop has closed its handles. */
void listener_close(struct listener *listener);
/* Call it between long jobs, because the kernel lets programs leave only some hundreds of arenas
 * waiting in the socket. */
void listener_catch_up(struct listener *listener);
/* Handles every hello that has been sent so far. */
void listener_sweep(struct listener *listener);

/* Reads the hello from a connected socket. Returns 1, 0 if the peer left without one, or -errno:
 * -EAGAIN if it has not come yet. The caller closes the descriptors in any case. */
int hello_request_receive(struct hello_request *hello_request, struct error *err);
/* False for a sender outside our pid namespace, on a kernel that gives no pidfd for those. */
bool hello_request_can_be_watched(const struct hello_request *hello_request);
/* A pidfd for the sender, or -errno, as when it is gone or cannot be seen from here. */
int hello_request_open_pidfd(const struct hello_request *hello_request);
