/* timeline_state.h: what timeline.c shares with timeline_threads.c and timeline_overlaps.c. */
#pragma once

#include "export/timeline/timeline.h"
#include "export/timeline/timeline_flow_ids.h"

struct timeline {
    struct export_job *job;
    const struct timeline_writer *writer;
    void *data;
    GPtrArray *rows;
    GHashTable *processes, *threads, *used_ids;
    uint32_t rows_added, processes_added, ids_made_up;
    int64_t rounds, slices, clipped, folded, left_out;
    struct flow_ids *flow_ids; /* NULL unless the writer joins flows */
    GHashTable *overlaps;      /* by process id */
};

/* @wanted has its kind, track, tid, name and unit. */
struct timeline_row *timeline_add_row(struct timeline *timeline, struct process *process,
                                      struct timeline_row wanted);

/* threads_finish() and overlaps_finish() close what is open, and forget it. */
void threads_init(struct timeline *timeline);
void threads_add_round(struct timeline *timeline);
void threads_finish(struct timeline *timeline, bool only_spent);

void overlaps_init(struct timeline *timeline);
void overlaps_add_round(struct timeline *timeline);
void overlaps_finish(struct timeline *timeline, bool only_spent);
