/* nest_zones.h: feeds a file's whole marks to a trace builder for each process, in time order.
 * Zones that cannot nest on their thread become spans, unless rounding explains the overlap. */
#pragma once

#include "import/common/source.h"
#include "import/common/state.h"

/* One of a process's batches. Its times have been shifted. */
struct import_batch {
    const struct import_state *state;
    const struct import_process *process;
    const struct batch *batch;
    int64_t start, end; /* of the whole process */
    int64_t *stored_as; /* the receiver's own, for this process; 0 at first */
};

struct batch_sink {
    int (*take)(void *data, const struct import_batch *batch, struct error *err);
    void *data;
};

/* The intake's first mark is given the time @start. Its halves must have been matched. */
int nest_zones(struct import_state *state, int64_t start, const struct batch_sink *sink,
               const struct import_progress *progress, struct error *err);
