/* recorder.h: the daemon that a recording goes to: the running one, the user's, started on demand,
 * or a private one that leaves a portable file. */
#pragma once

#include "cli/daemon_conn.h"

struct recorder {
    const char *output; /* the file, or NULL */
    char *private_folder;
    char *scratch; /* the file, if it is in the private folder and goes with it */
    pid_t private_daemon;
    struct daemon_conn *conn;
};

#define FLAG_OUTPUT                                                                                \
    { "output", 'o', "FILE", "add the run to this portable file, in place of the daemon's store" }

int recorder_new(struct recorder **out, const char *output, struct error *err);
/* With a private daemon, whose store is deleted when the recorder is freed. */
int recorder_new_scratch(struct recorder **out, struct error *err);
void recorder_free(struct recorder *recorder);
DEFINE_CLEANUP(struct recorder *, recorder_free)
/* Stops a private daemon, and fails if that could not store everything. */
int recorder_finish(struct recorder *recorder, struct error *err);
/* Makes the random token that identifies a run. */
int recorder_new_token(int64_t *token, struct error *err);
/* Logs the profctl command that reads what was recorded. */
void recorder_suggest(const struct recorder *recorder, const char *command);

/* Options for daemon_conn_ask(), which own their values. */
GHashTable *options_new(void);
void options_set_number(GHashTable *options, const char *name, int64_t number);
