/* suspect.h: what /proc tells of a process that may not be recording, and what it would find where
 * the client looks for a daemon. Nothing here changes the process. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct suspect {
    pid_t pid, inner_pid, parent;
    uint32_t thread; /* whose files in /proc are read, since the main thread may have exited */
    uid_t uid;
    char *name;
    char state; /* as ps shows it */
    bool has_seccomp, overrides_permissions;
    GArray *groups; /* of uint64_t */

    /* The rest is read only with the right to trace it. */
    char **environment;
    bool ignores_environment; /* being set-uid or the like */
    bool has_own_mounts, has_arena;
    GPtrArray *code; /* paths of the files that it runs */
    int root;
};

/* Fails with -ESRCH if there is no such process, or it has ended. */
int suspect_new(struct suspect **out, pid_t pid, struct error *err);
void suspect_free(struct suspect *suspect);
DEFINE_CLEANUP(struct suspect *, suspect_free)
/* Reads the rest. Fails if we may not. */
int suspect_look_inside(struct suspect *suspect, struct error *err);

/* As the client sees it: "" if it is not set, or is ignored. */
const char *suspect_variable(const struct suspect *suspect, const char *name);
/* Whether any file that it runs, other than libc, holds @text. */
bool suspect_code_holds(const struct suspect *suspect, const char *text);
/* An O_PATH descriptor for @path as it would resolve it, or -errno. */
int suspect_open(const struct suspect *suspect, const char *path, int flags);
/* The first part of @path whose mode shuts it out, or NULL. Writing the last part is wanted. */
char *suspect_find_barrier(const struct suspect *suspect, const char *path);
