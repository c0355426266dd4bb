/* nest_zones.h: feeds a file's paired events, in time order, to a trace builder for each process.
 * Zones that cannot nest on their thread become spans, unless rounding explains the overlap. */
#pragma once

#include "import/common/source.h"
#include "import/common/state.h"

/* A batch of one process's events, with times already moved onto the run's timeline. */
struct import_batch {
    const struct import_state *state;
    const struct import_process *process;
    const struct batch *batch;
    int64_t start, end; /* of the whole process */
    int64_t *stored_as; /* where the sink keeps the process's id; 0 at first */
};

struct batch_sink {
    int (*take)(void *data, const struct import_batch *batch, struct error *err);
    void *data;
};

/* Moves the file's first event to the time @start. Call pair_events() first. */
int nest_zones(struct import_state *state, int64_t start, const struct batch_sink *sink,
               const struct import_progress *progress, struct error *err);
