/* follow.h: reading a catalog, and then each new part of it as it is stored. The catalog's
 * memory stays in proportion to the running processes, however long this goes on. */
#pragma once

#include "store/read/cursor.h"

#define FOLLOW_MISSED_PROCESSES                                                                    \
    "retention or `profctl rm` took whole processes before they were read."

struct follow {
    struct catalog *catalog;
    int64_t
        after_chunk; /* the position: the chunks up to this one, of any process, have been read */
    int64_t processes_begun; /* in the whole store, as of the last step */
    bool keeps_processes;    /* for a reader that holds on to them, at a cost in memory */
    bool missed_processes;   /* the last step found that some were removed before they were read */
};

/* With @from_now, what is already stored is skipped. */
struct follow follow_start(struct catalog *catalog, bool from_now);
/* What is to be read at this step, as struct scan_range. The caller frees the array. */
GArray *follow_ranges(const struct follow *follow);
/* A cursor over follow_ranges(). */
struct cursor *follow_cursor(const struct follow *follow, uint64_t types, unsigned flags);
/* Moves on to what has been stored since the last step. It frees the processes
 * that ended before the last step. Returns whether there are new events, or -errno. */
int follow_step(struct follow *follow, struct error *err);
/* Functions and stack frames are stored under their addresses, and named a moment later. Returns
 * whether there are such sites that no earlier call has seen. */
bool follow_has_new_addresses(struct follow *follow);
/* Takes in the names that have been stored since the last step. */
void follow_reload_names(struct follow *follow);
/* Whether no more events can come: the catalog covers one run, and that run has ended. */
bool follow_has_ended(const struct follow *follow);
