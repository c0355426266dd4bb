/* state_saver.h: a tracker saves its state as made-up events. A later scan gives them back to a new
 * tracker, with item.is_restored set, before the true events that follow. */
#pragma once

#include "analysis/event_filter.h"
#include "trace/extract.h"

/* For an event of no thread. It is restored after the other events that have the same time. */
#define LAST_TRACK UINT32_MAX

struct state_saver {
    struct extract *extract; /* NULL to count the events and not keep them */
    int64_t time;            /* the state is as of this time, and no event may be later */
    size_t count;
};

/* The event will be inside the zones around @call_site, which may be NULL. */
static inline void state_saver_add(struct state_saver *saver, uint32_t track,
                                   const struct call_site *call_site, struct event event) {
    static_assert((int)CALL_SITE_MAX_DEPTH <= (int)EXTRACT_MAX_DEPTH,
                  "a call site's zones must fit");
    saver->count++;
    if (!saver->extract)
        return;
    uint32_t zones[CALL_SITE_MAX_DEPTH], first = CALL_SITE_MAX_DEPTH;
    /* A site that the store lacks has the number 0, which no zone may have. */
    for (const struct call_site *zone = call_site ? call_site->zone : NULL; zone; zone = zone->zone)
        if (zone->site->id)
            zones[--first] = zone->site->id;
    extract_add(saver->extract, track, zones + first, CALL_SITE_MAX_DEPTH - first, &event);
}
