/* doctor.h: a diagnosis, shared by the parts of `profctl doctor`. Each part adds findings. */
#pragma once

#include "cli/daemon_conn.h"
#include "doctor/proc_info.h"

enum finding_level { FINDING_OK, FINDING_WARNING, FINDING_PROBLEM };

struct finding {
    enum finding_level level;
    const char *code; /* for programs; see docs/service.md */
    char *text;
};

/* A row of the daemon's status. */
struct recorded {
    int64_t run, pid, inner_pid, zones, lost;
    char *name, *switched_off;
};

struct diagnosis {
    struct daemon_conn *conn; /* NULL if no daemon may be asked */
    char *folder;             /* of the daemon that this shell's profctl asks, or would */
    bool daemon_runs;         /* on this machine, even if we may not ask it */
    bool daemon_is_outside;   /* outside our pid namespace, so that its pids differ from ours */
    uint64_t patience_ns;
    GArray *recorded; /* of struct recorded */
    char *name;       /* of the process, if there is one */
    GArray *findings;
};

void diagnosis_add(struct diagnosis *diagnosis, enum finding_level level, const char *code,
                   const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Why that process is, or is not, in the answers. */
void examine_process(struct diagnosis *diagnosis, pid_t pid);
/* Whether the process's variables, and the sockets that it can see, lead to our daemon. If not,
 * adds a finding that says why. */
bool examine_route(struct diagnosis *diagnosis, const struct proc_info *proc_info);
/* Says which of its variables the client cannot read. */
void examine_variables(struct diagnosis *diagnosis, const struct proc_info *proc_info);
