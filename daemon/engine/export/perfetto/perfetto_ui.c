#include "export/perfetto/perfetto_ui.h"

#include "export/serve/browser.h"
#include "export/serve/http_server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>

/* The UI's content policy lets it fetch from this port of 127.0.0.1, and from no other. */
enum { UI_PORT = 9001 };
#define UI_ORIGIN "https://ui.perfetto.dev"

struct handover {
    const char *origin, *path;
    atomic_bool is_taken;
    GAsyncQueue *outputs; /* gets the one that leads to the UI */
};

static void refuse(void *data, struct http_exchange *exchange, const char *reason) {
    const struct handover *handover = data;
    if (strcmp(exchange->path, handover->path) == 0)
        log_line("turned away a request: %s", reason);
}

static void hand_over(struct handover *handover, struct http_exchange *exchange) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        exchange->status = HTTP_INTERNAL_ERROR;
        handover->is_taken = false;
        return;
    }
    exchange->type = "application/octet-stream";
    exchange->pipe = ends[0];
    g_async_queue_push(handover->outputs, output_of_pipe(ends[1]));
}

/* The UI also asks for /status. That must be refused, or the UI would think that a trace processor
 * is running here. */
static void answer(void *data, struct http_exchange *exchange) {
    struct handover *handover = data;
    const char *origin = http_header(exchange, "Origin");
    if (!origin || g_ascii_strcasecmp(origin, handover->origin) != 0) {
        g_autofree char *reason =
            g_strdup_printf("it is not from %s; --origin names another UI", handover->origin);
        exchange->status = HTTP_FORBIDDEN;
        refuse(handover, exchange, reason);
    } else if (strcmp(exchange->method, "OPTIONS") == 0) {
        exchange->status = HTTP_NO_CONTENT;
    } else if (strcmp(exchange->method, "GET") == 0 &&
               strcmp(exchange->path, handover->path) == 0 &&
               !atomic_exchange(&handover->is_taken, true)) {
        hand_over(handover, exchange);
    } else {
        exchange->status = HTTP_NOT_FOUND;
    }
}

/* As a browser spells it. Returns NULL if @url is not a web address. */
static char *origin_of(const char *url) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "", *host = uri ? g_uri_get_host(uri) : NULL;
    int usual_port = strcmp(scheme, "https") == 0 ? 443 : strcmp(scheme, "http") == 0 ? 80 : 0;
    if (!usual_port || !host || !host[0] || strpbrk(url, " \r\n"))
        return NULL;
    int port = g_uri_get_port(uri);
    return g_uri_join(G_URI_FLAGS_ENCODED, scheme, NULL, host, port == usual_port ? -1 : port, "",
                      NULL, NULL);
}

int perfetto_ui_serve(struct export_job *job, int (*write)(struct export_job *, struct error *),
                      struct error *err) {
    if (job->follow)
        return error_set(
            err, -EINVAL,
            "--open cannot --follow: the Perfetto UI reads a trace only once it is whole");
    const char *ui = export_flag(job, "origin") ? export_flag(job, "origin") : UI_ORIGIN;
    g_autofree char *origin = origin_of(ui);
    if (!origin)
        return error_set(err, -EINVAL, "--origin takes an address such as %s, not '%s'", UI_ORIGIN,
                         ui);
    CLEANUP(tcp_port_free) struct tcp_port *port = NULL;
    struct tcp_port_options options = {
        .address = "127.0.0.1", .number = export_flag(job, "port"), .usual_number = UI_PORT};
    TRY(tcp_port_open(&port, &options, err));
    const struct run *run = job->catalog->runs->pdata[0];
    g_autofree char *path = g_strdup_printf("/run-%" PRId64 ".pftrace", run->id);
    g_autoptr(GAsyncQueue) outputs = g_async_queue_new();
    struct handover handover = {origin, path, .outputs = outputs};
    const char *const headers[] = {"Access-Control-Allow-Origin", origin,
                                   "Access-Control-Allow-Private-Network", "true", NULL};
    CLEANUP(http_server_free) struct http_server *server = NULL;
    TRY(http_server_new(&server, port, &(struct http_handler){answer, refuse, &handover, headers},
                        err));
    g_autofree char *url =
        g_strdup_printf("%s%s#!/?url=http://127.0.0.1:%u%s", ui,
                        g_str_has_suffix(ui, "/") ? "" : "/", tcp_port_number(port), path);
    log_line("waiting for a browser to open %s", url);
    browser_open(url);
    export_write_to(job, g_async_queue_pop(outputs));
    int result = write(job, err);
    output_close(job->output);
    http_server_drain(server);
    return result;
}
