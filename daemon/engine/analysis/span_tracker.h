/* span_tracker.h: the spans of a scan, and the zones that ended out of order, which have no place
 * in their track's nesting. An end carries its duration and extras, so a span is whole even if its
 * begin is before the scan or has been deleted. Begins and notes are kept only for the spans that
 * are left open. */
#pragma once

#include "analysis/interval.h"
#include "analysis/state_saver.h"

#define SPAN_EVENTS                                                                                \
    (EVENT_BIT(EVENT_SPAN_BEGIN) | EVENT_BIT(EVENT_SPAN_NOTE) | EVENT_BITS_WITH_DURATION)

struct span_tracker;

struct span_tracker *span_tracker_new(void);
void span_tracker_free(struct span_tracker *tracker);
DEFINE_CLEANUP(struct span_tracker *, span_tracker_free)
/* Returns whether the event ended a span, and if so fills @ended. */
bool span_tracker_apply(struct span_tracker *tracker, const struct item *item,
                        struct interval *ended);
/* The spans that have not ended, as struct interval, oldest first. The caller frees the array. */
GArray *span_tracker_open(const struct span_tracker *tracker);
void span_tracker_save(const struct span_tracker *tracker, struct state_saver *saver);
