#include "cli/stops.h"

#include "base/error.h"

#include <glib.h>

/* GRACE_US gives a working daemon time to answer when Ctrl-C is pressed twice. */
enum { GRACE_US = 1500000, ANNOUNCE_AFTER_US = 5000000 };

static bool is_held, was_asked, was_asked_while_waiting;

sigset_t stops_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGQUIT);
    sigaddset(&set, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    return set;
}

const sigset_t *stops_hold(void) {
    static sigset_t before;
    sigset_t stops = stops_signals();
    if (!is_held)
        sigprocmask(SIG_BLOCK, &stops, &before);
    is_held = true;
    return &before;
}

bool stops_are_held(void) {
    return is_held;
}

void stops_note(void) {
    was_asked = true;
}

static bool take_pending(void) {
    sigset_t stops = stops_signals();
    bool any = false;
    while (sigtimedwait(&stops, NULL, &(struct timespec){0}) > 0)
        any = was_asked = true;
    return any;
}

bool stops_were_asked(void) {
    take_pending();
    return was_asked;
}

bool stops_end_wait(struct stops_wait *wait) {
    int64_t now = g_get_monotonic_time();
    if (!wait->start_us)
        wait->start_us = now;
    was_asked_while_waiting |= take_pending();
    if (was_asked_while_waiting)
        return now - wait->start_us >= GRACE_US;
    if (now - wait->start_us >= ANNOUNCE_AFTER_US && !wait->is_announced) {
        wait->is_announced = true;
        log_line("waiting for the daemon; Ctrl-C stops waiting, and leaves it to finish by itself");
    }
    return false;
}
