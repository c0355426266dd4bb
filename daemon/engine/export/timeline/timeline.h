/* timeline.h: presents a catalog as timeline viewers need it: rows of slices that nest, are all
 * closed, and are clipped to the range. Intervals that may overlap (spans, frames, lock waits and
 * holds, a fiber's turns) are spread over rows of their own. Times never go back within a row, but
 * may between rows. */
#pragma once

#include "export/export.h"
#include "store/read/sample_cursor.h"

enum row_kind { ROW_THREAD, ROW_SLICES, ROW_COUNTER };

struct timeline_process {
    struct process *process;
    uint32_t number; /* from 1 */
    int64_t pid;     /* the kernel's, unless another process of this export has that */
};

struct timeline_row {
    const struct timeline_process *owner;
    enum row_kind kind;
    uint32_t track;  /* of a ROW_THREAD */
    uint32_t number; /* from 1 */
    int64_t tid;     /* unique in the same way as the pid; made up for a row that is not a thread */
    const char *name, *unit;
    int64_t time; /* of its last event */
    uint32_t depth;
    const struct bytes *stack; /* during begin(), the zone's call stack if it has one by then */
    void *data;                /* the writer's own; freed with g_free() */
};

/* During each callback, the row's time is still that of its previous event. `instant` and `count`
 * may be NULL. */
struct timeline_writer {
    void (*add_process)(void *data, const struct timeline_process *process);
    void (*add_row)(void *data, struct timeline_row *row);
    void (*begin)(void *data, struct timeline_row *row, int64_t time, const struct site *site);
    /* @zone may be NULL if the slice has no details beyond those of its begin. */
    void (*end)(void *data, struct timeline_row *row, int64_t time, const struct zone *zone);
    /* An event whose kind `is_instant`; @name is short text for it. */
    void (*instant)(void *data, struct timeline_row *row, const struct event *event,
                    const char *name);
    /* An EVENT_PLOT, whose value is finite. */
    void (*count)(void *data, struct timeline_row *row, const struct event *event);
    uint32_t max_depth; /* deeper zones are folded into their parents; 0 for no limit */

    /* The rest is optional. */
    bool takes_stacks;
    bool joins_flows; /* by a step's event.a, which is then unique among the flows under way */
    /* A fiber enters or leaves @thread. Without it, turns are slices on rows of their own. */
    void (*turn)(void *data, struct timeline_row *fiber, struct timeline_row *thread,
                 const struct event *event);
    /* Samples are in time order, but come later than the row's other events. */
    void (*sample)(void *data, struct timeline_row *row, struct sample_cursor *samples,
                   const struct sample *sample);
    /* The thread enters @cpu if @state is CPU_RUNNING, and otherwise leaves it. The two take turns
     * on each CPU and each thread, in time order. These too come later than the row's other events.
     */
    void (*cpu_switch)(void *data, struct timeline_row *row, int64_t time, uint32_t cpu,
                       enum cpu_state state);
    uint64_t own_types; /* frames, locks or memory, if the writer reads them by itself */
    /* A follower is about to free the row, whose slices have all ended. */
    void (*remove_row)(void *data, struct timeline_row *row);
};

/* Writes it all, following the store if the job says so. Counts the slices in the job. A follower
 * frees processes that have ended, with their rows, so @writer must keep no pointer to either. */
int timeline_write(struct export_job *job, const struct timeline_writer *writer, void *data,
                   struct error *err);

/* The same in steps, for a writer that has work of its own between them. */
struct timeline;
struct timeline *timeline_new(struct export_job *job, const struct timeline_writer *writer,
                              void *data);
void timeline_free(struct timeline *timeline);
DEFINE_CLEANUP(struct timeline *, timeline_free)
/* Once for each round of export_next_round(). Errors are left in the catalog. */
void timeline_add_round(struct timeline *timeline);
/* Closes what the spent processes have open, and frees their rows. See export_drop_spent(). */
void timeline_release_spent(struct timeline *timeline, const GPtrArray *dropped);
/* Closes what is open, and notes what was cut, folded and left out. */
void timeline_finish(struct timeline *timeline);
/* Both add it if it is not there yet. */
const struct timeline_process *timeline_owner(struct timeline *timeline, struct process *process);
struct timeline_row *timeline_thread(struct timeline *timeline, struct process *process,
                                     uint32_t track);

static inline int64_t process_last_time(const struct process *process) {
    return MIN(process->until, process->end);
}

/* For the writers: an attribute of a zone or a span, or another thing that is known of it. */
struct zone_detail {
    char *key;
    struct cell value;
};

static inline bool timeline_has_details(const struct zone *zone) {
    return zone && (zone->extras || zone->state != ZONE_CLOSED);
}

/* Returns NULL if there are none; the caller frees the array. */
GArray *timeline_zone_details(const struct timeline_row *row, const struct zone *zone);
const char *timeline_instant_category(const struct event *event);
