#include "trace/zone_outline.h"

#include "trace/replay.h"

static_assert((int)TRACK_MAX_DEPTH <= (int)OUTLINE_MAX_ROWS, "each depth needs a row");

struct box zone_box(const struct zone *zone) {
    return (struct box){
        .start = zone->start,
        .duration = zone->end - zone->start,
        .busy = zone->end - zone->start,
        .count = 1,
        .site = zone->site,
        .color = zone->extras ? zone->extras->color & 0xffffff : 0,
        .flags = zone->state == ZONE_CLOSED ? 0 : BOX_UNFINISHED,
    };
}

void zone_outline_add(struct outline *outline, uint32_t track, const struct zone *zone) {
    struct box box = zone_box(zone);
    outline_add(outline, track, zone->depth, &box);
}

static inline bool is_chosen(const struct zone_choice *choice, int64_t start, uint32_t site) {
    return start <= choice->until &&
           (!choice->picks_site || choice->picks_site(choice->data, site));
}

/* Runs until a step needs zone_tracker_apply(), and returns that step's index. It does not keep the
 * zones' `children`, which no box needs. */
static uint32_t add_plain_steps(struct outline *outline, uint32_t track_id,
                                struct zone_tracker *zone_tracker, const struct zone_steps *steps,
                                uint32_t first, const struct zone_choice *given) {
    if (!zone_tracker_prepare_plain(zone_tracker, steps->count - first))
        return first;
    const struct zone_choice choice = *given;
    const int64_t *times = steps->times;
    const uint32_t *sites = steps->sites;
    const struct outline_track *track = outline_track(outline, track_id, zone_tracker->depth + 1);
    /* `row` is that of the next zone to begin. */
    struct outline_row *row = track->rows + zone_tracker->depth, *lowest = track->rows,
                       *end = lowest + track->n_rows;
    struct open_zone *top = zone_tracker->zones + zone_tracker->depth;
    size_t at = first, count = steps->count;
    for (; at < count; at++) {
        if (sites[at] && G_LIKELY(row != end)) {
            top = zone_tracker_open(top, times[at], sites[at]);
            row++;
        } else if (G_LIKELY(!sites[at] && row != lowest && !top->extras)) {
            row--;
            if (is_chosen(&choice, top->start, top->site))
                outline_row_add_plain(outline, row, top->start, times[at] - top->start, top->site);
            top--;
        } else {
            break;
        }
    }
    zone_tracker->depth = (uint32_t)(row - lowest);
    if (at > first)
        zone_tracker->time = times[at - 1];
    return (uint32_t)at;
}

static bool add_event(struct outline *outline, uint32_t track, struct zone_tracker *zone_tracker,
                      const struct event *event, const struct zone_choice *choice) {
    struct zone zone;
    int result = zone_tracker_apply(zone_tracker, event, &zone);
    if (result > 0 && zone.end >= choice->since && is_chosen(choice, zone.start, zone.site))
        zone_outline_add(outline, track, &zone);
    return result >= 0;
}

static bool add_events(struct outline *outline, struct segment *segment,
                       struct zone_tracker *zone_tracker, const struct zone_choice *choice) {
    struct step_buffer buffer;
    for (struct zone_steps steps = steps_of(&buffer);;) {
        if (segment->time < choice->since &&
            !replay_steps(segment, zone_tracker, choice->since - 1))
            return false;
        if (segment->time > choice->until &&
            (zone_tracker->depth == 0 || zone_tracker->zones[1].start > choice->until))
            return true;
        segment_read_steps(segment, &steps, TRACE_MAX_TIME);
        struct event event;
        for (uint32_t at = 0; at < steps.count; at++) {
            at = add_plain_steps(outline, segment->track, zone_tracker, &steps, at, choice);
            if (at == steps.count)
                break;
            event = steps_event(&steps, at);
            if (!add_event(outline, segment->track, zone_tracker, &event, choice))
                return false;
        }
        if (steps.count == STEPS_AT_ONCE)
            continue;
        int result = segment_read_event(segment, &event);
        if (result <= 0)
            return result == 0;
        if (!add_event(outline, segment->track, zone_tracker, &event, choice))
            return false;
    }
}

bool zone_outline_add_segment(struct outline *outline, struct segment *segment,
                              const struct zone_choice *choice) {
    struct zone_tracker zone_tracker;
    zone_tracker_init(&zone_tracker);
    bool intact = segment_start(segment, &zone_tracker) &&
                  add_events(outline, segment, &zone_tracker, choice);
    zone_tracker_clear(&zone_tracker);
    return intact;
}
