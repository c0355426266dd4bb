/* tcp_port.h: listening for the viewers that recordings are served to. Among this machine's users,
 * only our own user, root and a guest may connect, unless the server has another guard. Other
 * machines may connect if the address is not loopback. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

#define EXPORT_FLAG_PORT                                                                           \
    { "port", 0, "N", "serve on this TCP port; 0 for any that is free" }

struct tcp_port_options {
    const char *address; /* NULL for 127.0.0.1 and ::1 */
    const char *number;  /* the text of --port, or NULL for @usual_number */
    unsigned usual_number;
    bool admits_strangers; /* the server asks for a token */
    uid_t guest;           /* another user who may connect, unless it is 0 */
    /* For tcp_port_accept(). */
    size_t greeting_bytes; /* that a viewer sends first */
    bool (*is_asked_to_stop)(void);
};

struct tcp_port;

int tcp_port_open(struct tcp_port **out, const struct tcp_port_options *options, struct error *err);
void tcp_port_free(struct tcp_port *port);
DEFINE_CLEANUP(struct tcp_port *, tcp_port_free)
unsigned tcp_port_number(const struct tcp_port *port);

/* For a server that accepts by itself: the sockets that listen, and -1 after the last. */
int tcp_port_socket(const struct tcp_port *port, int index);
enum tcp_admission { TCP_REFUSED, TCP_ADMITTED, TCP_ADMITTED_AS_STRANGER };
/* One thread at a time may call it. */
enum tcp_admission tcp_port_admit(struct tcp_port *port, int connection);

/* Waits for the first connection whose greeting is whole, so that a silent one holds up no other.
 * Returns its socket, and puts what it sent in @greeting. Fails with -EINTR if asked to stop. */
int tcp_port_accept(struct tcp_port *port, GString *greeting, struct error *err);
