/* nesting.h: feeds a file's whole marks to a trace builder for each process, in time order. Zones
 * that cannot nest on their thread become spans, unless rounding explains the overlap. */
#pragma once

#include "formats/import/intake.h"
#include "formats/import/source.h"

/* One of a process's batches. Its times have been shifted. */
struct delivery {
    const struct intake *intake;
    const struct intake_process *process;
    const struct batch *batch;
    int64_t start, end; /* of the whole process */
    int64_t *stored_as; /* the receiver's own, for this process; 0 at first */
};

struct receiver {
    int (*take)(void *data, const struct delivery *delivery, struct error *err);
    void *data;
};

/* The intake's first mark is given the time @start. Its halves must have been matched. */
int nesting_run(struct intake *intake, int64_t start, const struct receiver *receiver,
                const struct import_watcher *watcher, struct error *err);
