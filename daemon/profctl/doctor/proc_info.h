/* proc_info.h: what /proc tells of a process that may not be recording, and what it would find
 * where the client looks for a daemon. Nothing here changes the process. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_info {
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
int proc_info_new(struct proc_info **out, pid_t pid, struct error *err);
void proc_info_free(struct proc_info *proc_info);
DEFINE_CLEANUP(struct proc_info *, proc_info_free)
/* Reads the rest. Fails if we may not. */
int proc_info_look_inside(struct proc_info *proc_info, struct error *err);

/* As the client sees it: "" if it is not set, or is ignored. */
const char *proc_info_variable(const struct proc_info *proc_info, const char *name);
/* Whether any file that it runs, other than libc, holds @text. */
bool proc_info_code_holds(const struct proc_info *proc_info, const char *text);
/* An O_PATH descriptor for @path as it would resolve it, or -errno. */
int proc_info_open(const struct proc_info *proc_info, const char *path, int flags);
/* Returns the first component of @path whose mode denies the process access, or NULL. The last
 * component must be writable. */
char *proc_info_find_barrier(const struct proc_info *proc_info, const char *path);
