/* scopes.h: the calls of one process that have some attribute, and what lies inside them. A scope
 * is such a call's time on its track, with a label that the caller gives it.
 *
 * An attribute may be set after the zones inside have ended, so scopes are found in a pass of their
 * own, which reads only annotated calls. They take about 50 bytes each.
 *
 * A span has an inside only if it has its thread to itself (lone_spans.h). */
#pragma once

#include "store/read/cursor.h"

enum position_kind {
    POSITION_ZONE,     /* is inside a scope if it begins there */
    POSITION_INTERVAL, /* a span, a frame or a moment: is inside a scope if all of it is */
    POSITION_LATE_ZONE,
    POSITION_OPEN_SPAN, /* its end is only how far it has been read */
};

/* The end of a zone that has not been read to its end. */
#define POSITION_NO_END INT64_MAX

/* Where a call or another event lies. */
struct position {
    enum position_kind kind;
    uint32_t track, site, depth;
    int64_t start, end;
};

static inline struct position position_of_zone(uint32_t track, const struct zone *zone) {
    return (struct position){POSITION_ZONE, track,
                             zone->site,    zone->depth,
                             zone->start,   zone->state == ZONE_OPEN ? POSITION_NO_END : zone->end};
}

/* @level is from 1. The tracker's starts must be true. */
static inline struct position
position_of_open_zone(uint32_t track, const struct zone_tracker *zones, uint32_t level) {
    const struct open_zone *zone = &zones->zones[level];
    return (struct position){POSITION_ZONE, track,       zone->site,
                             level - 1,     zone->start, POSITION_NO_END};
}

static inline struct position position_of_moment(uint32_t track, int64_t time) {
    return (struct position){POSITION_INTERVAL, track, .start = time, .end = time};
}

/* Of the zone or span that the item begins or ends, or else of its moment. */
struct position position_of_item(const struct item *item);

/* Returns 0 for a call that makes no scope. */
typedef uint32_t scope_labeler(void *data, struct process *process,
                               const struct zone_extras *extras);

struct scopes;

struct scopes *scopes_new(scope_labeler *labeler, void *data);
void scopes_free(struct scopes *scopes);
DEFINE_CLEANUP(struct scopes *, scopes_free)
/* Replaces the scopes by those that overlap @range. A follower's later range must go on from the
 * chunk where the last one stopped. Errors are left in @status. */
void scopes_read(struct scopes *scopes, struct scan_status *status, const struct scan_range *range);

/* Of the scopes that a position is, or is inside. */
struct scope_labels {
    uint32_t own;       /* 0 unless it is a scope itself */
    uint32_t innermost; /* 0 if there is none */
    uint32_t all;       /* ORed together */
};

struct scope_labels scopes_at(const struct scopes *scopes, const struct position *position);
/* The first time from @time on at which the track is in a scope, or INT64_MAX. */
int64_t scopes_next_time(const struct scopes *scopes, uint32_t track, int64_t time);
/* Whether any scope overlaps that time, on any track. */
bool scopes_overlap(const struct scopes *scopes, int64_t start, int64_t end);

/* A span that has a label, or a zone that ended out of order. */
struct labeled_span {
    struct position position; /* its track is where it ended or, if it is open, where it began */
    uint32_t label;
    bool has_inside;
};

/* Of struct labeled_span, by their starts. */
const GArray *scopes_spans(const struct scopes *scopes);
/* The index of the first of those that starts at @time or later. */
guint scopes_first_span(const struct scopes *scopes, int64_t time);
