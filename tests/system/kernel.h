/* kernel.h: what differs between the kernels that the tests run on. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/utsname.h>

/* Whether the daemon can still learn what killed a process that its parent has reaped. */
static inline bool kernel_keeps_exit_status(void) {
    struct utsname names;
    return uname(&names) == 0 && strverscmp(names.release, "6.15") >= 0;
}
