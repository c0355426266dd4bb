/* fiber_tracker.h: turns a fiber's enters and leaves into its turns on a thread. */
#pragma once

#include "analysis/interval.h"
#include "analysis/state_saver.h"

struct fiber {
    /* The last. Its track is the fiber's. While it is open, it ends where the range does. */
    struct interval turn;
    uint32_t thread, previous_thread; /* of that turn and the one before, as tracks */
    /* These are the caller's own. They are zero at first, and again when a fiber's id comes back
     * under another name, since that is another fiber. */
    bool is_picked;
    void *data;
    int64_t counted_until;
};

struct fiber_tracker {
    GHashTable *fibers; /* of struct fiber */
};

struct fiber_tracker *fiber_tracker_new(void);
void fiber_tracker_free(struct fiber_tracker *tracker);
DEFINE_CLEANUP(struct fiber_tracker *, fiber_tracker_free)
/* Returns the fiber whose turn the event began or ended, or NULL. */
struct fiber *fiber_tracker_apply(struct fiber_tracker *tracker, const struct item *item);
/* Each fiber's data must be the call site of its last enter. */
void fiber_tracker_save(const struct fiber_tracker *tracker, struct state_saver *saver);
