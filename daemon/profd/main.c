#include "home.h"
#include "serve/server.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

enum { EXIT_ERROR = 2, IDLE_CHECK_MS = 5000, IDLE_CHECKS = 6 };

static const char usage[] =
    "Usage: profd [--dir DIR] [--db FILE]\n"
    "\n"
    "Collects events from programs that use libprofclient, stores them, and answers profctl.\n"
    "It runs in the foreground until SIGTERM or SIGINT.\n"
    "\n"
    "Options:\n"
    "  --dir DIR         the folder for its sockets (default: $PROFD_DIR, else the user's)\n"
    "  --db FILE         the store (default: $XDG_STATE_HOME/profd/profd.db)\n"
    "  --exit-when-idle  stop after half a minute with no program and no viewer\n"
    "  --ready-fd N      write \"ready\", or why it could not start, to this descriptor\n"
    "  --version, --help\n"
    "\n"
    "Examples:\n"
    "  profd &\n"
    "  profd --dir /tmp/lab --db lab.profd & PROFD_DIR=/tmp/lab ./server\n";

struct options {
    const char *folder, *store_path;
    bool exits_when_idle;
    int ready_fd;
};

struct daemon {
    uv_signal_t signals[3];
    uv_timer_t idle_timer;
    int idle_checks;
    struct collector *collector;
    struct server *server;
};

static void daemon_stop(struct daemon *daemon) {
    /* The handlers stay, unreferenced, so that a second signal cannot cut the last commit short. */
    for (size_t i = 0; i < G_N_ELEMENTS(daemon->signals); i++)
        uv_unref((uv_handle_t *)&daemon->signals[i]);
    if (!daemon->server)
        return;
    uv_close((uv_handle_t *)&daemon->idle_timer, NULL);
    g_clear_pointer(&daemon->server, server_close);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)number;
    daemon_stop(handle->data);
}

static void on_idle_check(uv_timer_t *timer) {
    struct daemon *daemon = timer->data;
    bool in_use = collector_was_used(daemon->collector) || server_has_viewers(daemon->server);
    daemon->idle_checks = in_use ? 0 : daemon->idle_checks + 1;
    if (daemon->idle_checks == IDLE_CHECKS)
        daemon_stop(daemon);
}

static void report(struct options *options, const char *text) {
    dprintf(options->ready_fd, "%s", text);
    close(steal_fd(&options->ready_fd));
}

static void prepare_process(void) {
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a store past the limit is then an error that can be reported */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Column buffers come and go with each chunk; giving them back each time costs page faults. */
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

static int serve(struct options *options, struct error *err) {
    prepare_process();
    uv_loop_t *loop = uv_default_loop();
    if (!loop)
        return error_set(err, -EMFILE, "cannot start an event loop: too many open files");
    static struct daemon daemon;
    const int stopping_signals[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(daemon.signals); i++) {
        uv_signal_init(loop, &daemon.signals[i]);
        daemon.signals[i].data = &daemon;
        /* Under nohup, a hangup is to stay ignored. */
        if (stopping_signals[i] != SIGHUP || signal(SIGHUP, SIG_IGN) != SIG_IGN)
            uv_signal_start(&daemon.signals[i], on_signal, stopping_signals[i]);
    }
    CLEANUP(home_free) struct home *home = NULL;
    TRY(home_new(&home, options->folder, options->store_path, err));
    TRY(collector_new(&daemon.collector, home->store_path, home->producers, err));
    steal_fd(&home->producers);
    daemon.server = server_new(loop, steal_fd(&home->viewers), daemon.collector, home->store_path);
    uv_timer_init(loop, &daemon.idle_timer);
    daemon.idle_timer.data = &daemon;
    if (options->exits_when_idle)
        uv_timer_start(&daemon.idle_timer, on_idle_check, IDLE_CHECK_MS, IDLE_CHECK_MS);
    if (options->ready_fd < 0)
        log_line("listening in %s, storing in %s", home->folder, home->store_path);
    else
        report(options, "ready");

    uv_run(loop, UV_RUN_DEFAULT);
    int result = collector_close(daemon.collector, err);
    for (size_t i = 0; i < G_N_ELEMENTS(daemon.signals); i++)
        uv_close((uv_handle_t *)&daemon.signals[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    if (uv_loop_close(loop) != 0)
        g_error("a handle was left open");
    return result;
}

/* Returns 1 if there is nothing more to do. */
static int parse_options(int argc, char **argv, struct options *options, struct error *err) {
    static const struct option known[] = {
        {"dir", required_argument, NULL, 'd'},
        {"db", required_argument, NULL, 's'},
        {"exit-when-idle", no_argument, NULL, 'i'},
        {"ready-fd", required_argument, NULL, 'r'},
        {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        gint64 fd;
        if (option == 'd')
            options->folder = optarg;
        else if (option == 's')
            options->store_path = optarg;
        else if (option == 'i')
            options->exits_when_idle = true;
        else if (option == 'r' && g_ascii_string_to_signed(optarg, 10, 0, INT_MAX, &fd, NULL) &&
                 fcntl((int)fd, F_GETFD) >= 0)
            options->ready_fd = (int)fd;
        else if (option == 'r')
            return error_set(err, -EINVAL, "--ready-fd takes an open descriptor, not '%s'", optarg);
        else if (option == 'V' || option == 'h')
            return fputs(option == 'V' ? "profd " PROFD_VERSION "\n" : usage, stdout), 1;
        else
            return error_set(err, -EINVAL,
                             option == ':' ? "%s needs a value"
                                           : "unknown option %s; see `profd --help`",
                             argv[optind - 1]);
    }
    if (optind < argc)
        return error_set(err, -EINVAL, "unexpected argument '%s'; see `profd --help`",
                         argv[optind]);
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], SYMBOL_READER_FLAG) == 0)
        return symbol_reader_main();
    const char *folder = getenv("PROFD_DIR");
    struct options options = {.folder = folder && folder[0] ? folder : NULL, .ready_fd = -1};
    struct error err;
    int result = parse_options(argc, argv, &options, &err);
    if (result == 0)
        result = serve(&options, &err);
    if (result >= 0)
        return EXIT_SUCCESS;
    if (options.ready_fd >= 0)
        report(&options, err.text);
    else
        log_line("%s", err.text);
    return EXIT_ERROR;
}
