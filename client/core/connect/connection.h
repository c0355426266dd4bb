/* connection.h: finding the daemon and staying known to it. No socket is kept open, so the program
 * can close or reuse any descriptor, and nothing here waits for an answer. */
#pragma once

#include "client/core/process/process.h"

/* Returns false if this process will never record. */
bool connection_prepare(void);
/* The recording process, or NULL. */
struct process *connection_current(void);
/* The same, but first joins a daemon if the last try was a second ago or @now is set. */
struct process *connection_join(bool now);
/* Rejoins if the daemon's heartbeat has stopped, and obeys the status that the daemon has set.
 * Cheap to call often. */
void connection_check(struct process *process);
/* The same for a full reserved ring: no system call until the daemon has been silent for 2 s. */
void connection_check_if_silent(struct process *process);
/* Sends a hello if the daemon has asked to be woken. */
void connection_wake(struct process *process);
void connection_say_goodbye(struct process *process);
