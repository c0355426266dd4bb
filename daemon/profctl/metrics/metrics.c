/* metrics: prints the metrics for Prometheus, or serves them until a signal ends the process. */
#include "cli/ask.h"
#include "cli/command.h"
#include "commands/status.h"
#include "export/serve/http_server.h"
#include "metrics/prometheus.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>

struct metrics_source {
    const char *path;    /* of --db, or NULL */
    char *daemons_store; /* where the daemon last had it, or NULL */
    GMutex mutex;        /* scrapes take turns, which bounds memory */
};

/* While the daemon is away its store is still the one to read, not the user's own. */
static int open_store(struct metrics_source *source, bool is_running, struct database **out,
                      struct error *err) {
    if (!is_running)
        return ask_open_store(out, source->path ? source->path : source->daemons_store, err);
    TRY(ask_open_current_store(out, NULL, err));
    g_free(source->daemons_store);
    source->daemons_store = g_strdup((*out)->path);
    return 0;
}

/* A store that cannot be read is when the daemon's health matters most, so that is no failure. */
static int collect(struct metrics_source *source, GString *out, struct error *err) {
    CLEANUP(table_free) struct table *status = table_new(NULL);
    TRY(status_ask(source->path, status, err));
    prometheus_add_daemon(out, status);
    if (table_get_field(status, "store").type == CELL_NULL && !source->daemons_store)
        return 0;
    size_t health_bytes = out->len;
    CLEANUP(database_free) struct database *database = NULL;
    int result = open_store(source, table_get_field(status, "running").integer, &database, err);
    if (result == 0) {
        prometheus_add_zones(out, database);
        prometheus_add_watches(out, database);
        result = database_check(database, err);
    }
    if (result < 0) {
        g_string_truncate(out, health_bytes);
        log_line("zones and watches are left out: %s", err->text);
    }
    prometheus_head(out, "store_readable", "Whether the zones and watches could be read.");
    prometheus_sample(out, "store_readable", "", CELL_BOOL(result == 0));
    return 0;
}

static void refuse(void *data, struct http_exchange *exchange, const char *reason) {
    (void)data;
    exchange->type = "text/plain; charset=utf-8";
    bytes_add(&exchange->body, reason, strlen(reason));
    bytes_add_byte(&exchange->body, '\n');
}

static void answer(void *data, struct http_exchange *exchange) {
    struct metrics_source *source = data;
    if (strcmp(exchange->path, "/metrics") != 0) {
        exchange->status = HTTP_NOT_FOUND;
        return refuse(data, exchange, "the metrics are at /metrics");
    }
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&source->mutex);
    if (http_has_left(exchange, 0)) {
        exchange->status = HTTP_BAD_REQUEST;
        return refuse(data, exchange, "the client has closed its connection");
    }
    g_autoptr(GString) text = g_string_new(NULL);
    struct error err;
    if (collect(source, text, &err) < 0) {
        log_line("a scrape failed: %s", err.text);
        exchange->status = HTTP_INTERNAL_ERROR;
        return refuse(data, exchange, err.text);
    }
    exchange->type = PROMETHEUS_CONTENT_TYPE;
    bytes_add(&exchange->body, text->str, text->len);
}

static int find_user(const char *name, uid_t *uid, struct error *err) {
    const struct passwd *user = getpwnam(name);
    guint64 number = user ? user->pw_uid : 0;
    if (!user && !g_ascii_string_to_unsigned(name, 10, 0, UINT32_MAX - 1, &number, NULL))
        return error_set(err, -EINVAL, "--allow takes a user's name or uid; there is no user '%s'",
                         name);
    *uid = (uid_t)number;
    return 0;
}

static int serve(struct metrics_source *source, const struct tcp_port_options *options,
                 struct error *err) {
    CLEANUP(tcp_port_free) struct tcp_port *port = NULL;
    TRY(tcp_port_open(&port, options, err));
    signal(SIGPIPE, SIG_IGN);
    static const char *const headers[] = {"X-Content-Type-Options", "nosniff", NULL};
    CLEANUP(http_server_free) struct http_server *server = NULL;
    TRY(http_server_new(&server, port, &(struct http_handler){answer, refuse, source, headers},
                        err));
    printf("http://127.0.0.1:%u/metrics\n", tcp_port_number(port));
    fflush(stdout);
    for (;;)
        pause();
}

static int run_metrics(const struct command *command, struct command_line *line,
                       struct error *err) {
    (void)command;
    struct metrics_source source = {command_line_take(line, "db")};
    const char *user = command_line_take(line, "allow");
    struct tcp_port_options options = {.number = command_line_take(line, "port")};
    if (user && !options.number)
        return error_set(err, -EINVAL, "--allow needs --port");
    if (user)
        TRY(find_user(user, &options.guest, err));
    /* A server collects once too, so that a wrong path or a lack of rights is reported at once. */
    g_autoptr(GString) text = g_string_new(NULL);
    int result = collect(&source, text, err);
    if (result == 0)
        result = options.number ? serve(&source, &options, err) : prometheus_print(text, err);
    g_free(source.daemons_store);
    return result;
}

const struct command command_metrics = {
    .name = "metrics",
    .summary = "print or serve metrics for Prometheus; they are zones' histograms, watches' "
               "misses and the daemon's health",
    .examples = "profctl metrics\n"
                "profctl metrics --port 9464 --allow nobody",
    .flags =
        (const struct flag[]){
            FLAG_DB,
            {"port", 0, "N", "serve them on this TCP port of loopback; 0 for any that is free"},
            {"allow", 0, "USER", "let this user scrape, besides you and root"},
            {0},
        },
    .run = run_metrics,
};
