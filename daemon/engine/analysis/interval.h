/* interval.h: what the trackers yield. Each kind of event that comes in pairs has one tracker, and
 * questions, SQL, streams, watches and exports all take their intervals from it.
 *
 * A tracker needs every thread's events in time order, and the state before them (CURSOR_REPLAY).
 * It keeps what is open and adds nothing up, so its state at one moment is enough to go on from
 * there. It points to the processes that it has seen, so a follower makes one for each process. */
#pragma once

#include "store/where/matches.h"

struct interval {
    struct process *process;
    uint32_t site;
    uint32_t track; /* for --thread: the track where it ended or, if it is open, where it began */
    int64_t start, end;
    bool is_open; /* it had not ended by @end, which is where the range or the process ends */
    /* Of a zone or a span; or NULL. They last as long as the item, or the tracker if it is open. */
    const struct zone_extras *extras;
};

/* The events that carry their own duration, and so need no tracker. */
#define INTERVAL_END_EVENTS (EVENT_BIT(EVENT_END) | EVENT_BITS_WITH_DURATION)

/* The zone or span that one of INTERVAL_END_EVENTS ends. */
static inline struct interval interval_ended_by(const struct item *item) {
    const struct event *event = &item->event;
    bool is_zone = event->type == EVENT_END;
    return (struct interval){.process = item->process,
                             .site = is_zone ? item->zone.site : event->site,
                             .track = item->track,
                             .start =
                                 is_zone ? item->zone.start : event->time - event_duration(event),
                             .end = event->time,
                             .is_open = is_zone && item->zone.state == ZONE_OPEN,
                             .extras = item->zone.extras};
}

/* The same zone's or span's duration, which leaves out a zone's pauses. */
static inline int64_t interval_duration_ended_by(const struct item *item) {
    return item->event.type == EVENT_END ? item->zone.duration : event_duration(&item->event);
}

static inline bool interval_meets_conditions(const struct interval *interval) {
    enum position_kind kind = interval->is_open ? POSITION_OPEN_SPAN : POSITION_INTERVAL;
    return process_picks_position(
        interval->process, (struct position){kind, interval->track, interval->site,
                                             .start = interval->start, .end = interval->end});
}

/* Tests the interval's own site and track only, and --where. A frame or a span does not belong to
 * the zones that happen to be open at its end. */
static inline bool interval_is_picked(const struct interval *interval) {
    return interval->end >= interval->process->since &&
           process_picks_track(interval->process, interval->track) &&
           process_picks_site(interval->process, interval->site) &&
           interval_meets_conditions(interval);
}

/* The same test, for the frame or span that an event would end. */
static inline bool interval_end_is_picked(const struct item *item) {
    struct process *process = item->process;
    return item->event.time >= process->since && process_picks_track(process, item->track) &&
           process_picks_site(process, item->event.site) && item_meets_conditions(item);
}
