/* slice_tracker.h: turns one process's events into what its timeline shows beside the zones. It
 * takes frames, locks and live bytes from their own trackers, so that the timeline agrees with
 * questions.
 */
#pragma once

#include "analysis/slices/slice_tracks.h"
#include "store/read/catalog.h"
#include "trace/box.h"

/* A lock slice's detail. */
enum { SLICE_LOCK_IS_SHARED = 1, SLICE_LOCK_IS_WAIT = 2 };
/* An instant's detail, if it is not a message's severity. */
enum { SLICE_CRASH = SEVERITY_FATAL + 1, SLICE_FLOW_STEP = 8, SLICE_OTHER_INSTANT = 9 };
/* A sample's site is one of these plus a number of trace/stack_frames.h. */
enum { SLICE_SITE_OF_PATH = 1 << 30, SLICE_SITE_OF_FRAME = 3 << 29 };
/* The id of the frame that a mark has started. It is a frame only if another mark comes. */
#define SLICE_AFTER_MARK UINT64_MAX

/* A scan of these needs the state of slice_tracker_save(). For the others, the tracks are enough.
 */
#define SLICE_EVENTS_WITH_STATE                                                                    \
    (EVENT_BIT(EVENT_FRAME) | EVENT_BIT(EVENT_LOCK) | EVENT_BIT(EVENT_ALLOC) |                     \
     EVENT_BIT(EVENT_FREE))

/* These are among the events of each kind of track whose slices have a length. */
#define SLICE_EVENTS_OF_INTERVALS                                                                  \
    (EVENT_BIT(EVENT_FRAME) | EVENT_BIT(EVENT_LOCK) | EVENT_BIT(EVENT_SPAN_END) |                  \
     EVENT_BITS_FIBERS | EVENT_BIT(EVENT_SCHEDULE))

/* As trace/box.h has it. */
struct box slice_box(const struct slice_track *track, const struct slice *slice);
/* The types of event that tracks of @kind are made from. */
uint64_t slice_kind_events(enum slice_kind kind);

struct slice_tracker;

/* The tracker goes on from what @tracks and @state held at @time: that of slice_tracker_save(), or
 * none at a time of -1. It reads only events of @types. @tracks must outlive it. */
struct slice_tracker *slice_tracker_new(struct process *process, struct slice_tracks *tracks,
                                        uint64_t types, int64_t time, struct reader state);
void slice_tracker_free(struct slice_tracker *tracker);
DEFINE_CLEANUP(struct slice_tracker *, slice_tracker_free)
/* Reads on to @time, and returns the number of events. Errors and damage are left in the status of
 * the process's catalog. Returns -1, and is of no more use, once the tracker and its tracks hold
 * more than about @max_things. */
int64_t slice_tracker_advance(struct slice_tracker *tracker, int64_t time, size_t max_things);
/* About how many things slice_tracker_save() would write. */
size_t slice_tracker_count(const struct slice_tracker *tracker);
/* What is needed to go on from here, apart from the tracks. Returns false if it is not to be had.
 */
bool slice_tracker_save(struct slice_tracker *tracker, struct bytes *state);
