#include "trace/zone_tracker.h"

static struct zone_extras *extras_of(struct open_zone *open_zone) {
    if (!open_zone->extras)
        open_zone->extras = g_new0(struct zone_extras, 1);
    return open_zone->extras;
}

void zone_tracker_init(struct zone_tracker *zone_tracker) {
    *zone_tracker = (struct zone_tracker){.zones = g_new0(struct open_zone, 8), .capacity = 8};
}

void zone_tracker_clear(struct zone_tracker *zone_tracker) {
    for (uint32_t depth = 1; depth <= zone_tracker->depth; depth++)
        zone_extras_free(zone_tracker->zones[depth].extras);
    zone_extras_free(zone_tracker->last_extras);
    g_free(zone_tracker->zones);
    *zone_tracker = (struct zone_tracker){0};
}

void zone_tracker_reserve(struct zone_tracker *zone_tracker, uint32_t more) {
    if (G_LIKELY(zone_tracker->depth + more < zone_tracker->capacity))
        return;
    zone_tracker->capacity = MAX(zone_tracker->depth + more + 1, 2 * zone_tracker->capacity);
    zone_tracker->zones = g_renew(struct open_zone, zone_tracker->zones, zone_tracker->capacity);
}

size_t zone_tracker_trim(struct zone_tracker *zone_tracker) {
    enum { SPARE_FRAMES = 32 };
    if (zone_tracker->capacity > 4 * (zone_tracker->depth + SPARE_FRAMES)) {
        zone_tracker->capacity = zone_tracker->depth + SPARE_FRAMES;
        zone_tracker->zones =
            g_renew(struct open_zone, zone_tracker->zones, zone_tracker->capacity);
    }
    zone_extras_free(g_steal_pointer(&zone_tracker->last_extras));
    size_t bytes = zone_tracker->capacity * sizeof(struct open_zone);
    for (uint32_t depth = 1; depth <= zone_tracker->depth; depth++)
        bytes += zone_extras_bytes(zone_tracker->zones[depth].extras);
    return bytes;
}

static int64_t running_time(const struct open_zone *open_zone, int64_t time) {
    int64_t stopped =
        open_zone->extras ? open_zone->extras->paused + open_zone->extras->suspended : 0;
    return time - open_zone->start - stopped;
}

/* A zone opened during a pause runs, but none of that time belongs to the paused zone around it. */
static void settle(struct zone_tracker *zone_tracker, int64_t time) {
    if (G_LIKELY(!zone_tracker->paused && !zone_tracker->suspended))
        return;
    int64_t gap = MAX(time - zone_tracker->settled, 0);
    zone_tracker->settled += gap;
    uint32_t paused_depth = zone_tracker->paused ? zone_tracker->paused_depth : 0;
    for (uint32_t depth = 1;
         depth <= (zone_tracker->suspended ? zone_tracker->depth : paused_depth); depth++) {
        struct zone_extras *extras = extras_of(&zone_tracker->zones[depth]);
        *(depth <= paused_depth ? &extras->paused : &extras->suspended) += gap;
    }
    struct open_zone *innermost = &zone_tracker->zones[paused_depth];
    if (paused_depth > 0)
        innermost->children =
            zone_tracker->paused_children -
            (zone_tracker->depth > paused_depth ? running_time(innermost + 1, time) : 0);
}

void zone_tracker_measure(struct zone_tracker *zone_tracker, uint32_t depth, int64_t time,
                          struct zone *out) {
    time = MAX(time, zone_tracker->time);
    if (zone_tracker->settled < time || depth + 1 == zone_tracker->paused_depth)
        settle(zone_tracker, time);
    const struct open_zone *open_zone = &zone_tracker->zones[depth + 1];
    const struct zone_extras *extras = open_zone->extras;
    int64_t running = running_time(open_zone, time);
    int64_t open_child = depth + 1 < zone_tracker->depth ? running_time(open_zone + 1, time) : 0;
    *out = (struct zone){
        .site = open_zone->site,
        .node = open_zone->node,
        .depth = depth,
        .state = extras && extras->moved ? ZONE_ENDED_ELSEWHERE : ZONE_OPEN,
        .start = open_zone->start,
        .end = time,
        .duration = running + (extras ? extras->suspended : 0),
        .running = running,
        .self = running - open_zone->children - open_child,
        .extras = extras,
    };
}

static int end_zone(struct zone_tracker *zone_tracker, const struct event *event,
                    struct zone *ended) {
    if (zone_tracker->depth == 0)
        return -1;
    zone_tracker_measure(zone_tracker, zone_tracker->depth - 1, event->time, ended);
    ended->state = event->type == EVENT_END       ? ZONE_CLOSED
                   : event->type == EVENT_ABANDON ? ZONE_ABANDONED
                                                  : ZONE_ENDED_ELSEWHERE;
    struct open_zone *open_zone = &zone_tracker->zones[zone_tracker->depth--];
    if (open_zone->extras) {
        zone_extras_free(zone_tracker->last_extras);
        zone_tracker->last_extras = open_zone->extras;
    }
    open_zone[-1].children += event->type == EVENT_MOVED ? open_zone->children : ended->running;
    /* A moved zone's self time goes to its parent, except for the part during which the parent was
     * paused. */
    if (event->type == EVENT_MOVED && open_zone->extras && zone_tracker->depth > 0)
        *(open_zone->extras->parent_was_paused ? &open_zone[-1].children
                                               : &extras_of(open_zone - 1)->self_in_pause) +=
            open_zone->extras->self_in_pause;
    if (zone_tracker->paused && zone_tracker->paused_depth > zone_tracker->depth) {
        zone_tracker->paused_depth = zone_tracker->depth;
        zone_tracker->paused_children = open_zone[-1].children;
    }
    return 1;
}

static int note_zone(struct zone_tracker *zone_tracker, const struct event *event) {
    if (event->b >= zone_tracker->depth)
        return -1;
    zone_extras_apply(extras_of(&zone_tracker->zones[event->b + 1]), event);
    return 0;
}

static void resume(struct zone_tracker *zone_tracker, int64_t time) {
    uint32_t paused_depth = zone_tracker->paused_depth;
    for (uint32_t depth = paused_depth; paused_depth > 0 && depth < zone_tracker->depth; depth++) {
        struct zone zone;
        zone_tracker_measure(zone_tracker, depth, time, &zone);
        struct zone_extras *extras = extras_of(&zone_tracker->zones[depth + 1]);
        extras->self_in_pause = zone.self;
        extras->parent_was_paused = depth == paused_depth;
    }
    zone_tracker->paused = false;
    zone_tracker->paused_depth = 0;
}

static void switch_clock(struct zone_tracker *zone_tracker, const struct event *event) {
    settle(zone_tracker, event->time);
    zone_tracker->settled = event->time;
    if (event->type == EVENT_FIBER_ENTER || event->type == EVENT_FIBER_LEAVE) {
        zone_tracker->suspended = event->type == EVENT_FIBER_LEAVE;
    } else if (event->type == EVENT_RESUME) {
        resume(zone_tracker, event->time);
    } else if (!zone_tracker->paused) {
        zone_tracker->paused = true;
        zone_tracker->paused_depth = zone_tracker->depth;
        zone_tracker->paused_children = zone_tracker->zones[zone_tracker->depth].children;
        /* Give every open zone extras. The bulk path does not close such zones, so their ends come
         * back to this file. */
        for (uint32_t depth = 1; depth <= zone_tracker->depth; depth++)
            extras_of(&zone_tracker->zones[depth]);
    }
}

int zone_tracker_apply(struct zone_tracker *zone_tracker, const struct event *event,
                       struct zone *ended) {
    zone_tracker->time = event->time;
    switch (event->type) {
    case EVENT_BEGIN:
        if (zone_tracker->depth == TRACK_MAX_DEPTH || event->site == 0)
            return -1;
        if (zone_tracker->suspended)
            settle(zone_tracker, event->time);
        zone_tracker_reserve(zone_tracker, 1);
        zone_tracker->zones[++zone_tracker->depth] =
            (struct open_zone){.start = event->time, .site = event->site};
        return 0;
    case EVENT_END:
    case EVENT_ABANDON:
    case EVENT_MOVED:
        return end_zone(zone_tracker, event, ended);
    case EVENT_ZONE_TEXT:
    case EVENT_ZONE_VALUE:
    case EVENT_ZONE_COLOR:
    case EVENT_ZONE_STACK:
    case EVENT_ZONE_ATTRIBUTE:
        return note_zone(zone_tracker, event);
    case EVENT_FIBER_ENTER:
    case EVENT_FIBER_LEAVE:
    case EVENT_PAUSE:
    case EVENT_RESUME:
        switch_clock(zone_tracker, event);
        return 0;
    case EVENT_ZONE_NAME:
        if (event->b >= zone_tracker->depth || event->site == 0)
            return -1;
        zone_tracker->zones[event->b + 1].site = event->site;
        return 0;
    case EVENT_HIDDEN:
        zone_tracker->zones[zone_tracker->depth].children += (int64_t)event->a;
        return 0;
    default:
        return 0;
    }
}

bool zone_tracker_prepare_plain(struct zone_tracker *zone_tracker, uint32_t steps) {
    if (zone_tracker->paused || zone_tracker->suspended ||
        zone_tracker->depth + steps > TRACK_MAX_DEPTH)
        return false;
    zone_tracker_reserve(zone_tracker, steps);
    return true;
}

uint32_t zone_tracker_apply_inner(struct zone_tracker *zone_tracker, const struct zone_steps *steps,
                                  uint32_t first) {
    const int64_t *times = steps->times;
    const uint32_t *sites = steps->sites;
    size_t at = first, count = steps->count;
    if (!zone_tracker_prepare_plain(zone_tracker, steps->count - first))
        return first;
    struct open_zone *lowest = zone_tracker->zones + zone_tracker->depth, *top = lowest;
    for (; at < count && (sites[at] || top != lowest); at++)
        top = sites[at] ? zone_tracker_open(top, times[at], sites[at])
                        : zone_tracker_close(top, times[at]);
    zone_tracker->depth = (uint32_t)(top - zone_tracker->zones);
    if (at > first)
        zone_tracker->time = times[at - 1];
    return (uint32_t)at;
}

bool zone_tracker_apply_steps(struct zone_tracker *zone_tracker, const struct zone_steps *steps) {
    for (uint32_t at = 0; (at = zone_tracker_apply_inner(zone_tracker, steps, at)) < steps->count;
         at++) {
        struct event event = steps_event(steps, at);
        struct zone ended;
        if (zone_tracker_apply(zone_tracker, &event, &ended) < 0)
            return false;
    }
    return true;
}

void zone_tracker_mark_moved(struct zone_tracker *zone_tracker, uint32_t depth) {
    extras_of(&zone_tracker->zones[depth + 1])->moved = true;
}

void zone_tracker_save(const struct zone_tracker *zone_tracker, struct bytes *out) {
    bytes_add_unsigned(out, (uint64_t)zone_tracker->time);
    bytes_add_unsigned(out, (uint64_t)zone_tracker->depth << 2 | zone_tracker->suspended << 1 |
                                zone_tracker->paused);
    if (zone_tracker->paused || zone_tracker->suspended) {
        bytes_add_signed(out, zone_tracker->time - zone_tracker->settled);
        bytes_add_unsigned(out, zone_tracker->paused_depth);
        bytes_add_signed(out, zone_tracker->paused_children);
    }
    for (uint32_t depth = 1; depth <= zone_tracker->depth; depth++) {
        const struct open_zone *open_zone = &zone_tracker->zones[depth];
        bytes_add_unsigned(out, (uint64_t)open_zone->site << 1 | (open_zone->extras != NULL));
        bytes_add_unsigned(out, (uint64_t)(zone_tracker->time - open_zone->start));
        bytes_add_signed(out, open_zone->children);
        if (open_zone->extras)
            zone_extras_save(open_zone->extras, out);
    }
}

bool zone_tracker_load(struct zone_tracker *zone_tracker, struct reader *in) {
    zone_tracker->time = (int64_t)reader_at_most(in, TRACE_MAX_TIME);
    uint64_t head = reader_at_most(in, (uint64_t)TRACK_MAX_DEPTH << 2 | 3), depth = head >> 2;
    zone_tracker->paused = head & 1;
    zone_tracker->suspended = head & 2;
    if (head & 3) {
        zone_tracker->settled = zone_tracker->time - reader_signed(in);
        zone_tracker->paused_depth = (uint32_t)reader_at_most(in, depth);
        zone_tracker->paused_children = reader_signed(in);
    }
    while (zone_tracker->depth < depth && !in->broken) {
        zone_tracker_reserve(zone_tracker, 1);
        struct open_zone *open_zone = &zone_tracker->zones[++zone_tracker->depth];
        uint64_t site = reader_at_most(in, (uint64_t)TRACE_MAX_SITES << 1 | 1);
        *open_zone = (struct open_zone){.site = (uint32_t)(site >> 1)};
        open_zone->start =
            zone_tracker->time - (int64_t)reader_at_most(in, (uint64_t)zone_tracker->time);
        open_zone->children = reader_signed(in);
        if (site & 1) {
            struct zone_extras view = zone_extras_view(in);
            open_zone->extras = zone_extras_copy(&view);
        }
    }
    return !in->broken;
}

const char *zone_state_name(enum zone_state state) {
    static const char *const names[] = {"closed", "abandoned", "open", "moved"};
    return names[state];
}
