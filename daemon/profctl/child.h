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
/* Waits for it, passing on the signals that ask for a stop; those stay blocked afterwards. */
int child_run(char **argv, char **environment, struct child_end *end, struct error *err);
/* Whether such a signal has come since the last child ended. */
bool child_stop_is_pending(void);
