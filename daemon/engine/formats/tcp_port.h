/* tcp_port.h: listening for the one viewer that an export is served to. */
#pragma once

#include "formats/export.h"

enum { TCP_PORT_MOST_SOCKETS = 4 };

struct tcp_port {
    int sockets[TCP_PORT_MOST_SOCKETS];
    int n_sockets;
    unsigned number;
};

#define EXPORT_FLAG_PORT                                                                           \
    { "port", "N", "serve on this TCP port; 0 for any that is free" }

/* Listens on the job's --port, or else on @usual. A NULL @address is 127.0.0.1 and ::1. */
int tcp_port_open(struct tcp_port **out, const struct export_job *job, const char *address,
                  unsigned usual, struct error *err);
void tcp_port_free(struct tcp_port *port);
DEFINE_CLEANUP(struct tcp_port *, tcp_port_free)
/* Waits for a connection and returns its socket, whose reads give up after a few seconds. Fails
 * with -EINTR if the export is asked to stop. */
int tcp_port_accept(struct tcp_port *port, struct error *err);
