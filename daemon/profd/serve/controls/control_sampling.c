/* start_sampling, stop_sampling and sampling. */
#include "serve/controls/control.h"

#include "base/labels.h"
#include "base/procfs.h"
#include "base/sampler_start.h"
#include "sample/receive/sampler_table.h"

#include <fcntl.h>

#define OPT_IN "PROFD_SAMPLE_FOR_VIEWERS"

static int read_settings(const struct control *control, struct sampling_settings *settings) {
    int64_t version = control->options.feed_version, pid = control->options.pid,
            hz = control->options.hz, bytes = control->options.stack_bytes;
    if (version != SAMPLER_VERSION)
        return error_set(control->err, -EPROTONOSUPPORT,
                         "the sampler speaks version %lld, and this profd version %d; restart it",
                         (long long)version, SAMPLER_VERSION);
    if (pid < 1 || pid > INT32_MAX || hz < 1 || hz > SAMPLING_MAX_HZ || bytes < 0 ||
        bytes > SAMPLING_MAX_STACK_BYTES || !labels_are_valid(control->options.labels))
        return error_set(control->err, -EINVAL, "start_sampling has an impossible option");
    *settings =
        (struct sampling_settings){(int)pid, (int)hz, (int)bytes, control->options.switches, false};
    return 0;
}

/* Returns the connection of the sampler that the viewer has started. */
static int take_sampler(const struct control *control, bool *is_foreign) {
    struct ucred starter;
    int fd = control->service->attached, type;
    if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) != 0 ||
        type != SOCK_SEQPACKET ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &starter, &(socklen_t){sizeof(starter)}) != 0)
        return error_set(control->err, -EINVAL, "start_sampling needs a sampler's socket");
    *is_foreign = starter.pid != control->options.own_pid;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 ? copy : error_set(control->err, -errno, "%s", g_strerror(errno));
}

/* The viewer also sends a pidfd, which shows whether the number means the same process here. */
static int start_sampler(const struct control *control, struct sampling_settings settings) {
    if (g_strcmp0(getenv(OPT_IN), "1") != 0)
        return error_set(control->err, -EPERM,
                         "the daemon does not sample for its viewers, as the drop-in sampling.conf "
                         "would have it do");
    g_autofree char *file = g_strdup_printf("fdinfo/%d", control->service->attached);
    g_autofree char *about = procfs_read((uint32_t)getpid(), file, NULL);
    if (procfs_number(about, "Pid", 0) != settings.pid)
        return error_set(control->err, -EINVAL,
                         "the daemon samples only for viewers in its own pid namespace");
    return sampling_start("/proc/self/exe", &settings, control->err);
}

static int start_sampling(const struct collector_state *state, struct control *control) {
    struct sampling_settings settings;
    TRY(read_settings(control, &settings));
    if (state->store_trouble)
        return error_set(control->err, -EIO, "cannot write the store: %s", state->store_trouble);
    if (sampler_table_find(state->sampler_table, settings.pid, true))
        return error_set(control->err, -EBUSY, "process %d is being sampled already", settings.pid);
    bool by_daemon = control->options.by_daemon, is_foreign = false;
    int socket;
    TRY(socket = by_daemon ? start_sampler(control, settings) : take_sampler(control, &is_foreign));
    sampler_table_add(state->sampler_table,
                      sampler_conn_new(state->producer_table, &settings,
                                       (uint64_t)control->options.token, control->options.labels,
                                       is_foreign),
                      socket, by_daemon);
    return 0;
}

void control_start_sampling(const struct collector_state *state, void *data) {
    struct control *control = data;
    control->result = start_sampling(state, control);
}

/* Says whether the sampling that began with that pid goes on, and fails if it has failed. */
void control_sampling(const struct collector_state *state, void *data) {
    struct control *control = data;
    int pid = (int)control->options.pid;
    const struct sampler_conn *conn = sampler_table_find(state->sampler_table, pid, false);
    const char *failure = sampler_table_failure(state->sampler_table, pid);
    table_set_field(control->table, "sampling", CELL_BOOL(conn));
    table_set_field(control->table, "run", CELL_INT(conn ? conn->run : 0));
    if (failure)
        control->result = error_set(control->err, -EIO, "%s", failure);
}

void control_stop_sampling(const struct collector_state *state, void *data) {
    struct control *control = data;
    control_sampling(state, control);
    struct sampler_conn *conn =
        sampler_table_find(state->sampler_table, (int)control->options.pid, false);
    if (conn)
        sampler_table_stop(state->sampler_table, conn);
}
