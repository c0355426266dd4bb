/* track_list.h: the tracks that a timeline shows of a process. */
#pragma once

#include "timeline/track_index.h"

struct listed_track {
    const char *kind; /* the name of one of tile_kinds */
    uint32_t key, rows;
    int64_t tid;             /* 0 if it is of no thread */
    const char *name, *unit; /* these last as long as the process */
};

/* Of struct listed_track, in the order in which to show them. The caller frees the array. */
GArray *track_list_new(struct track_index *index, struct process *process);
