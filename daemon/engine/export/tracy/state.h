/* state.h: what the parts of the Tracy export share. The viewer stops, crashes or shows wrong times
 * unless events pair up and keep their order, so each part repairs what it sends.
 *
 * An unlock, free or frame end with no beginning is left out. A second allocation at an address
 * ends the first, and a failed wait ends in a hold of no length. A range starts with what was
 * already under way. Texts are cut to 65,534 bytes, stacks to 255 frames and block sizes to 128
 * TiB. */
#pragma once

#include "export/tracy/names.h"
#include "store/read/cursor.h"

/* What had to be changed to suit Tracy. export.c words them. */
enum tracy_repair {
    REPAIR_SHARED_LOCATION,
    REPAIR_FOLDED_THREAD,
    REPAIR_NO_THREAD,
    REPAIR_SPLIT_LOCK,
    REPAIR_FAILED_WAIT,
    REPAIR_UNMATCHED_UNLOCK,
    REPAIR_UNMATCHED_FREE,
    REPAIR_DOUBLE_ALLOC,
    REPAIR_UNBALANCED_FRAME,
    REPAIR_OUT_OF_ORDER,
    REPAIR_EMPTY_STACK,
    REPAIR_HIGH_CPU,
    REPAIR_SAMPLED_BLOCK,
    REPAIRS,
};

struct tracy {
    struct tracy_wire *wire;
    struct tracy_names *names;
    struct timeline *timeline;
    int64_t repairs[REPAIRS];

    struct tracy_rows *rows;
    struct tracy_locks *locks;
    GHashTable *pools, *frames; /* by process id */
    GHashTable *caught_up;      /* the set of processes whose catch_up has been called */
    bool has_main_frames;
};

extern const struct timeline_writer tracy_row_writer;
struct tracy_rows *tracy_rows_new(void);
void tracy_rows_free(struct tracy_rows *rows);
/* Ends the turn of a fiber that is running. It resumes if the fiber has more. */
void tracy_rows_rest(struct tracy *tracy);
/* Tracy's id for a track. Past a limit, tracks have one id between them; @is_own may be NULL. */
uint32_t tracy_thread_id(struct tracy *tracy, struct process *process, uint32_t track,
                         bool *is_own);
void tracy_report_crash(struct tracy *tracy, struct process *process);

/* The modules below take every thread's events, in order, from the start. Each has a catch_up
 * function, which sends what was held or live when the range began; it is called once for each
 * process, before any event in the range. Each has a forget function, which frees what it keeps for
 * a process that has ended. */
struct tracy_locks *tracy_locks_new(void);
void tracy_locks_free(struct tracy_locks *locks);
void tracy_locks_add(struct tracy *tracy, const struct item *item);
void tracy_locks_catch_up(struct tracy *tracy, struct process *process);
void tracy_locks_forget(struct tracy *tracy, const struct process *process);

GHashTable *tracy_pools_new(void);
void tracy_pools_add(struct tracy *tracy, const struct item *item);
void tracy_pools_catch_up(struct tracy *tracy, struct process *process);

GHashTable *tracy_frames_new(void);
void tracy_frames_add(struct tracy *tracy, const struct item *item);
/* Closes the open frames, and forgets their sets. */
void tracy_frames_finish(struct tracy *tracy, bool only_spent);

/* Tracy needs the events of each lock, pool and set of frames in time order, but a follower may see
 * threads out of order. Returns the time to use. */
static inline int64_t tracy_keep_order(struct tracy *tracy, int64_t *last, int64_t time) {
    tracy->repairs[REPAIR_OUT_OF_ORDER] += time < *last;
    return *last = MAX(*last, time);
}
