/* mark.h: an event of another tool's trace, as every parser hands it on. */
#pragma once

#include "base/bytes.h"

enum mark_kind {
    /* These are matched up once they are in time order. */
    MARK_BEGIN,
    MARK_END,
    MARK_SPAN_BEGIN,
    MARK_SPAN_END,
    MARK_FLOW_LINK, /* starts the flow with its id, unless that is under way; flags: link_kind */
    /* These are whole. */
    MARK_ZONE,
    MARK_SPAN,
    MARK_PLOT,    /* flags: PLOT_IS_DOUBLE */
    MARK_MESSAGE, /* flags: severity */
    MARK_FLOW,    /* flags: flow_step */
    MARK_LOSS,    /* flags: loss_kind */
};

enum link_kind { LINK_GOES_ON, LINK_FINISHES, LINK_FINISHES_IF_LAST };

/* The flags of a zone, and of its begin and end. */
enum { MARK_HAS_VALUE = 1, MARK_WAS_OPEN = 2, MARK_WAS_ABANDONED = 4 };

#define MARK_ENDLESS INT64_MAX /* as a duration */

/* In a buffer, its text follows it. */
struct mark {
    int64_t time, duration;
    uint64_t order; /* its place in the file */
    union {
        uint64_t name_hash; /* of a begin or an end; 0 if it has no name */
        uint64_t end_order; /* of a zone; 0 unless its end was an event of its own */
    };
    uint64_t value; /* a zone's or a plot's; a span's or a flow's id; a loss's count */
    uint32_t track, site, color;
    uint16_t text_length;
    uint8_t kind, flags;
};

static inline const char *mark_text(const struct mark *mark) {
    return (const char *)(mark + 1);
}

static inline size_t mark_size(const struct mark *mark) {
    return sizeof(*mark) + ((mark->text_length + 7) & ~(size_t)7);
}

static inline void mark_append(struct bytes *buffer, const struct mark *mark, const char *text) {
    struct mark *kept = (void *)bytes_reserve(buffer, mark_size(mark));
    *kept = *mark;
    if (mark->text_length) {
        ((uint64_t *)(kept + 1))[(mark->text_length - 1) / 8] = 0;
        memcpy(kept + 1, text, mark->text_length);
    }
    buffer->length += mark_size(mark);
}

static inline int64_t mark_end(const struct mark *mark) {
    return mark->duration == MARK_ENDLESS ? MARK_ENDLESS : mark->time + mark->duration;
}
