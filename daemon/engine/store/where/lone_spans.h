/* lone_spans.h: finds the spans that have a thread to themselves. Such a span ends on the track
 * where it began, and no other span of its name is open there meanwhile. So the zones of that track
 * and time are its own. In an event loop they could be any open span's.
 *
 * It takes the begins and ends of one process, in time order, and keeps only what is open. */
#pragma once

#include "store/read/cursor.h"

struct lone_spans;

/* Spans with the same key must not overlap. Names with the same hash share one, which can only
 * leave zones out. */
uint64_t lone_spans_key(struct process *process, uint32_t track, uint32_t site);

struct lone_spans *lone_spans_new(void);
void lone_spans_free(struct lone_spans *spans);
DEFINE_CLEANUP(struct lone_spans *, lone_spans_free)
void lone_spans_begin(struct lone_spans *spans, const struct item *item);
/* Returns whether the span had its thread to itself. */
bool lone_spans_end(struct lone_spans *spans, const struct item *item);
/* Whether the span is open, and has had its thread to itself so far. */
bool lone_spans_have(const struct lone_spans *spans, uint64_t id);
