/* timeline_state.h: what timeline.c shares with the files beside it. */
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
    struct switches *switches;
};

/* @wanted has its kind, track, tid, name and unit. */
struct timeline_row *timeline_add_row(struct timeline *timeline, struct process *process,
                                      struct timeline_row wanted);

/* Each finish function closes what is open, and forgets it. */
void threads_init(struct timeline *timeline);
void threads_add_round(struct timeline *timeline);
void threads_finish(struct timeline *timeline, bool only_spent);

void overlaps_init(struct timeline *timeline);
void overlaps_add_round(struct timeline *timeline);
void overlaps_finish(struct timeline *timeline, bool only_spent);

void switches_init(struct timeline *timeline);
void switches_free(struct switches *switches);
void switches_add_round(struct timeline *timeline);
void switches_finish(struct timeline *timeline, bool only_spent);
