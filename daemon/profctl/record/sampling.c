#include "record/sampling.h"

#include "base/sampler_start.h"
#include "base/text.h"
#include "cli/ask.h"
#include "proto/message.h"
#include "proto/quantity.h"
#include "record/recorder.h"

#include <inttypes.h>
#include <sys/syscall.h>

enum { MIN_STACK_BYTES = 256 };

static int parse_stacks(struct sampling_settings *settings, const char *how, const char *size,
                        struct error *err) {
    int by_dwarf;
    TRY(by_dwarf = question_choice("stacks", how ? how : "dwarf", "fp dwarf", err));
    uint64_t bytes = SAMPLING_FITTED_STACK;
    if (size && !by_dwarf)
        return error_set(err, -EINVAL, "--stack-copy is for --stacks dwarf");
    if (size && (!quantity_parse_size(size, strlen(size), &bytes) || bytes < MIN_STACK_BYTES ||
                 bytes > SAMPLING_MAX_STACK_BYTES))
        return error_set(err, -EINVAL, "--stack-copy takes a size from %d to %dK, not '%s'",
                         MIN_STACK_BYTES, SAMPLING_MAX_STACK_BYTES >> 10, size);
    settings->stack_bytes = by_dwarf ? (int)bytes : 0;
    return 0;
}

int sampling_parse(struct sampling_settings *settings, struct command_line *line,
                   const char *rate_flag, bool is_optional, struct error *err) {
    const char *rate = command_line_take(line, rate_flag), *how = command_line_take(line, "stacks"),
               *size = command_line_take(line, "stack-copy");
    *settings = (struct sampling_settings){.switches = !command_line_take(line, "no-switches")};
    if (is_optional && !rate)
        return how || size || !settings->switches
                   ? error_set(err, -EINVAL, "--stacks, --stack-copy and --no-switches need --%s",
                               rate_flag)
                   : 0;
    gint64 hz = SAMPLING_USUAL_HZ;
    if (rate && strcmp(rate, "true") != 0 &&
        !g_ascii_string_to_signed(rate, 10, 1, SAMPLING_MAX_HZ, &hz, NULL))
        return error_set(err, -EINVAL, "--%s takes samples a second, from 1 to %d, not '%s'",
                         rate_flag, SAMPLING_MAX_HZ, rate);
    settings->hz = (int)hz;
    return parse_stacks(settings, how, size, err);
}

static GHashTable *options_with(const char *name, int64_t number) {
    GHashTable *options = options_new();
    options_set_number(options, name, number);
    return options;
}

/* Returns the sampler's socket, once the kernel has allowed the sampling. */
static int start_own_sampler(const struct sampling_settings *settings, struct error *err) {
    g_autofree char *program = daemon_conn_find_companion("profd", "../profd/profd");
    CLEANUP(close) int sampler_fd = -1;
    TRY(sampler_fd = sampling_start(program, settings, err));
    struct sampler_status status;
    if (recv(sampler_fd, &status, sizeof(status), 0) != sizeof(status))
        return error_set(err, -EIO, "the sampler stopped as it started");
    return status.failure ? error_set(err, status.failure, "%s", status.why)
                          : steal_fd(&sampler_fd);
}

static int ask_to_start(struct daemon_conn *conn, GHashTable *options, int fd, struct error *err) {
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    channel_attach(conn->channel, fd);
    return daemon_conn_ask(conn, "start_sampling", options, answer, err);
}

int sampling_begin(struct daemon_conn *conn, const struct sampling_settings *settings,
                   int64_t token, const char *labels, struct error *err) {
    g_autoptr(GHashTable) options = options_with("feed_version", SAMPLER_VERSION);
    options_set_number(options, "pid", settings->pid);
    options_set_number(options, "own_pid", getpid());
    options_set_number(options, "hz", settings->hz);
    options_set_number(options, "stack_bytes", settings->stack_bytes);
    options_set_number(options, "switches", settings->switches);
    options_set_number(options, "token", token);
    g_hash_table_insert(options, "labels", g_strdup(labels ? labels : ""));
    CLEANUP(close) int sampler_fd = start_own_sampler(settings, err);
    if (sampler_fd >= 0) {
        int result = ask_to_start(conn, options, sampler_fd, err);
        /* This ends the sampler, even if a stalled daemon has yet to take the request. */
        if (result < 0)
            shutdown(sampler_fd, SHUT_RDWR);
        return result;
    }
    if ((sampler_fd != -EACCES && sampler_fd != -EPERM) || settings->from_exec)
        return sampler_fd;
    CLEANUP(close) int process = (int)syscall(SYS_pidfd_open, settings->pid, 0);
    struct error ours = *err, theirs;
    options_set_number(options, "by_daemon", true);
    if (ask_to_start(conn, options, process, &theirs) == 0 &&
        sampling_ask(conn, "sampling", settings->pid, &(struct sampling_state){0}, &theirs) == 0)
        return 0;
    return error_set(err, sampler_fd, "%s; and %s", ours.text, theirs.text);
}

int sampling_ask(struct daemon_conn *conn, const char *ask, int pid, struct sampling_state *out,
                 struct error *err) {
    g_autoptr(GHashTable) options = options_with("pid", pid);
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(daemon_conn_ask(conn, ask, options, answer, err));
    *out = (struct sampling_state){table_get_field(answer, "sampling").integer,
                                   table_get_field(answer, "run").integer};
    return 0;
}

int sampling_sum_up(struct daemon_conn *conn, int64_t run, struct error *err) {
    g_autoptr(GHashTable) options = options_with("run", run);
    g_hash_table_insert(options, "by", g_strdup("process"));
    CLEANUP(table_free) struct table *answer = table_new(&ask_discard);
    TRY(daemon_conn_ask(conn, "samples", options, answer, err));
    int64_t count = table_get_field(answer, "samples").integer;
    log_line("run %" PRId64 " has %s %s", run, text_count(count).text,
             text_plural(count, "sample", "samples"));
    return count > 0;
}
