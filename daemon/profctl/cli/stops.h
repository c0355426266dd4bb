/* stops.h: the signals that ask profctl to stop, for the commands that must finish a recording
 * first. Those commands block the signals, so each of their waits has to look for them. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum { STOPS_CHECK_MS = 100 };

/* SIGINT, SIGQUIT, SIGTERM and, unless under nohup, SIGHUP. */
sigset_t stops_signals(void);
/* Blocks them from now on. Returns the mask that the process had before the first call. */
const sigset_t *stops_hold(void);
bool stops_are_held(void);
/* Records a stop signal that the caller has received by itself. */
void stops_note(void);
/* Whether a stop signal has arrived since the first stops_hold(). */
bool stops_were_asked(void);

/* One wait for a daemon. Start it zeroed. */
struct stops_wait {
    int64_t start_us;
    bool is_announced;
};

/* Call it every STOPS_CHECK_MS. Returns true if a signal asks to give up the wait. A signal that
 * came before the wait, and was acted on, does not count, because Ctrl-C is the usual way to end a
 * recording. */
bool stops_end_wait(struct stops_wait *wait);
