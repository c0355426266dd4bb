/* child.h: running the recorded command as if profctl were not there. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct child_end {
    pid_t pid;
    int exit_status, signal;
    bool was_asked_to_stop;
};

/* Fails unless @name is a program that can be run. */
int child_check(const char *name, struct error *err);
/* Waits for it, passing on the signals that ask for a stop; those stay blocked afterwards.
 * @prepare, if any, is called once it has a pid, and before its exec. */
int child_run(char **argv, char **environment, void (*prepare)(pid_t pid, void *data), void *data,
              struct child_end *end, struct error *err);
/* Blocks those signals, for a command that has no child. */
void child_hold_stops(void);
/* Whether such a signal has come since the last child ended. */
bool child_stop_is_pending(void);
