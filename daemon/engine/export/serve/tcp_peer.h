/* tcp_peer.h: which user of this machine is at the other end of a TCP connection. TCP has no
 * SO_PEERCRED, so the kernel's table of sockets is asked, through sock_diag. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum tcp_peer {
    TCP_PEER_OWNER,    /* a program of our own user, or of root */
    TCP_PEER_STRANGER, /* a program of another user */
    TCP_PEER_UNKNOWN,  /* on this machine, but it has closed its socket, or the kernel cannot say */
    TCP_PEER_REMOTE,   /* on another machine, or in another network namespace */
};

/* Fails unless the kernel can tell our sockets from other users'. Takes a socket that listens. */
int tcp_peer_check_support(int listener, struct error *err);
/* Sets @uid for an owner or a stranger. */
enum tcp_peer tcp_peer_identify(int connection, uid_t *uid);
