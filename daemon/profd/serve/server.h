/* server.h: the viewers' socket. The main loop only accepts; each viewer gets a thread, so a slow
 * query or a viewer that stops reading holds up nobody else, and costs no more than its socket's
 * buffer. */
#pragma once

#include "collect/collector.h"

struct server;

/* Takes @socket, a listening one. */
struct server *server_new(uv_loop_t *loop, int socket, struct collector *collector,
                          const char *store_path);
/* Ends the viewers and waits for them. Its memory goes when the loop has closed its handles. */
void server_close(struct server *server);
bool server_has_viewers(struct server *server);
