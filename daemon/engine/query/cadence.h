/* cadence.h: turns frame marks, starts and finishes, or zones that stand for them, into frames. */
#pragma once

#include "analysis/namesakes.h"
#include "analysis/scope.h"
#include "query/listing.h"
#include "trace/histogram.h"

#define CADENCE_EVENTS EVENT_BIT(EVENT_FRAME)
#define CADENCE_ZONE_EVENTS                                                                        \
    (EVENT_BIT(EVENT_END) | EVENT_BIT(EVENT_LATE_END) | EVENT_BIT(EVENT_SPAN_END))

#define CADENCE_LOSS_CONSEQUENCE "a lost mark joins two frames, and shifts the later numbers"

enum series_kind { SERIES_OF_MARKS, SERIES_OF_PAIRS, SERIES_OF_ZONES, SERIES_KINDS };

struct frame_start {
    int64_t time, number;
    uint32_t track;
};

/* The frames of one name. The figures are of those that the filters pick. */
struct series {
    struct namesake name;
    enum series_kind kind;
    int64_t numbered; /* from the process's start, whatever the filters */
    GArray *open;     /* of struct frame_start */
    GArray *gaps;     /* times at which retention has taken the marks; NULL until needed */
    int64_t events, count, total, first_start, last_start, unbalanced;
    struct histogram durations;
    struct listing *worst; /* of struct timed_frame */
};

struct timed_frame {
    const struct series *series;
    int64_t number, start, end, duration;
    uint32_t track;
    uint32_t level; /* the depth, from 1, of the zone that stands for it; else 0 */
};

struct cadence {
    struct namesakes *series[SERIES_KINDS];
    int64_t worst_kept;        /* in each series */
    struct timed_frame latest; /* the last picked one to have ended */
};

struct cadence *cadence_new(int64_t worst_kept);
void cadence_free(struct cadence *cadence);
DEFINE_CLEANUP(struct cadence *, cadence_free)
/* Needs every thread's events, in order, from the start. Returns the mistake that the event is,
 * whether or not the filters pick it, or MISTAKES if it is none. */
enum mistake cadence_apply(struct cadence *cadence, const struct item *item);
/* Applies all of a selection's frames, or else its @zones. @see, unless NULL, sees the picked. */
void cadence_scan(struct cadence *cadence, struct selection *selection, bool zones,
                  void (*see)(void *data, const struct timed_frame *frame), void *data);
/* The zone or span that one of CADENCE_ZONE_EVENTS ends, without a series or a number. */
struct timed_frame cadence_time_zone(const struct item *item);
