/* runner.h: what `record` and `compare` share: the flags that say what to record, and running a
 * command as one run of a recording. */
#pragma once

#include "record/child.h"
#include "record/patching.h"
#include "record/recorder.h"
#include "record/sampling.h"

enum { MAX_REPEATS = 10000 };

struct runner {
    struct recorder *recorder;         /* the caller sets it; the runner frees it */
    struct sampling_settings sampling; /* its pid is 0 unless the last run was sampled */
    char **environment;
    GHashTable *request; /* what start_run and end_run are told */
    bool traces_functions, keeps_crashes, has_failed_to_sample;
    int64_t token, run;  /* of the last run */
    int64_t stores_lost; /* by the daemon, before the first run */
};

/* A command whose runs make one recording. */
struct series {
    struct child child;
    const char *command; /* as it is stored */
    int64_t recording;   /* 0 until it has run */
};

/* For command.add_flags. */
void runner_add_flags(GArray *flags);
/* Takes those flags from @line. */
int runner_new(struct runner **out, struct command_line *line, struct error *err);
void runner_free(struct runner *runner);
DEFINE_CLEANUP(struct runner *, runner_free)
/* Runs the command once. When this returns, the store has all that the command recorded. */
int runner_run(struct runner *runner, struct series *series, struct child_end *end,
               struct error *err);
/* Asks the daemon, and logs the answer's title and notes. Returns whether it has any row. */
int runner_ask_and_log(struct runner *runner, const char *ask, GHashTable *options,
                       struct error *err);
