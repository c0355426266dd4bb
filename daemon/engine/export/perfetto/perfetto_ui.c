#include "export/perfetto/perfetto_ui.h"

#include "export/tcp_port.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>

/* The UI's content policy lets it fetch from this port of 127.0.0.1, and from no other. */
enum { UI_PORT = 9001, LONGEST_REQUEST = 16 << 10 };
#define END_OF_HEAD "\r\n\r\n"
#define UI_ORIGIN "https://ui.perfetto.dev"

/* The value of the first such header, or "". */
static const char *header(char **lines, const char *name) {
    size_t length = strlen(name);
    for (; *lines && **lines; lines++)
        if (g_ascii_strncasecmp(*lines, name, length) == 0 && (*lines)[length] == ':')
            return g_strstrip(*lines + length + 1);
    return "";
}

/* Check the Host header, because a web page can make its own domain resolve to 127.0.0.1 (DNS
 * rebinding). Any port is allowed, since it may be forwarded. */
static bool names_loopback(const char *host) {
    return g_regex_match_simple("^(127\\.0\\.0\\.1|localhost|\\[::1\\])(:[0-9]+)?$", host,
                                G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

static void reply(int socket, const char *status, const char *origin) {
    g_autofree char *head = g_strdup_printf(
        "HTTP/1.1 %s\r\nAccess-Control-Allow-Origin: %s\r\n"
        "Access-Control-Allow-Private-Network: true\r\nContent-Type: application/octet-stream\r\n"
        "Cache-Control: no-store\r\nConnection: close\r\n\r\n",
        status, origin);
    send(socket, head, strlen(head), MSG_NOSIGNAL);
}

/* Answers the request's headers, and returns whether to send the trace. The UI also asks for
 * /status. That must be refused, or the UI would think that a trace processor is running here. */
static bool answer(int socket, const char *request, const char *origin, const char *name) {
    if (!strstr(request, END_OF_HEAD))
        return false;
    g_auto(GStrv) lines = g_strsplit(request, "\r\n", -1);
    g_autofree char *wanted = g_strdup_printf("GET /%s ", name);
    bool is_wanted = g_str_has_prefix(lines[0], wanted);
    bool is_from_ui = g_ascii_strcasecmp(header(lines, "Origin"), origin) == 0;
    bool is_allowed = is_from_ui && names_loopback(header(lines, "Host"));
    if (is_wanted && !is_from_ui)
        log_line("turned away a request that is not from %s; --origin names another UI", origin);
    else if (is_wanted && !is_allowed)
        log_line("turned away a request for another host than 127.0.0.1 or localhost");
    reply(socket,
          !is_allowed                              ? "403 Forbidden"
          : is_wanted                              ? "200 OK"
          : g_str_has_prefix(lines[0], "OPTIONS ") ? "204 No Content"
                                                   : "404 Not Found",
          origin);
    return is_allowed && is_wanted;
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
    struct tcp_port_options options = {.address = "127.0.0.1",
                                       .number = export_flag(job, "port"),
                                       .usual_number = UI_PORT,
                                       .greeting = {LONGEST_REQUEST, END_OF_HEAD},
                                       .is_asked_to_stop = export_is_asked_to_stop};
    TRY(tcp_port_open(&port, &options, err));
    const struct run *run = job->catalog->runs->pdata[0];
    g_autofree char *name = g_strdup_printf("run-%" PRId64 ".pftrace", run->id);
    g_autofree char *url =
        g_strdup_printf("%s%s#!/?url=http://127.0.0.1:%u/%s", ui,
                        g_str_has_suffix(ui, "/") ? "" : "/", tcp_port_number(port), name);
    log_line("waiting for a browser to open %s", url);
    g_spawn_async(NULL, (char *[]){"xdg-open", url, NULL}, NULL,
                  G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                  NULL, NULL, NULL, NULL);
    g_autoptr(GString) request = g_string_new(NULL);
    int socket;
    for (;; close(socket)) {
        TRY(socket = tcp_port_accept(port, request, err));
        if (answer(socket, request->str, origin, name))
            break;
    }
    export_write_to(job, output_of_socket(socket));
    return write(job, err);
}
