/* event.h: an event of another tool's trace, as every parser hands it on. */
#pragma once

#include "base/bytes.h"

enum import_event_kind {
    /* pair_events() pairs these, in time order. */
    IMPORT_BEGIN,
    IMPORT_END,
    IMPORT_SPAN_BEGIN,
    IMPORT_SPAN_END,
    IMPORT_FLOW_LINK, /* a flow step of a kind not yet known; flags: link_kind */
    /* These need no pairing. */
    IMPORT_ZONE,
    IMPORT_SPAN,
    IMPORT_PLOT,    /* flags: PLOT_IS_DOUBLE */
    IMPORT_MESSAGE, /* flags: severity */
    IMPORT_FLOW,    /* flags: flow_step */
    IMPORT_LOSS,    /* flags: loss_kind */
};

enum link_kind { LINK_GOES_ON, LINK_FINISHES, LINK_FINISHES_IF_LAST };

/* The flags of a zone, and of its begin and end. */
enum { IMPORT_WAS_OPEN = 2, IMPORT_WAS_ABANDONED = 4 };

#define IMPORT_ENDLESS INT64_MAX /* as a duration */

/* In a buffer, the event's text follows this struct. For a zone or a span that is its notes, each
 * from attribute_write_note(). A note whose site is 0 is a line of its text, or its value. */
struct import_event {
    int64_t time, duration;
    uint64_t order; /* the event's position in the file, from 1 */
    union {
        uint64_t name_hash; /* of a begin or an end; 0 if it has no name */
        uint64_t end_order; /* the order of a zone's end event; 0 if it had none */
    };
    uint64_t value; /* a plot's; a span's or a flow's id; a loss's count */
    uint32_t track, site, color;
    uint16_t text_length;
    uint8_t kind, flags;
};

static inline const char *import_event_text(const struct import_event *event) {
    return (const char *)(event + 1);
}

static inline size_t import_event_size(const struct import_event *event) {
    return sizeof(*event) + ((event->text_length + 7) & ~(size_t)7);
}

static inline void import_event_append(struct bytes *buffer, const struct import_event *event,
                                       const char *text) {
    struct import_event *kept = (void *)bytes_reserve(buffer, import_event_size(event));
    *kept = *event;
    if (event->text_length) {
        ((uint64_t *)(kept + 1))[(event->text_length - 1) / 8] = 0;
        memcpy(kept + 1, text, event->text_length);
    }
    buffer->length += import_event_size(event);
}

static inline int64_t import_event_end(const struct import_event *event) {
    return event->duration == IMPORT_ENDLESS ? IMPORT_ENDLESS : event->time + event->duration;
}
