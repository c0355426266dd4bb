/* event.h: one object of a Trace Event file, and what it means.
 *
 * B, E and X are zones; b, e, S and F spans; i, I, R, n, T and p messages; s, t, f and bind_id
 * flows. C is a plot for each argument, "NAME KEY", or NAME if the key is "value". The arguments
 * text, value, color, state and severity are read as the exports write them. A pid or tid that is
 * text, or too large, becomes the name of one with a made-up number. */
#pragma once

#include "import/common/state.h"

enum chrome_field {
    CHROME_PHASE,
    CHROME_NAME,
    CHROME_CATEGORY,
    CHROME_PID,
    CHROME_TID,
    CHROME_TIME,
    CHROME_DURATION,
    CHROME_ID,
    CHROME_LOCAL_ID,
    CHROME_SCOPE,
    CHROME_BIND_ID,
    CHROME_FLOW_IN,
    CHROME_FLOW_OUT,
    CHROME_FIELDS,
};

/* A zeroed struct is an empty event. */
struct chrome_event {
    struct text fields[CHROME_FIELDS]; /* as written, without their quotes */
    unsigned present;                  /* a bit for each field that is set */
    struct bytes kept[CHROME_FIELDS];
    struct args arguments;
    struct bytes scratch;
    struct recent_thread {
        int64_t pid, tid;
        struct import_track *track;
    } recent[64];
    /* An empty slice in the category "flow" is held back here. If a flow step follows at the same
     * time, the slice was only that step's anchor, and is dropped. */
    struct import_track *anchor_track;
    struct import_event anchor;
    struct bytes anchor_name;
};

/* Call it before the buffer that the fields point into is reused. */
void chrome_event_keep_fields(struct chrome_event *object);
/* Adds @object to @state, or counts it as skipped, and then empties @object. */
void chrome_event_take(struct chrome_event *object, struct import_state *state);
/* Adds the anchor slice, if one is held back, and frees @object's buffers. */
void chrome_event_finish(struct chrome_event *object, struct import_state *state);
