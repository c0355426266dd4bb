/* access.h: what to tell someone who may not read the daemon's socket or store. */
#pragma once

#include "base/error.h"

/* Says whose @path is, and how to get access. Returns -EACCES. */
int access_refusal(const char *path, struct error *err);
/* The system's daemon has refused us, for the reason in @err. Returns -ENOENT, as if it were not
 * running, if the user has a store of their own to read instead; else -EACCES. */
int access_fall_back(struct error *err);
