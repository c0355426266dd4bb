#include "formats/tcp_port.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

enum { BACKLOG = 8, READ_TIMEOUT_S = 5, STOP_CHECK_MS = 200, TRIES_FOR_ANY_PORT = 8 };

static void close_sockets(struct tcp_port *port) {
    while (port->n_sockets > 0)
        close(port->sockets[--port->n_sockets]);
}

void tcp_port_free(struct tcp_port *port) {
    if (port)
        close_sockets(port);
    g_free(port);
}

static int listen_at(struct tcp_port *port, const struct addrinfo *place) {
    /* Both families keep the port at one offset. */
    in_port_t *number = &((struct sockaddr_in *)place->ai_addr)->sin_port;
    *number = htons((uint16_t)port->number);
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    if (bind(fd, place->ai_addr, place->ai_addrlen) != 0 || listen(fd, BACKLOG) != 0 ||
        getsockname(fd, place->ai_addr, &(socklen_t){place->ai_addrlen}) != 0) {
        int cause = errno;
        close(fd);
        return -cause;
    }
    port->number = ntohs(*number);
    port->sockets[port->n_sockets++] = fd;
    return 0;
}

/* A machine may lack one of the families. */
static int listen_at_all(struct tcp_port *port, const struct addrinfo *places, unsigned number) {
    int result = 0;
    close_sockets(port);
    port->number = number;
    for (; places && port->n_sockets < TCP_PORT_MOST_SOCKETS; places = places->ai_next)
        if ((result = listen_at(port, places)) == -EADDRINUSE)
            return result;
    return port->n_sockets > 0 ? 0 : result;
}

int tcp_port_open(struct tcp_port **out, const struct export_job *job, const char *address,
                  unsigned usual, struct error *err) {
    const char *wanted = export_flag(job, "port");
    guint64 number = usual;
    if (wanted && !g_ascii_string_to_unsigned(wanted, 10, 0, UINT16_MAX, &number, NULL))
        return error_set(err, -EINVAL, "--port takes a number from 0 to 65535, not '%s'", wanted);
    struct addrinfo *places;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    if (getaddrinfo(address, "0", &hints, &places) != 0)
        return error_set(err, -EINVAL, "--listen takes an IP address, not '%s'", address);
    CLEANUP(tcp_port_free) struct tcp_port *port = g_new0(struct tcp_port, 1);
    int result = -EADDRINUSE;
    for (int tries = number ? 1 : TRIES_FOR_ANY_PORT; tries > 0 && result == -EADDRINUSE; tries--)
        result = listen_at_all(port, places, (unsigned)number);
    freeaddrinfo(places);
    if (result < 0)
        return error_set(err, result, "cannot listen on port %u of %s: %s%s", (unsigned)number,
                         address ? address : "localhost", g_strerror(-result),
                         result == -EADDRINUSE ? "; end what is there, or choose a --port" : "");
    *out = STEAL(port);
    return 0;
}

int tcp_port_accept(struct tcp_port *port, struct error *err) {
    struct pollfd waits[TCP_PORT_MOST_SOCKETS];
    while (!export_is_asked_to_stop()) {
        for (int i = 0; i < port->n_sockets; i++) {
            waits[i] = (struct pollfd){port->sockets[i], POLLIN};
            int fd = accept4(port->sockets[i], NULL, NULL, SOCK_CLOEXEC), yes = 1;
            /* Any other error is that one connection's own. */
            if (fd < 0 &&
                (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM))
                return error_set(err, -errno, "cannot accept a connection: %s", g_strerror(errno));
            if (fd < 0)
                continue;
            struct timeval patience = {READ_TIMEOUT_S};
            setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
            return fd;
        }
        poll(waits, (nfds_t)port->n_sockets, STOP_CHECK_MS);
    }
    return error_set(err, -EINTR, "stopped before any viewer connected");
}
