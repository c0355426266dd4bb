/* timeline.h: a selection as timeline viewers need it: rows of slices that nest, all closed, and
 * clipped to the range. What may overlap (spans, frames, lock waits and holds, a fiber's turns) is
 * spread over rows of its own. Times never go back within a row; across rows they may. */
#pragma once

#include "formats/export.h"
#include "trace/pairing.h"

enum row_kind { ROW_THREAD, ROW_SLICES, ROW_COUNTER };

struct timeline_process {
    struct process *process;
    uint32_t number; /* from 1 */
    int64_t pid;     /* the kernel's, unless another process of this export has that */
};

struct timeline_row {
    const struct timeline_process *owner;
    enum row_kind kind;
    uint32_t number; /* from 1 */
    int64_t tid;     /* likewise; made up for rows that are no thread */
    const char *name, *unit;
    int64_t time; /* of its last event */
    uint32_t depth;
    void *data; /* the writer's own; freed with g_free() */
};

/* The row's time is still that of the event before. A writer may leave out instant and count. */
struct timeline_writer {
    void (*add_process)(void *data, const struct timeline_process *process);
    void (*add_row)(void *data, struct timeline_row *row);
    void (*begin)(void *data, struct timeline_row *row, int64_t time, const struct site *site);
    /* @zone is NULL for a slice that is no zone. */
    void (*end)(void *data, struct timeline_row *row, int64_t time, const struct zone *zone);
    /* A message, a flow's step, a loss or a mistake; @name is short text for it. */
    void (*instant)(void *data, struct timeline_row *row, const struct event *event,
                    const char *name);
    /* An EVENT_PLOT, whose value is finite. */
    void (*count)(void *data, struct timeline_row *row, const struct event *event);
    uint32_t max_depth; /* deeper zones are folded into their parents; 0 for no limit */
};

/* Returns how many slices it wrote. Errors are left in the selection. */
int64_t timeline_write(struct export_job *job, const struct timeline_writer *writer, void *data);

/* For the writers: what else is known of a zone, as text or as a number. */
struct zone_detail {
    const char *key;
    char *text; /* NULL for a number */
    int64_t number;
};

/* Returns NULL if there are none; the caller frees the array. */
GArray *timeline_zone_details(const struct timeline_row *row, const struct zone *zone);
const char *timeline_instant_category(const struct event *event);
