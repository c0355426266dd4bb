/* supervisor.h: what the daemon and systemd say to each other. Without systemd it does nothing. The
 * main thread owns it. */
#pragma once

#include "collect/collector.h"

struct supervisor {
    struct collector *collector;
    uv_timer_t timer;
};

/* Takes the descriptors that were passed, and returns the listening sockets among them; one that
 * was not passed is -1. Call it before any thread is started. */
int supervisor_receive(int *producers, int *viewers, struct error *err);
/* For a daemon that profctl starts. Any systemd variables that it inherits are meant for the
 * service that profctl runs in. */
void supervisor_ignore(void);
/* Feeds the watchdog for as long as both @loop and the collector keep running. */
void supervisor_start(struct supervisor *supervisor, uv_loop_t *loop, struct collector *collector);
void supervisor_stop(struct supervisor *supervisor);
/* @state is "READY=1", "RELOADING=1" or the like; `systemctl status` shows @status. */
void supervisor_say(const char *state, const char *status);
