/* outliner.h: follows one series of a process's tracks through its stored events, and makes an
 * outline of each stretch (store/outlines/slice_outlines.h).
 *
 * There are three series, so that none holds up another: a heap may be too large for the daemon to
 * follow, and samples reach the store seconds after the other events. */
#pragma once

#include "analysis/slices/slice_tracker.h"
#include "store/outlines/slice_outlines.h"

enum { SERIES_MAIN, SERIES_MEMORY, SERIES_SAMPLED, SLICE_SERIES };

int slice_kind_series(enum slice_kind kind);
struct slice_series slice_series_of(int64_t process, int number);
/* How long after later events those of a series may usually be stored. */
int64_t slice_series_delay(const struct slice_series *series);

/* A track's id in an outline. */
static inline uint64_t slice_track_id(enum slice_kind kind, uint32_t key) {
    return (uint64_t)key * SLICE_KINDS + kind;
}

struct outliner {
    struct process *process;
    struct slice_series series;
    struct slice_tracks *tracks;
    int64_t time;      /* that it has read up to */
    size_t max_things; /* see slice_tracker_advance(); no limit at first */

    struct slice_tracker *tracker;
    struct outline *boxes;
    struct value_outline *values;
    int64_t stretch_bytes, bytes_since_state;
};

/* It goes on from @last, which has a state. If that is empty or damaged, it starts afresh. */
struct outliner *outliner_new(struct process *process, struct slice_series series,
                              const struct slice_outline *last);
void outliner_free(struct outliner *outliner);
DEFINE_CLEANUP(struct outliner *, outliner_free)
/* The next stretch, which ends by @until. */
struct slice_stretch outliner_measure(const struct outliner *outliner, int64_t until);
/* Fills the empty @outline. Returns false, and is of no more use, if the reading failed, was
 * interrupted, or met max_things. */
bool outliner_step(struct outliner *outliner, struct slice_stretch stretch,
                   struct slice_outline *outline);
