/* sampled_writer.h: storing a sampler's events under the same process as the program's own. Call
 * those that change the store inside a write transaction. */
#pragma once

#include "store/db/database.h"

/* A process that records events of its own. */
struct recording_process {
    int64_t id, start, pid, inner_pid;
    uint64_t run_token;
};

int64_t sampled_writer_newest_process(struct database *database);
/* Of struct recording_process: those after the process @after, in order. The caller frees it. */
GArray *sampled_writer_list_recording(struct database *database, int64_t after);
int64_t sampled_writer_last_track(struct database *database, int64_t process);
/* Returns false if the process is no longer stored. */
bool sampled_writer_find(struct database *database, int64_t process, int64_t *run,
                         bool *is_running);
/* Moves the samples stored under the process @from, if that is not 0, to the process @to, which
 * then starts no later than @start. Returns false, and does nothing, if @to has samples already. */
bool sampled_writer_merge(struct database *database, int64_t from, int64_t to, int64_t start);
/* Moves the end of the sampled tracks from @first_track on, if it is unset or @old_end, to @end. */
void sampled_writer_extend_tracks(struct database *database, int64_t process, uint32_t first_track,
                                  int64_t old_end, int64_t end);
