/* child.h: running the recorded command as if profctl were not there. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct child {
    char **argv;
    const int *streams; /* its standard input, output and error; NULL to give it ours */
};

struct child_end {
    pid_t pid;
    int exit_status, signal;
};

/* Fails unless @name is a program that can be run. */
int child_check(const char *name, struct error *err);
/* Called once the command has a pid, and before its exec. If it fails, the command is not run. */
typedef int child_prepare(pid_t pid, void *data, struct error *err);
/* Runs the command and waits for it, forwarding the stop signals to it. Those signals stay blocked
 * afterwards. @prepare may be NULL. */
int child_run(const struct child *child, char **environment, child_prepare *prepare, void *data,
              struct child_end *end, struct error *err);
