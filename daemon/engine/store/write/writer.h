/* writer.h: putting runs, processes and batches into a store. Call these between
 * database_begin_writing() and database_commit(), which reports any failure, so that a crash never
 * leaves half of a batch behind. */
#pragma once

#include "store/db/database.h"
#include "trace/builder.h"

struct run_start {
    uint64_t token;
    const char *command;
    int64_t time, unix_time;
    bool recorded;     /* by `profctl record`, which will say how it ended */
    int64_t recording; /* the first run of the same `record --repeat`, or 0 */
};

struct run_end {
    uint64_t token;
    int64_t time;
    int pid, exit_status, signal;
};

struct process_start {
    uint64_t arena; /* 0 for none */
    int64_t uid, pid, inner_pid;
    const char *name, *command, *clock;
    int64_t time, zone_cost, min_duration;
    const char *labels; /* "key=value,key=value", or NULL */
};

struct process_progress {
    int64_t time; /* the process is known to have been alive until this time */
    const char *state, *cause;
    int64_t clock_steps;
    struct bytes reader;
    GArray *pending_losses; /* of struct loss_record; they replace the last ones */
};

/* Returns the number of the run with that token, new or not. */
int64_t writer_start_run(struct database *database, const struct run_start *run);
void writer_end_run(struct database *database, const struct run_end *run);
int64_t writer_start_process(struct database *database, int64_t run,
                             const struct process_start *process);
/* With no @progress, the events join those of a process whose state another builder keeps. */
void writer_add_batch(struct database *database, int64_t process, const struct batch *batch,
                      const struct process_progress *progress);
void writer_name_site(struct database *database, int64_t process, const struct site *site);
/* @blob is from site_frames_finish(), and may be empty. */
void writer_add_site_frames(struct database *database, int64_t process, struct bytes blob);
/* Marks the processes that an earlier daemon left running as incomplete, and summarises their last
 * chunks. Unlike the other functions here, it makes its own transactions. */
int writer_recover(struct database *database, struct error *err);

struct stored_process {
    int64_t id, run, uid, pid, clock_steps;
    bool can_resume;
    struct bytes reader;
};

/* Returns false if the store has never seen the arena. If the process can resume, fills @builder.
 */
bool writer_find_process(struct database *database, uint64_t arena, struct stored_process *out,
                         struct builder *builder);

/* An import stages its processes under run 0, which no reader sees, until it has stored them all.
 */

/* Returns any staged process, or 0. */
int64_t writer_find_staged(struct database *database);
/* Returns the largest process_progress.reader of the staged processes, read as a decimal number. */
int64_t writer_last_staged_serial(struct database *database);
/* Starts @run, and moves into it the staged processes from @first_process on. */
void writer_publish_staged(struct database *database, const struct run_start *run,
                           int64_t first_process);
/* Returns the run with that token, or 0. */
int64_t writer_find_run(struct database *database, uint64_t token);
bool writer_has_runs(struct database *database);
