/* http_server.h: HTTP on loopback, by libmicrohttpd. Each connection has a thread, so a handler may
 * block. A request reaches the handler only if it is small and its Host header names loopback. */
#pragma once

#include "base/bytes.h"
#include "export/serve/tcp_port.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_NO_CONTENT = 204,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_LENGTH_REQUIRED = 411,
    HTTP_TOO_LARGE = 413,
    HTTP_INTERNAL_ERROR = 500,
};

/* A request, and the reply that the handler fills in. */
struct http_exchange {
    const char *method, *path;
    GHashTable *arguments; /* texts by name, from the query and from a form in the body */
    struct MHD_Connection *connection;

    enum http_status status;
    const char *type;
    struct bytes body;
    int pipe; /* if not -1, the body is read from this, which the server closes */
};

struct http_handler {
    void (*answer)(void *data, struct http_exchange *exchange);
    /* Makes the reply to a request that the server refuses. exchange->status is set. */
    void (*refuse)(void *data, struct http_exchange *exchange, const char *reason);
    void *data;
    const char *const *headers; /* for every reply: names and values in turn, ended by NULL */
};

struct http_server;

/* @port and what @handler points to must outlive the server. */
int http_server_new(struct http_server **out, struct tcp_port *port,
                    const struct http_handler *handler, struct error *err);
/* Closes every connection, and waits for the handlers to return. */
void http_server_free(struct http_server *server);
DEFINE_CLEANUP(struct http_server *, http_server_free)
/* Waits until every reply that was begun has been sent, or its client has left. */
void http_server_drain(struct http_server *server);

/* Returns NULL if the request has no such header. */
const char *http_header(const struct http_exchange *exchange, const char *name);
/* Waits up to @timeout_ms for the client to leave or the server to stop, and returns whether that
 * has happened. */
bool http_has_left(const struct http_exchange *exchange, int timeout_ms);
