#include "trace/replay.h"

bool replay_steps(struct segment *segment, struct zone_tracker *zone_tracker, int64_t until) {
    struct step_buffer buffer;
    struct zone_steps steps = steps_of(&buffer);
    do {
        segment_read_steps(segment, &steps, until);
        if (!zone_tracker_apply_steps(zone_tracker, &steps))
            return false;
    } while (steps.count == STEPS_AT_ONCE);
    return true;
}

bool replay_inner_steps(struct segment *segment, struct zone_tracker *zone_tracker, int64_t until) {
    struct reader *tags = &segment->columns[COLUMN_TAGS];
    const uint8_t *end = tags->end, *at = tags->at;
    for (int depth = 0; at < end && *at <= segment->last_tag && (depth += *at ? 1 : -1) >= 0;)
        at++;
    if (at == tags->at)
        return true;
    tags->end = at;
    bool is_intact = replay_steps(segment, zone_tracker, until);
    tags->end = end;
    return is_intact;
}

static bool add_steps(struct segment *segment, struct zone_tracker *zone_tracker,
                      struct summary *summary, int64_t until) {
    struct step_buffer buffer;
    struct zone_steps steps = steps_of(&buffer);
    segment_read_steps(segment, &steps, until);
    return summary_add_steps(summary, zone_tracker, &steps) == steps.count;
}

bool replay_in_parts(struct segment *segment, struct zone_tracker *zone_tracker,
                     summary_finder *find, void *data, int64_t since, int64_t until) {
    if (!segment_start(segment, zone_tracker))
        return false;
    struct summary *summary = NULL;
    for (int64_t part_end = since - 1;;) {
        if (summary ? !add_steps(segment, zone_tracker, summary, MIN(part_end, until))
                    : !replay_steps(segment, zone_tracker, MIN(part_end, until)))
            return false;
        struct event event;
        struct zone ended;
        int result = segment_read_event(segment, &event);
        if (result <= 0 || event.time > until)
            return result >= 0;
        if (event.time > part_end && (summary = find(data, event.time, &part_end)))
            summary_attach(summary, zone_tracker, segment->track);
        if ((summary ? summary_add_event(summary, zone_tracker, &event, &ended)
                     : zone_tracker_apply(zone_tracker, &event, &ended)) < 0)
            return false;
    }
}

static struct summary *find_the_one(void *summary, int64_t time, int64_t *until) {
    (void)time;
    *until = INT64_MAX;
    return summary;
}

bool replay_segment(struct segment *segment, struct zone_tracker *zone_tracker,
                    struct summary *summary, int64_t since, int64_t until) {
    return replay_in_parts(segment, zone_tracker, find_the_one, summary, since, until);
}

bool replay_chunk(struct chunk_reader *reader, struct summary *summary, int64_t since,
                  int64_t until) {
    bool intact = true;
    for (uint32_t i = 0; i < reader->n_segments; i++) {
        struct zone_tracker zone_tracker;
        zone_tracker_init(&zone_tracker);
        if (reader->segments[i].end >= since)
            intact &= replay_segment(&reader->segments[i], &zone_tracker, summary, since, until);
        zone_tracker_clear(&zone_tracker);
    }
    return intact;
}
