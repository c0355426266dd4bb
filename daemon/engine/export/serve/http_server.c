#include "export/serve/http_server.h"

#include "base/map.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>

#define LIBMICROHTTPD "libmicrohttpd.so.12"

enum { MAX_HEAD_BYTES = 64 << 10, MAX_BODY_BYTES = 256 << 10, SILENCE_TIMEOUT_S = 120 };
/* Other users have this many places of their own, so they cannot take the owner's. */
enum { MAX_CLIENTS = 64 };

#define MHD_FUNCTIONS(X)                                                                           \
    X(start_daemon)                                                                                \
    X(stop_daemon)                                                                                 \
    X(get_connection_info)                                                                         \
    X(get_connection_values_n)                                                                     \
    X(lookup_connection_value)                                                                     \
    X(create_response_from_buffer_with_free_callback)                                              \
    X(create_response_from_pipe)                                                                   \
    X(add_response_header)                                                                         \
    X(queue_response)                                                                              \
    X(destroy_response)

static struct {
#define DECLARE(name) __typeof__(MHD_##name) *(name);
    MHD_FUNCTIONS(DECLARE)
} mhd;

/* One connection. */
struct client {
    int socket;
    GQueue *queue; /* the one that lists it; NULL once it has been turned away */
    bool is_busy;  /* from the end of its request to the end of the reply */
    struct bytes body;
};

struct http_server {
    struct tcp_port *port;
    struct http_handler handler;
    GPtrArray *daemons; /* one for each socket of the port */

    GMutex mutex; /* for what follows, and each client's queue and is_busy */
    GCond reply_ended;
    GQueue owners, others; /* of struct client, the longest unused first */
    int n_busy;
};

static int load_library(struct error *err) {
    void *library = dlopen(LIBMICROHTTPD, RTLD_LAZY);
    bool found = library;
#define FIND(name) found = found && (mhd.name = dlsym(library, "MHD_" #name));
    MHD_FUNCTIONS(FIND)
    return found ? 0 : error_set(err, -ELIBACC, "serving HTTP needs libmicrohttpd: %s", dlerror());
}

static void turn_away(struct client *client) {
    if (client->queue)
        g_queue_remove(client->queue, client);
    client->queue = NULL;
    shutdown(client->socket, SHUT_RDWR);
}

/* In a full queue, the client that has been idle for longest gives way. That may be the new one. */
static void admit(struct http_server *server, struct client *client) {
    enum tcp_admission admission = tcp_port_admit(server->port, client->socket);
    if (admission == TCP_REFUSED) {
        turn_away(client);
        return;
    }
    client->queue = admission == TCP_ADMITTED ? &server->owners : &server->others;
    g_queue_push_tail(client->queue, client);
    if (client->queue->length <= MAX_CLIENTS)
        return;
    const GList *idle = client->queue->head;
    while (((struct client *)idle->data)->is_busy)
        idle = idle->next;
    turn_away(idle->data);
}

static int socket_of(struct MHD_Connection *connection) {
    return mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static struct client *client_of(struct MHD_Connection *connection) {
    return mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code) {
    struct http_server *server = data;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&server->mutex);
    struct client *client = *context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        client = *context = g_new0(struct client, 1);
        client->socket = socket_of(connection);
        admit(server, client);
        return;
    }
    if (client->queue)
        g_queue_remove(client->queue, client);
    g_free(client);
}

/* Returns false if the client has been turned away. What it had sent by then is still read. */
static bool begin_reply(struct http_server *server, struct client *client) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&server->mutex);
    if (!client->queue)
        return false;
    g_queue_remove(client->queue, client);
    g_queue_push_tail(client->queue, client);
    client->is_busy = true;
    server->n_busy++;
    return true;
}

static void on_request_ended(void *data, struct MHD_Connection *connection, void **context,
                             enum MHD_RequestTerminationCode code) {
    (void)context, (void)code;
    struct http_server *server = data;
    struct client *client = client_of(connection);
    bytes_clear(&client->body);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&server->mutex);
    server->n_busy -= client->is_busy;
    client->is_busy = false;
    g_cond_broadcast(&server->reply_ended);
}

const char *http_header(const struct http_exchange *exchange, const char *name) {
    return mhd.lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

bool http_has_left(const struct http_exchange *exchange, int timeout_ms) {
    struct pollfd wait = {.fd = socket_of(exchange->connection), .events = POLLRDHUP};
    return poll(&wait, 1, timeout_ms) > 0;
}

/* A web page can make its own domain resolve to 127.0.0.1 (DNS rebinding), but cannot change the
 * Host header. Any port is allowed, since it may be forwarded. */
static bool names_loopback(const char *host) {
    g_autofree char *name = g_ascii_strdown(host ? host : "", -1);
    char *colon = strrchr(name, ':');
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, NULL, NULL))
        *colon = '\0';
    return g_strv_contains((const char *[]){"127.0.0.1", "localhost", "[::1]", NULL}, name);
}

/* These two return why the request is refused, having set the status; or NULL. */
static const char *check_head(struct http_exchange *exchange) {
    const char *length = http_header(exchange, "Content-Length");
    if (!names_loopback(http_header(exchange, "Host")))
        return exchange->status = HTTP_FORBIDDEN,
               "the request is for another host than 127.0.0.1 or localhost";
    if (http_header(exchange, "Transfer-Encoding"))
        return exchange->status = HTTP_LENGTH_REQUIRED, "a request's body needs a Content-Length";
    if (length && !g_ascii_string_to_unsigned(length, 10, 0, MAX_BODY_BYTES, NULL, NULL))
        return exchange->status = HTTP_TOO_LARGE, "a request's body may have 256 KiB at most";
    return NULL;
}

static enum MHD_Result add_argument(void *arguments, enum MHD_ValueKind kind, const char *name,
                                    size_t name_length, const char *value, size_t value_length) {
    (void)kind;
    if (strlen(name) != name_length || (value && strlen(value) != value_length))
        return MHD_YES;
    g_hash_table_insert(arguments, g_strdup(name), g_strdup(value ? value : ""));
    return MHD_YES;
}

static const char *read_arguments(struct http_exchange *exchange, struct bytes body) {
    exchange->arguments = g_uri_parse_params(body.length ? (const char *)body.data : "",
                                             (gssize)body.length, "&", G_URI_PARAMS_WWW_FORM, NULL);
    if (!exchange->arguments)
        return exchange->status = HTTP_BAD_REQUEST, "the request's body is not a form in UTF-8";
    guint in_body = g_hash_table_size(exchange->arguments);
    int in_query = mhd.get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND,
                                               add_argument, exchange->arguments);
    if (g_hash_table_size(exchange->arguments) != in_body + (guint)in_query)
        return exchange->status = HTTP_BAD_REQUEST, "an argument is repeated, or holds a zero byte";
    return NULL;
}

static enum MHD_Result send_reply(const struct http_server *server,
                                  struct http_exchange *exchange) {
    struct MHD_Response *response = exchange->pipe >= 0
                                        ? mhd.create_response_from_pipe(exchange->pipe)
                                        : mhd.create_response_from_buffer_with_free_callback(
                                              exchange->body.length, exchange->body.data, g_free);
    if (!response) {
        close_cleanup(&exchange->pipe);
        bytes_clear(&exchange->body);
        return MHD_NO;
    }
    if (exchange->type)
        mhd.add_response_header(response, "Content-Type", exchange->type);
    mhd.add_response_header(response, "Cache-Control", "no-store");
    for (const char *const *header = server->handler.headers; *header; header += 2)
        mhd.add_response_header(response, header[0], header[1]);
    enum MHD_Result result = mhd.queue_response(exchange->connection, exchange->status, response);
    mhd.destroy_response(response);
    return result;
}

/* It is called for the head, then for each part of the body, and then once more. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *part,
                                  size_t *part_length, void **context) {
    (void)version;
    struct http_server *server = data;
    struct client *client = client_of(connection);
    struct http_exchange exchange = {
        .method = method, .path = path, .connection = connection, .status = HTTP_OK, .pipe = -1};
    if (*part_length) {
        bytes_add(&client->body, part, *part_length);
        *part_length = 0;
        return client->body.length <= MAX_BODY_BYTES ? MHD_YES : MHD_NO;
    }
    bool is_head = !*context;
    *context = client;
    const char *refusal = is_head ? check_head(&exchange) : read_arguments(&exchange, client->body);
    g_autoptr(GHashTable) arguments G_GNUC_UNUSED = exchange.arguments;
    if (is_head && !refusal)
        return MHD_YES;
    if (!begin_reply(server, client))
        return MHD_NO;
    if (refusal)
        server->handler.refuse(server->handler.data, &exchange, refusal);
    else
        server->handler.answer(server->handler.data, &exchange);
    return send_reply(server, &exchange);
}

void http_server_free(struct http_server *server) {
    if (!server)
        return;
    POINTERS_FOR_EACH(struct MHD_Daemon, daemon, server->daemons)
        mhd.stop_daemon(daemon);
    g_ptr_array_unref(server->daemons);
    g_cond_clear(&server->reply_ended);
    g_mutex_clear(&server->mutex);
    g_free(server);
}

void http_server_drain(struct http_server *server) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&server->mutex);
    while (server->n_busy > 0)
        g_cond_wait(&server->reply_ended, &server->mutex);
}

int http_server_new(struct http_server **out, struct tcp_port *port,
                    const struct http_handler *handler, struct error *err) {
    TRY(load_library(err));
    CLEANUP(http_server_free) struct http_server *server = g_new0(struct http_server, 1);
    *server = (struct http_server){port, *handler, g_ptr_array_new()};
    g_mutex_init(&server->mutex);
    g_cond_init(&server->reply_ended);
    for (int i = 0, listener; (listener = tcp_port_socket(port, i)) >= 0; i++) {
        /* The daemon closes its socket. Its own limit also counts the connections that have been
         * turned away, and whose threads have yet to end. */
        struct MHD_Daemon *daemon = mhd.start_daemon(
            MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL,
            NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fcntl(listener, F_DUPFD_CLOEXEC, 0),
            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_NOTIFY_COMPLETED,
            on_request_ended, server, MHD_OPTION_CONNECTION_LIMIT, 6U * MAX_CLIENTS,
            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEAD_BYTES,
            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_TIMEOUT_S, MHD_OPTION_END);
        if (!daemon)
            return error_set(err, -EIO, "libmicrohttpd could not start: %s", g_strerror(errno));
        g_ptr_array_add(server->daemons, daemon);
    }
    *out = STEAL(server);
    return 0;
}
