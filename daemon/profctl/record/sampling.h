/* sampling.h: what `record --sample` and `sample` share: their flags, and starting a sampler. */
#pragma once

#include "cli/command.h"
#include "cli/daemon_conn.h"
#include "proto/sampler.h"

#define FLAGS_OF_SAMPLING                                                                          \
    {"stacks", 0, "HOW",                                                                           \
     "find samples' stacks by dwarf (the default) or fp (frame pointers alone)"},                  \
        {"stack-copy", 0, "SIZE",                                                                  \
         "how much of the stack dwarf may read (up to 32K; at most 63K)"},                         \
    {                                                                                              \
        "no-switches", 0, NULL, "take samples only, without context switches"                      \
    }

/* Takes those flags, and the rate from @rate_flag. With @is_optional and no such flag, the rate is
 * 0. */
int sampling_parse(struct sampling_settings *settings, struct command_line *line,
                   const char *rate_flag, bool is_optional, struct error *err);
/* Samples with the user's own rights. If the kernel refuses those, asks the daemon to sample with
 * its rights, where it allows that. Processes without zones join the run with @token. @labels may
 * be NULL. */
int sampling_begin(struct daemon_conn *conn, const struct sampling_settings *settings,
                   int64_t token, const char *labels, struct error *err);

struct sampling_state {
    bool is_on;
    int64_t run;
};

/* Sends the request "sampling" or "stop_sampling". @out gets the state from before the request. */
int sampling_ask(struct daemon_conn *conn, const char *ask, int pid, struct sampling_state *out,
                 struct error *err);
/* Logs how many samples the run has, and returns whether it has any. */
int sampling_sum_up(struct daemon_conn *conn, int64_t run, struct error *err);
