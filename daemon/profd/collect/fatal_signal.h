/* fatal_signal.h: asking the kernel which signal ended a process that is not our child. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns 0 if it exited, or if the kernel will not tell. With @may_wait, it gives the parent a
 * moment to reap the process, where only that makes the answer known. */
int fatal_signal_of(pid_t pid, int pidfd, bool may_wait);
