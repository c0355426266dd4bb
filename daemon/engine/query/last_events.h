/* last_events.h: the last few events of some tracks, from only the chunks that hold them. */
#pragma once

#include "store/read/catalog.h"

struct last_event {
    struct event
        event;        /* an end has its zone's site; the caller frees the text, which ends in NUL */
    int64_t duration; /* of what it ended, or -1 */
};

struct track_history {
    uint32_t track;
    int64_t before; /* the time of the latest event not yet read, or 0 if there is none */
    GArray *events; /* of struct last_event, the latest first */
};

/* Fills each of @histories with up to @count events that the filters pick, from its @before back.
 */
void last_events_read(struct process *process, GPtrArray *histories, guint count);
