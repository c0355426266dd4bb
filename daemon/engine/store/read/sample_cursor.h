/* sample_cursor.h: a catalog's samples in time order, each with its stack and the zones that were
 * open. It applies the whole filter: --zone and --category pick the samples inside such a zone.
 *
 * A cursor of waits gives each wait of wait_list.h as a sample that stands for its length. */
#pragma once

#include "store/read/cursor.h"
#include "trace/stack_frames.h"

struct sample {
    /* The event's `a` is the time that it stands for. The track is that of the thread's own
     * events if it has any, and the zone tracker has the sites and starts of the open zones. */
    struct item item;
    uint32_t running_track;  /* that of the zones: the fiber, if the thread was running one */
    bool has_borrowed_stack; /* a wait's stack is that of a similar one */
    uint32_t n_frames;
    uint32_t frames[SAMPLE_MAX_FRAMES]; /* innermost first */
};

static inline int64_t sample_ns(const struct sample *sample) {
    const struct event *event = &sample->item.event;
    return (int64_t)(event->type == EVENT_SAMPLE ? CLAMP(event->a, 1, (uint64_t)INT32_MAX)
                                                 : event->a);
}

struct sample_cursor;

/* @ranges, of struct scan_range, must not change while the samples are read. */
struct sample_cursor *sample_cursor_of_ranges(struct catalog *catalog, GArray *ranges);
/* The same, whatever --zone and --category say. */
struct sample_cursor *samples_in_any_zone(struct catalog *catalog, GArray *ranges);
/* The same, as if the program had no zones. */
struct sample_cursor *samples_without_zones(struct catalog *catalog, GArray *ranges);
/* The samples of one thread or fiber, whatever the filter says. */
struct sample_cursor *samples_of_track(struct catalog *catalog, GArray *ranges, uint32_t track);
/* Over the time that the filter picks. */
struct sample_cursor *sample_cursor_new(struct catalog *catalog);
struct sample_cursor *wait_cursor_new(struct catalog *catalog);
/* The waits of one thread or fiber that begin in @ranges, whatever the filter says. */
struct sample_cursor *waits_of_track(struct catalog *catalog, GArray *ranges, uint32_t track);
void sample_cursor_free(struct sample_cursor *samples);
DEFINE_CLEANUP(struct sample_cursor *, sample_cursor_free)
/* Returns a sample that is good until the next call, or NULL at the end; then catalog_check()
 * says whether the end was an error. */
const struct sample *sample_cursor_next(struct sample_cursor *samples);
/* Never NULL. It lasts as long as @samples, and its address can be a key. */
const struct stack_frame *sample_cursor_frame(struct sample_cursor *samples,
                                              const struct process *process, uint32_t number);
/* The innermost frame that is not inlined: the function whose machine code was running. */
const struct stack_frame *sample_cursor_function(struct sample_cursor *samples,
                                                 const struct sample *sample);

/* Adds the frames that the process has stored and @table lacks. False if some are damaged. */
bool samples_load_frames(struct database *database, int64_t process, struct frame_table *table);
