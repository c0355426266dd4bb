/* permission_help.h: what to tell someone who may not read the daemon's socket or store. */
#pragma once

#include "base/error.h"

/* Says whose @path is, and how to get access. Returns -EACCES. */
int permission_refusal(const char *path, struct error *err);
/* Call it when the system's daemon has refused this user, with the reason in @err. If the user has
 * their own store to read instead, returns -ENOENT, as if no daemon were running. Otherwise returns
 * -EACCES. */
int permission_fall_back(struct error *err);
