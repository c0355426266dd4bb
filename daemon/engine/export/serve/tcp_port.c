#include "export/serve/tcp_port.h"

#include "base/map.h"
#include "export/serve/tcp_peer.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>

enum { MAX_SOCKETS = 4, MAX_CALLERS = 64, STOP_CHECK_MS = 200, TRIES_FOR_ANY_PORT = 8 };

/* A connection that has been let in, and has yet to finish its greeting. */
struct caller {
    int socket;
    GString *greeting;
};

struct tcp_port {
    struct tcp_port_options options;
    int sockets[MAX_SOCKETS];
    int n_sockets;
    unsigned number;
    GArray *callers;     /* oldest first */
    uid_t last_stranger; /* named in the log; 0 if none was */
};

static void caller_clear(void *data) {
    struct caller *caller = data;
    close_cleanup(&caller->socket);
    g_string_free(caller->greeting, TRUE);
}

static void close_sockets(struct tcp_port *port) {
    while (port->n_sockets > 0)
        close(port->sockets[--port->n_sockets]);
}

void tcp_port_free(struct tcp_port *port) {
    if (!port)
        return;
    close_sockets(port);
    g_array_unref(port->callers);
    g_free(port);
}

unsigned tcp_port_number(const struct tcp_port *port) {
    return port->number;
}

static int listen_at(struct tcp_port *port, const struct addrinfo *place) {
    /* Both families keep the port at one offset. */
    in_port_t *number = &((struct sockaddr_in *)place->ai_addr)->sin_port;
    *number = htons((uint16_t)port->number);
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), yes = 1;
    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    if (bind(fd, place->ai_addr, place->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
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
    for (; places && port->n_sockets < MAX_SOCKETS; places = places->ai_next)
        if ((result = listen_at(port, places)) == -EADDRINUSE)
            return result;
    return port->n_sockets > 0 ? 0 : result;
}

int tcp_port_open(struct tcp_port **out, const struct tcp_port_options *options,
                  struct error *err) {
    const char *address = options->address, *wanted = options->number;
    guint64 number = options->usual_number;
    if (wanted && !g_ascii_string_to_unsigned(wanted, 10, 0, UINT16_MAX, &number, NULL))
        return error_set(err, -EINVAL, "--port takes a number from 0 to 65535, not '%s'", wanted);
    struct addrinfo *places;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST};
    if (getaddrinfo(address, "0", &hints, &places) != 0)
        return error_set(err, -EINVAL, "--listen takes an IP address, not '%s'", address);
    CLEANUP(tcp_port_free) struct tcp_port *port = g_new0(struct tcp_port, 1);
    port->options = *options;
    port->callers = g_array_new(FALSE, FALSE, sizeof(struct caller));
    g_array_set_clear_func(port->callers, caller_clear);
    int result = -EADDRINUSE;
    for (int tries = number ? 1 : TRIES_FOR_ANY_PORT; tries > 0 && result == -EADDRINUSE; tries--)
        result = listen_at_all(port, places, (unsigned)number);
    freeaddrinfo(places);
    if (result < 0)
        return error_set(err, result, "cannot listen on port %u of %s: %s%s", (unsigned)number,
                         address ? address : "localhost", g_strerror(-result),
                         result == -EADDRINUSE ? "; end what is there, or choose a --port" : "");
    if (!options->admits_strangers)
        TRY(tcp_peer_check_support(port->sockets[0], err));
    *out = STEAL(port);
    return 0;
}

int tcp_port_socket(const struct tcp_port *port, int index) {
    return index < port->n_sockets ? port->sockets[index] : -1;
}

enum tcp_admission tcp_port_admit(struct tcp_port *port, int connection) {
    uid_t uid = 0;
    enum tcp_peer peer = tcp_peer_identify(connection, &uid);
    if (peer == TCP_PEER_OWNER || peer == TCP_PEER_REMOTE ||
        (peer == TCP_PEER_STRANGER && uid == port->options.guest))
        return TCP_ADMITTED;
    if (port->options.admits_strangers)
        return TCP_ADMITTED_AS_STRANGER;
    if (peer == TCP_PEER_STRANGER && uid != port->last_stranger) {
        port->last_stranger = uid;
        log_line("turned away uid %u, since only your own user and root are served%s", uid,
                 port->options.guest ? ", and the user of --allow" : "");
    }
    return TCP_REFUSED;
}

static int take_caller(struct tcp_port *port, int listener, struct error *err) {
    CLEANUP(close) int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    /* Any other error is that one connection's own. */
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM))
        return error_set(err, -errno, "cannot accept a connection: %s", g_strerror(errno));
    if (fd < 0 || tcp_port_admit(port, fd) == TCP_REFUSED)
        return 0;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (port->callers->len == MAX_CALLERS)
        g_array_remove_index(port->callers, 0);
    struct caller caller = {steal_fd(&fd), g_string_new(NULL)};
    g_array_append_val(port->callers, caller);
    return 0;
}

/* Returns 1 if its greeting is whole, 0 if more is to come, and -1 if it has left. */
static int hear(struct caller *caller, size_t greeting_bytes) {
    GString *greeting = caller->greeting;
    char bytes[4096];
    ssize_t got = recv(caller->socket, bytes, MIN(sizeof(bytes), greeting_bytes - greeting->len),
                       MSG_DONTWAIT);
    if (got <= 0)
        return got < 0 && errno == EAGAIN ? 0 : -1;
    g_string_append_len(greeting, bytes, got);
    return greeting->len == greeting_bytes;
}

/* Returns the socket of a caller whose greeting is whole, or -1. */
static int hear_callers(struct tcp_port *port, GString *greeting) {
    for (guint i = port->callers->len; i-- > 0;) {
        struct caller *caller = &g_array_index(port->callers, struct caller, i);
        int heard = hear(caller, port->options.greeting_bytes), socket = -1;
        if (heard > 0) {
            g_string_append_len(g_string_truncate(greeting, 0), caller->greeting->str,
                                (gssize)caller->greeting->len);
            socket = steal_fd(&caller->socket);
        }
        if (heard != 0)
            g_array_remove_index(port->callers, i);
        if (socket >= 0)
            return socket;
    }
    return -1;
}

static void wait_for_news(const struct tcp_port *port) {
    struct pollfd waits[MAX_SOCKETS + MAX_CALLERS];
    nfds_t count = 0;
    for (int i = 0; i < port->n_sockets; i++)
        waits[count++] = (struct pollfd){port->sockets[i], POLLIN};
    ARRAY_FOR_EACH(const struct caller, caller, port->callers)
        waits[count++] = (struct pollfd){caller->socket, POLLIN};
    poll(waits, count, STOP_CHECK_MS);
}

int tcp_port_accept(struct tcp_port *port, GString *greeting, struct error *err) {
    for (; !port->options.is_asked_to_stop(); wait_for_news(port)) {
        for (int i = 0; i < port->n_sockets; i++)
            TRY(take_caller(port, port->sockets[i], err));
        int socket = hear_callers(port, greeting);
        if (socket >= 0)
            return socket;
    }
    return error_set(err, -EINTR, "stopped before any viewer connected");
}
