/* pending_spans.h: the starts of open spans, and of abandoned zones whose end may still come.
 * Either may end on any thread. The tables are bounded: when they are full, an abandoned zone may
 * be overwritten, but never a span. */
#pragma once

#include "client/core/ring/handles.h"

#define PENDING_UNWRITTEN UINT32_MAX /* as a site: its begin was dropped, so its end is too */

struct pending_span {
    uint32_t site;
    bool start_in_ns;
    bool may_end_late;
    uint64_t start;
    union {
        uint64_t abandoned_ticks;
        uint64_t n_notes; /* of a span */
    };
};

/* Maps room for some thousands of entries. Maps room for the maximum if that is small compared with
 * @ring_bytes. */
bool pending_spans_reserve(struct process *process, size_t ring_bytes);
bool pending_spans_add(struct ring *ring, uint64_t handle, const struct pending_span *pending);
bool pending_spans_take(struct process *process, uint64_t handle, struct pending_span *out);
/* Counts one more note, which the caller must then write. Sets the `ticks` and `b` of its
 * RECORD_SPAN_NOTE. Returns false if the span is not open. */
bool pending_spans_note(struct process *process, uint64_t handle, struct ring_event *note);

/* A span's id as its notes and its end give it. */
static inline uint64_t pending_span_id(uint64_t handle, uint64_t n_notes) {
    static_assert((int)HANDLE_SERIAL_BITS == (int)RECORD_SPAN_ID_BITS, "an id is a serial");
    return n_notes << RECORD_SPAN_ID_BITS | handle_serial(handle);
}
