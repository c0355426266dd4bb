/* zone_tracker.h: the zones that are open on one track, and each zone's times when it ends. The
 * daemon and every reader pair zones with this same code, which is why summaries equal a recount.
 */
#pragma once

#include "trace/zone_extras.h"

struct open_zone {
    int64_t start;
    int64_t children; /* the running time of the zones that ended inside */
    uint32_t site;
    uint32_t node; /* for the summary's use: the zone's node in the call tree */
    struct zone_extras *extras;
};

struct zone_tracker {
    struct open_zone *zones; /* zones[0] stands for the track itself; zones[depth] is innermost */
    uint32_t depth, capacity;
    int64_t time; /* of the last event */
    bool paused, suspended;
    uint32_t paused_depth;
    int64_t paused_children; /* the innermost paused zone's `children` when the pause began */
    int64_t settled;         /* pause and suspension are accounted up to here */
    struct zone_extras *last_extras;
};

/* Few enough that the steps stay in the first-level cache, along with the summary that they go
 * into. */
enum { STEPS_AT_ONCE = 512 };

struct step_buffer {
    int64_t times[STEPS_AT_ONCE];
    uint32_t sites[STEPS_AT_ONCE];
};

static inline struct zone_steps steps_of(struct step_buffer *buffer) {
    return (struct zone_steps){buffer->times, buffer->sites, 0};
}

static inline struct event steps_event(const struct zone_steps *steps, uint32_t at) {
    return (struct event){steps->times[at], steps->sites[at] ? EVENT_BEGIN : EVENT_END,
                          .site = steps->sites[at]};
}

enum zone_state { ZONE_CLOSED, ZONE_ABANDONED, ZONE_OPEN, ZONE_ENDED_ELSEWHERE };

struct zone {
    uint32_t site, node, depth;
    enum zone_state state;
    int64_t start, end;
    int64_t duration; /* without paused time */
    int64_t running;  /* the duration, less the time that its fiber was suspended */
    int64_t self;
    const struct zone_extras *extras; /* NULL, or good until the next event */
};

void zone_tracker_init(struct zone_tracker *zone_tracker);
void zone_tracker_clear(struct zone_tracker *zone_tracker);
void zone_tracker_reserve(struct zone_tracker *zone_tracker, uint32_t more);
/* Gives back the room that a deep call once took, and returns the bytes still held. */
size_t zone_tracker_trim(struct zone_tracker *zone_tracker);
/* Returns 1 and fills @ended if the event ended a zone, 0 if not, and -1 if the event is invalid
 * here. */
int zone_tracker_apply(struct zone_tracker *zone_tracker, const struct event *event,
                       struct zone *ended);
/* Makes room to apply @steps steps with zone_tracker_open() and zone_tracker_close(). Those two may
 * be used as long as no zone that they end has extras. Returns false if they cannot be used at all.
 */
bool zone_tracker_prepare_plain(struct zone_tracker *zone_tracker, uint32_t steps);
/* Applies steps from @first on, and returns the index at which it stopped. It stops before the end
 * of a zone that was already open, or at once if the zone tracker is not plain. */
uint32_t zone_tracker_apply_inner(struct zone_tracker *zone_tracker, const struct zone_steps *steps,
                                  uint32_t first);
/* Applies all the steps. Returns false if one of them is invalid. */
bool zone_tracker_apply_steps(struct zone_tracker *zone_tracker, const struct zone_steps *steps);
/* Measures the zone open at @depth, from 0, as if it ended at @time. */
void zone_tracker_measure(struct zone_tracker *zone_tracker, uint32_t depth, int64_t time,
                          struct zone *out);
void zone_tracker_mark_moved(struct zone_tracker *zone_tracker, uint32_t depth);
void zone_tracker_save(const struct zone_tracker *zone_tracker, struct bytes *out);
/* @zone_tracker must be newly initialised. */
bool zone_tracker_load(struct zone_tracker *zone_tracker, struct reader *in);

/* Both take the innermost zone, and return the one that is innermost afterwards. */
static inline struct open_zone *zone_tracker_open(struct open_zone *top, int64_t time,
                                                  uint32_t site) {
    top[1].start = time;
    top[1].children = 0;
    top[1].site = site;
    top[1].extras = NULL;
    return top + 1;
}

static inline struct open_zone *zone_tracker_close(struct open_zone *top, int64_t time) {
    top[-1].children += time - top->start;
    return top - 1;
}

const char *zone_state_name(enum zone_state state);
