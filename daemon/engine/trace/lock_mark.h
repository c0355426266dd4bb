/* lock_mark.h: a lock event that is no step. It follows an acquisition on the same thread, and its
 * site is the line that took the lock. That site does not name the lock. */
#pragma once

#include "trace/event.h"

enum { LOCK_MARK = 16 };

static inline bool event_is_lock_mark(const struct event *event) {
    return event->type == EVENT_LOCK && (event->flags & ~LOCK_SHARED) == LOCK_MARK;
}
