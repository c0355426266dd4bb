/* sample: start and stop sampling a process that is running. */
#include "cli/stops.h"
#include "proto/quantity.h"
#include "proto/ticks.h"
#include "record/environment.h"
#include "record/recorder.h"
#include "record/sampling.h"

#include <poll.h>
#include <sys/syscall.h>

enum { CHECK_MS = 50, ASK_AFTER_CHECKS = 100 };

static int parse_pid(const struct command_line *line, int *pid, struct error *err) {
    gint64 number;
    if (line->n_words == 0)
        return error_set(err, -EINVAL, "sample needs a process's id, as in `profctl sample 1234`");
    if (!g_ascii_string_to_signed(line->words[0], 10, 1, INT32_MAX, &number, NULL))
        return error_set(err, -EINVAL,
                         "'%s' is no process id; to run a program, use `profctl record --sample`",
                         line->words[0]);
    *pid = (int)number;
    return 0;
}

static int open_process(int pid, struct error *err) {
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd >= 0)
        return fd;
    if (errno == ESRCH)
        return error_set(err, -ESRCH, "there is no process %d", pid);
    if (errno == EINVAL || errno == ENOENT)
        return error_set(err, -EINVAL, "%d is a thread; give the id of its process", pid);
    return error_set(err, -errno, "cannot watch process %d: %s", pid, g_strerror(errno));
}

static int sum_up(struct recorder *recorder, int64_t run, struct error *err) {
    int has_samples = 0;
    if (run)
        TRY(has_samples = sampling_sum_up(recorder->conn, run, err));
    g_autofree char *next = g_strdup_printf("samples --run %lld", (long long)run);
    if (has_samples)
        recorder_suggest(recorder, next);
    return recorder_finish(recorder, err);
}

static int stop_sampling(int pid, struct error *err) {
    struct daemon_conn *conn;
    TRY(daemon_conn_new(&conn, NULL, err));
    CLEANUP(recorder_free) struct recorder *recorder = g_new0(struct recorder, 1);
    recorder->conn = conn;
    struct sampling_state state;
    TRY(sampling_ask(conn, "stop_sampling", pid, &state, err));
    if (!state.is_on)
        return error_set(err, -ESRCH, "process %d is not being sampled", pid);
    return sum_up(recorder, state.run, err);
}

/* If profctl gives up waiting, it still tells the daemon to stop, or the sampling would go on for
 * ever. */
static int check_sampling(struct daemon_conn *conn, int pid, struct sampling_state *state,
                          struct error *err) {
    int result = sampling_ask(conn, "sampling", pid, state, err);
    return conn->is_abandoned ? sampling_ask(conn, "stop_sampling", pid, state, err) : result;
}

/* Until the time is up, a signal comes, the process ends, or someone else stops the sampling. */
static int wait_for_end(struct daemon_conn *conn, int pid, int process, uint64_t deadline,
                        struct error *err) {
    struct sampling_state state = {.is_on = true};
    for (unsigned checks = 1; state.is_on && !stops_were_asked(); checks++) {
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (now >= deadline || poll(&(struct pollfd){process, POLLIN, 0}, 1,
                                    (int)MIN(CHECK_MS, (deadline - now) / 1000000 + 1)) > 0)
            break;
        if (checks % ASK_AFTER_CHECKS == 0)
            TRY(check_sampling(conn, pid, &state, err));
    }
    return 0;
}

static int run_sample(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    int pid;
    TRY(parse_pid(line, &pid, err));
    if (command_line_take(line, "stop"))
        return g_hash_table_size(line->values)
                   ? error_set(err, -EINVAL, "--stop takes no other flag")
                   : stop_sampling(pid, err);
    struct sampling_settings settings;
    TRY(sampling_parse(&settings, line, "rate", false, err));
    settings.pid = pid;
    const char *duration = command_line_take(line, "duration"),
               *output = command_line_take(line, "output");
    bool leaves = command_line_take(line, "start");
    uint64_t ns = INT64_MAX;
    if (duration && !quantity_parse_time(duration, strlen(duration), &ns))
        return error_set(err, -EINVAL, "--duration takes a time with a unit, such as 10s, not '%s'",
                         duration);
    if (leaves && (duration || output))
        return error_set(err, -EINVAL, "--start returns at once, so it takes no --duration or -o");
    g_auto(GStrv) environment = NULL;
    TRY(environment_new(&environment, line, err));
    CLEANUP(close) int process = -1;
    TRY(process = open_process(pid, err));
    int64_t token;
    TRY(recorder_new_token(&token, err));
    CLEANUP(recorder_free) struct recorder *recorder = NULL;
    TRY(recorder_new(&recorder, output, err));
    stops_hold();
    TRY(sampling_begin(recorder->conn, &settings, token,
                       g_environ_getenv(environment, "PROFD_LABELS"), err));
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + MIN(ns, (uint64_t)INT64_MAX);
    struct sampling_state state;
    TRY(check_sampling(recorder->conn, pid, &state, err));
    g_autofree char *end = leaves     ? g_strdup_printf("`profctl sample --stop %d`", pid)
                           : duration ? g_strconcat(duration, " have passed", NULL)
                                      : g_strdup("Ctrl-C");
    log_line("sampling process %d at %d Hz until %s", pid, settings.hz, end);
    if (leaves)
        return 0;
    int64_t run = state.run;
    TRY(wait_for_end(recorder->conn, pid, process, deadline, err));
    TRY(sampling_ask(recorder->conn, "stop_sampling", pid, &state, err));
    return sum_up(recorder, state.run ? state.run : run, err);
}

const struct command command_sample = {
    .name = "sample",
    .summary = "sample a running process, until Ctrl-C or its end",
    .words = "PID",
    .examples = "profctl sample 1234 --duration 10s\n"
                "profctl sample -o server.profd $(pidof server)\n"
                "profctl sample --start 1234; sleep 60; profctl sample --stop 1234",
    .flags =
        (const struct flag[]){
            {"duration", 0, "TIME", "stop after this long"},
            {"start", 0, NULL, "start sampling in the background, and return at once"},
            {"stop", 0, NULL, "stop sampling it"},
            {"rate", 0, "HZ", "samples for each second on a CPU (1000)"},
            FLAGS_OF_SAMPLING,
            FLAG_OUTPUT,
            {"label", 0, "KEY=VALUE", "label the process, unless it has zones; may be repeated",
             true},
            {0},
        },
    .run = run_sample,
};
