#include "trace/chunk.h"

#include "base/map.h"

/* Removes from @kept the zone that has just ended. The zone stays if it began in an earlier chunk,
 * or if it contains an event that is kept, because that event would lose its place in the call
 * path. */
static bool take_back(GArray *kept, const struct zone *zone) {
    guint begin = kept->len;
    for (; begin > 0; begin--) {
        const struct event *event = &g_array_index(kept, struct event, begin - 1);
        bool is_note = event_kinds[event->type].role == ROLE_ZONE_NOTE;
        if (event->type == EVENT_BEGIN)
            break;
        if (event->type != EVENT_HIDDEN && !(is_note && event->b == zone->depth))
            return false;
    }
    if (begin == 0)
        return false;
    struct event hidden = {.time = zone->end, .type = EVENT_HIDDEN, .a = (uint64_t)zone->running};
    g_array_set_size(kept, --begin);
    if (begin > 0 && g_array_index(kept, struct event, begin - 1).type == EVENT_HIDDEN) {
        hidden.a += g_array_index(kept, struct event, begin - 1).a;
        g_array_set_size(kept, begin - 1);
    }
    g_array_append_val(kept, hidden);
    return true;
}

static bool thin_segment(struct chunk_writer *writer, struct segment *segment,
                         int64_t min_duration) {
    struct zone_tracker zone_tracker;
    zone_tracker_init(&zone_tracker);
    int result = segment_start(segment, &zone_tracker) ? 1 : -1;
    struct segment_writer *out = chunk_writer_add_segment(writer, segment->track, &zone_tracker);
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct event));
    for (struct event event; result >= 0 && (result = segment_read_event(segment, &event)) > 0;) {
        struct zone zone;
        result = zone_tracker_apply(&zone_tracker, &event, &zone);
        if (result <= 0 || event.type != EVENT_END || zone.end - zone.start >= min_duration ||
            !take_back(kept, &zone))
            g_array_append_val(kept, event);
    }
    zone_tracker_clear(&zone_tracker);
    if (result < 0)
        return false;
    ARRAY_FOR_EACH(const struct event, event, kept)
        segment_write_event(out, event);
    return true;
}

struct chunk *chunk_thin(struct reader blob, int64_t min_duration) {
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = chunk_reader_new(blob, false);
    CLEANUP(chunk_writer_free) struct chunk_writer *writer = chunk_writer_new();
    for (uint32_t i = 0; reader && i < reader->n_segments; i++)
        if (!thin_segment(writer, &reader->segments[i], min_duration))
            return NULL;
    return chunk_writer_finish(writer);
}
