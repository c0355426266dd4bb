/* session.h: one viewer's requests and replies, as docs/protocol.md describes them. */
#pragma once

#include "collect/collector.h"

struct channel;

struct service {
    struct collector *collector;
    const char *store_path;
    int64_t started;
    int attached; /* for a control: the descriptor that came with its request, or -1 */
};

/* Blocks until the viewer leaves or sends something that is not a request. */
void session_serve(const struct service *service, int socket);
void session_refuse(int socket, const char *reason);
/* Blocks for as long as the viewer does not read. */
int session_send(struct channel *channel);
bool session_has_left(int socket);
