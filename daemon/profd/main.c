#include "config.h"
#include "runtime_dir.h"
#include "sample/sampler.h"
#include "serve/server.h"
#include "store/retention/retention.h"
#include "symbols/elf_worker.h"
#include "systemd/descriptor_store.h"
#include "systemd/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

enum { EXIT_ERROR = 2, IDLE_CHECK_MS = 5000, IDLE_CHECKS = 6 };

static const char usage[] =
    "Usage: profd [--dir DIR] [--db FILE] [--config FILE]\n"
    "\n"
    "Collects events from programs that use libprofclient, stores them, and answers profctl.\n"
    "It runs in the foreground until SIGTERM or SIGINT. SIGHUP reloads its settings.\n"
    "\n"
    "Options:\n"
    "  --dir DIR         the folder for its sockets (default: $PROFD_DIR, else the user's)\n"
    "  --db FILE         the store (default: $XDG_STATE_HOME/profd/profd.db); a file that\n"
    "                    profctl made is trimmed only to caps that --config sets\n"
    "  --config FILE     its settings (default: $XDG_CONFIG_HOME/profd/profd.conf, if any)\n"
    "  --check-config    read the settings, say what they are, and exit\n"
    "  --private         read no settings, and never trim the store (default cap: 2 GiB)\n"
    "  --exit-when-idle  stop after half a minute with no program and no viewer\n"
    "  --ready-fd N      write \"ready\", or why it could not start, to this descriptor\n"
    "  --version, --help\n"
    "\n"
    "Examples:\n"
    "  profd &\n"
    "  profd --dir /tmp/lab --db lab.profd & PROFD_DIR=/tmp/lab ./server\n"
    "  profd --check-config --config /etc/profd/profd.conf\n";

struct options {
    const char *folder, *store_path, *config_path;
    bool exits_when_idle, is_private, checks_config;
    int ready_fd;
};

struct daemon {
    uv_signal_t signals[3];
    uv_timer_t idle_timer;
    int idle_checks;
    struct collector *collector;
    struct server *server;
    struct supervisor supervisor;
    struct config *config; /* NULL for a private daemon; changed only on the collector's thread */
    const struct options *options;
    bool has_said_recording;
};

static void daemon_stop(struct daemon *daemon) {
    /* The handlers stay, unreferenced, so that a second signal cannot cut the last commit short. */
    for (size_t i = 0; i < G_N_ELEMENTS(daemon->signals); i++)
        uv_unref((uv_handle_t *)&daemon->signals[i]);
    if (!daemon->server)
        return;
    supervisor_stop(&daemon->supervisor);
    uv_close((uv_handle_t *)&daemon->idle_timer, NULL);
    g_clear_pointer(&daemon->server, server_close);
}

/* Whether the store is a user's recording, which must not be trimmed. The user's default store is
 * not, and neither is a store that the daemon has just made. */
static bool stores_in_recording(struct daemon *daemon, const struct collector_state *state) {
    bool claims = !daemon->options->store_path || state->storage->is_new;
    if (claims && storage_is_taken_up(state->storage))
        retention_claim_store(state->database);
    bool is_recording = !claims && retention_store_is_recording(state->database);
    struct error err;
    if (database_check(state->database, &err) < 0)
        log_line("cannot tell or mark whether the store is the daemon's own: %s", err.text);
    else if (is_recording && !daemon->has_said_recording)
        log_at(LOG_LEVEL_INFO,
               "%s is a recording, so it is trimmed only to caps that --config sets",
               state->database->path);
    daemon->has_said_recording = is_recording && storage_is_taken_up(state->storage);
    return is_recording;
}

/* On the collector's thread. Returns what the settings are, for the caller to free. */
static char *set_policy(struct daemon *daemon, const struct collector_state *state) {
    struct config config = *daemon->config;
    if (stores_in_recording(daemon, state))
        config_spare_recording(&config, daemon->options->config_path);
    if (storage_is_taken_up(state->storage))
        maintenance_set_policy(state->maintenance, &config.policy);
    state->storage->cap = config.policy.max_bytes;
    state->producer_table->on_change(state->producer_table);
    config_publish(&config);
    return config_describe(&config.policy);
}

static void set_policy_of_new_store(const struct collector_state *state, void *data) {
    struct daemon *daemon = data;
    if (daemon->config)
        g_free(set_policy(daemon, state));
}

struct config_change {
    struct daemon *daemon;
    struct config *config;
    char *settings;
};

static void change_config(const struct collector_state *state, void *data) {
    struct config_change *change = data;
    if (change->config != change->daemon->config)
        config_free(change->daemon->config);
    change->daemon->config = change->config;
    change->settings = set_policy(change->daemon, state);
}

/* Takes @config. Returns what the settings are, for the caller to free. */
static char *apply_config(struct daemon *daemon, struct config *config) {
    struct config_change change = {daemon, config};
    if (config)
        collector_call_at_once(daemon->collector, change_config, &change);
    return config ? change.settings : g_strdup("no caps");
}

static void reload(struct daemon *daemon) {
    supervisor_say("RELOADING=1", "reading its settings");
    /* If the file has disappeared, that is an error. Falling back to the default cap might delete a
     * lot. */
    const char *path = daemon->config->has_file ? daemon->config->path : NULL;
    struct config *config;
    struct error err;
    g_autofree char *status = NULL;
    if (config_new(&config, path, &err) < 0) {
        config_publish_reload_error(&err);
        status = g_strdup_printf("kept the old settings: %s", err.text);
        log_at(LOG_LEVEL_ERROR, "%s", status);
    } else {
        status = apply_config(daemon, config);
        config_publish_reload_error(NULL);
        log_at(LOG_LEVEL_INFO, "%s %s: %s", config->has_file ? "reloaded" : "there is no",
               config->path, status);
    }
    supervisor_say("READY=1", status);
}

static void on_signal(uv_signal_t *handle, int number) {
    struct daemon *daemon = handle->data;
    if (number != SIGHUP || !daemon->config)
        daemon_stop(daemon);
    else if (daemon->server)
        reload(daemon);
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

/* libuv aborts on closing a descriptor of its own that has a standard stream's number. */
static void fill_closed_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

static void prepare_process(void) {
    fill_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* a store past the limit is then an error that can be reported */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Column buffers are allocated and freed with each chunk. Returning that memory to the kernel
     * each time would cost page faults. */
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

static void watch_signals(struct daemon *daemon, uv_loop_t *loop) {
    const int numbers[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(daemon->signals); i++) {
        uv_signal_init(loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        /* Under nohup, SIGHUP stays ignored, so that it does not stop a private daemon. */
        if (numbers[i] != SIGHUP || daemon->config || signal(SIGHUP, SIG_IGN) != SIG_IGN)
            uv_signal_start(&daemon->signals[i], on_signal, numbers[i]);
    }
}

static void announce(struct daemon *daemon, struct options *options,
                     const struct runtime_dir *runtime_dir) {
    g_autofree char *settings = apply_config(daemon, daemon->config);
    supervisor_say("READY=1", settings);
    if (options->ready_fd < 0)
        log_at(LOG_LEVEL_INFO, "listening in %s, storing in %s (%s)", runtime_dir->folder,
               runtime_dir->store_path, settings);
    else
        report(options, "ready");
}

static int serve(struct daemon *daemon, struct options *options, struct error *err) {
    prepare_process();
    struct runtime_dir_request request = {options->folder, options->store_path, -1, -1};
    if (options->ready_fd >= 0)
        supervisor_ignore();
    TRY(supervisor_receive(&request.producers, &request.viewers, err));
    uv_loop_t *loop = uv_default_loop();
    if (!loop)
        return error_set(err, -EMFILE, "cannot start an event loop: too many open files");
    watch_signals(daemon, loop);
    CLEANUP(runtime_dir_free) struct runtime_dir *runtime_dir = NULL;
    TRY(runtime_dir_new(&runtime_dir, request, err));
    daemon->options = options;
    TRY(collector_new(
        &daemon->collector, runtime_dir,
        (struct collector_settings){set_policy_of_new_store, daemon, !options->is_private}, err));
    steal_fd(&runtime_dir->producers);
    supervisor_start(&daemon->supervisor, loop, daemon->collector);
    daemon->server = server_new(loop, steal_fd(&runtime_dir->viewers), daemon->collector,
                                runtime_dir->store_path);
    uv_timer_init(loop, &daemon->idle_timer);
    daemon->idle_timer.data = daemon;
    if (options->exits_when_idle)
        uv_timer_start(&daemon->idle_timer, on_idle_check, IDLE_CHECK_MS, IDLE_CHECK_MS);
    announce(daemon, options, runtime_dir);

    uv_run(loop, UV_RUN_DEFAULT);
    int result = collector_close(daemon->collector, err);
    for (size_t i = 0; i < G_N_ELEMENTS(daemon->signals); i++)
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
    if (uv_loop_close(loop) != 0)
        g_error("a handle was left open");
    return result;
}

static int run(struct options *options, struct error *err) {
    static struct daemon daemon;
    if (!options->is_private)
        TRY(config_new(&daemon.config, options->config_path, err));
    int result = 0;
    if (options->checks_config && daemon.config) {
        g_autofree char *settings = config_describe(&daemon.config->policy);
        printf("%s%s: %s\n", daemon.config->has_file ? "" : "there is no ", daemon.config->path,
               settings);
    } else {
        result = serve(&daemon, options, err);
    }
    descriptor_store_close();
    config_free(daemon.config);
    return result;
}

/* Returns 1 if there is nothing more to do. */
static int parse_options(int argc, char **argv, struct options *options, struct error *err) {
    static const struct option known[] = {
        {"dir", required_argument, NULL, 'd'},      {"db", required_argument, NULL, 's'},
        {"config", required_argument, NULL, 'c'},   {"check-config", no_argument, NULL, 'k'},
        {"private", no_argument, NULL, 'p'},        {"exit-when-idle", no_argument, NULL, 'i'},
        {"ready-fd", required_argument, NULL, 'r'}, {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},           {0},
    };
    for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
        gint64 fd;
        if (option == 'd')
            options->folder = optarg;
        else if (option == 's')
            options->store_path = optarg;
        else if (option == 'c')
            options->config_path = optarg;
        else if (option == 'k')
            options->checks_config = true;
        else if (option == 'p')
            options->is_private = true;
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
    if (options->is_private && (options->config_path || options->checks_config))
        return error_set(
            err, -EINVAL,
            "--private reads no settings, so it goes with neither --config nor --check-config");
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], ELF_WORKER_FLAG) == 0)
        return elf_worker_main();
    if (argc >= 2 && strcmp(argv[1], SAMPLER_FLAG) == 0)
        return sampler_main(argc - 2, argv + 2);
    const char *folder = getenv("PROFD_DIR");
    struct options options = {.folder = folder && folder[0] ? folder : NULL, .ready_fd = -1};
    struct error err;
    int result = parse_options(argc, argv, &options, &err);
    if (result == 0)
        result = run(&options, &err);
    if (result >= 0)
        return EXIT_SUCCESS;
    if (options.ready_fd >= 0)
        report(&options, err.text);
    else
        log_at(LOG_LEVEL_ERROR, "%s", err.text);
    return EXIT_ERROR;
}
