/* timeline_state.h: what timeline.c, which follows zones, shares with timeline_overlaps.c. */
#pragma once

#include "formats/timeline.h"
#include "store/cursor.h"

struct timeline {
    struct export_job *job;
    const struct timeline_writer *writer;
    void *data;
    GPtrArray *rows;
    GHashTable *processes, *threads, *used_ids;
    int64_t slices, clipped, folded, left_out;

    GHashTable *families; /* of rows with one name, by process and name */
    GHashTable *begun;    /* what has begun and not ended, by process, kind and subject */
};

struct timeline_row *timeline_add_row(struct timeline *timeline, struct process *process,
                                      enum row_kind kind, int64_t tid, const char *name,
                                      const char *unit);

void overlaps_init(struct timeline *timeline);
/* Takes every event but zones' begins and ends, also from before the range and from any thread. */
void overlaps_add(struct timeline *timeline, const struct item *item);
/* Closes what is still open, and frees the state. */
void overlaps_finish(struct timeline *timeline);

static inline int64_t process_last_time(const struct process *process) {
    return MIN(process->until, process->end);
}
