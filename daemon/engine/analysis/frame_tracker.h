/* frame_tracker.h: turns frame marks, starts and finishes into numbered frames.
 *
 * A mark ends one frame and starts the next. A finish ends the frame that its own track started,
 * or else the oldest, since a frame may finish on another thread. */
#pragma once

#include "analysis/by_name_map.h"
#include "analysis/interval.h"
#include "analysis/state_saver.h"

#define FRAME_EVENTS EVENT_BIT(EVENT_FRAME)

/* What one event did. */
struct frame_change {
    bool has_ended; /* it ended @frame */
    struct interval frame;
    /* From 1 for each name in each process. Frame 0 runs from the process's start to its first
     * mark. It holds the program's start-up, so it is never compared with other frames. */
    int64_t number;
    bool is_from_other_track; /* a finish took the oldest frame, since its own track had none */
    /* The event finished a frame that had not started, or started one while its track's last frame
     * was unfinished. */
    bool is_unbalanced;
    /* A place for the caller to keep a pointer. Each name has one for its marks and one for its
     * starts and finishes. NULL if the event is restored, or its step is of no known kind. */
    void **data;
};

/* Whether the event ended a frame other than frame 0. */
static inline bool frame_change_has_ordinary_frame(const struct frame_change *change) {
    return change->has_ended && change->number > 0;
}

struct frame_tracker;

struct frame_tracker *frame_tracker_new(void);
void frame_tracker_free(struct frame_tracker *tracker);
DEFINE_CLEANUP(struct frame_tracker *, frame_tracker_free)
struct frame_change frame_tracker_apply(struct frame_tracker *tracker, const struct item *item);
/* The frames that have started and not finished, as struct interval. A last mark is not among
 * them, since it may start no frame at all. The caller frees the array. */
GArray *frame_tracker_open(const struct frame_tracker *tracker);
/* For a reader that began in the middle of a run. When a finish would take another track's frame,
 * the right one may have started earlier; so this then reads the process's past, once. */
struct frame_change frame_tracker_apply_live(struct frame_tracker *tracker,
                                             const struct item *item);
/* Forgets every frame, and keeps frame_tracker_apply_live() from reading the past. */
void frame_tracker_start_again(struct frame_tracker *tracker);
void frame_tracker_save(const struct frame_tracker *tracker, struct state_saver *saver);
