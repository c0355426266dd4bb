/* span.h: one zone or span as an OTLP Span, and the ids that its attributes give it. */
#pragma once

#include "export/otlp/source.h"

/* An id of 0 is none. */
struct otlp_ids {
    uint64_t trace[2]; /* the high half first */
    uint64_t span, parent;
};

/* From `traceparent`, `trace_id`, `span_id` and `parent_span_id`. */
struct otlp_ids otlp_given_ids(struct process *process, const struct zone_extras *extras);

static inline bool otlp_has_trace(const struct otlp_ids *ids) {
    return ids->trace[0] || ids->trace[1];
}

static inline bool otlp_is_same_trace(const struct otlp_ids *a, const struct otlp_ids *b) {
    return a->trace[0] == b->trace[0] && a->trace[1] == b->trace[1];
}

struct otlp_span {
    struct shipped_zone shipped; /* with its own copy of the extras */
    struct otlp_ids ids;
    int64_t zones_left_out;
};

/* It makes up the span's id, if none is @given. */
struct otlp_span otlp_span_of(const struct otlp_source *source, const struct shipped_zone *shipped,
                              struct otlp_ids given);
/* Takes a struct otlp_span, as arrays need. */
void otlp_span_clear(void *span);
/* Makes up a trace for the span, unless it is in one. */
void otlp_span_start_trace(const struct otlp_source *source, struct otlp_span *span);
/* Adds it to the source's batch. Returns whether it has an id that is malformed. */
bool otlp_span_write(struct otlp_source *source, const struct otlp_span *span);
