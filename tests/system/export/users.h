/* users.h: running commands as two users who have no privilege. */
#pragma once

#include "harness.h"

#include <unistd.h>

#define AS_OWNER "setpriv --reuid 61002 --regid 61002 --clear-groups "
#define AS_STRANGER "setpriv --reuid 61003 --regid 61003 --clear-groups "

static inline void need_another_user(void) {
    if (geteuid() != 0)
        cr_skip_test("only root can run a program as another user");
}
