#include "systemd/supervisor.h"

#include "base/text.h"
#include "systemd/descriptor_store.h"

#include <errno.h>
#include <systemd/sd-daemon.h>

enum { CHECKS_PER_TIMEOUT = 4 };

static int take_socket(int fd, int *producers, int *viewers, struct error *err) {
    int *place = sd_is_socket_unix(fd, SOCK_SEQPACKET, 1, NULL, 0) > 0 ? producers
                 : sd_is_socket_unix(fd, SOCK_STREAM, 1, NULL, 0) > 0  ? viewers
                                                                       : NULL;
    if (!place || *place >= 0)
        return error_set(
            err, -EINVAL,
            "systemd passed a socket that profd cannot use; it takes a Unix socket of "
            "ListenSequentialPacket for programs, and one of ListenStream for profctl");
    *place = fd;
    return 0;
}

int supervisor_receive(int *producers, int *viewers, struct error *err) {
    if (getenv("NOTIFY_SOCKET"))
        descriptor_store_open();
    char **names = NULL;
    int count = sd_listen_fds_with_names(true, &names), result = 0;
    if (count < 0)
        return error_set(err, count, "cannot take what systemd passed: %s", g_strerror(-count));
    for (int i = 0; i < count; i++) {
        int fd = SD_LISTEN_FDS_START + i;
        bool was_held = descriptor_store_adopt(fd, names[i]);
        if (!was_held && sd_is_socket(fd, AF_UNSPEC, 0, -1) > 0) {
            result = result < 0 ? result : take_socket(fd, producers, viewers, err);
        } else if (!was_held) {
            /* It may be from a later version of profd. If the daemon failed here, systemd would
             * only pass it again. */
            log_line("ignored the descriptor '%s' that systemd passed", names[i]);
            close(fd);
        }
        free(names[i]);
    }
    free(names);
    return result;
}

void supervisor_ignore(void) {
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
}

static void on_check(uv_timer_t *timer) {
    struct supervisor *supervisor = timer->data;
    if (collector_has_passed(supervisor->collector))
        sd_notify(0, "WATCHDOG=1");
}

void supervisor_start(struct supervisor *supervisor, uv_loop_t *loop, struct collector *collector) {
    supervisor->collector = collector;
    uv_timer_init(loop, &supervisor->timer);
    supervisor->timer.data = supervisor;
    uint64_t timeout_us;
    if (sd_watchdog_enabled(0, &timeout_us) <= 0)
        return;
    uint64_t check_ms = MAX(timeout_us / 1000 / CHECKS_PER_TIMEOUT, 1);
    collector_set_pulse(collector, check_ms);
    uv_timer_start(&supervisor->timer, on_check, check_ms, check_ms);
}

void supervisor_stop(struct supervisor *supervisor) {
    supervisor_say("STOPPING=1", "storing the last events");
    uv_close((uv_handle_t *)&supervisor->timer, NULL);
}

void supervisor_say(const char *state, const char *status) {
    /* A newline in a path or a value would start another assignment. */
    g_autofree char *line = text_for_terminal(status);
    sd_notifyf(0, "%s\nSTATUS=%s\nMONOTONIC_USEC=%" G_GINT64_FORMAT, state, line,
               g_get_monotonic_time());
}
