#include "analysis/span_tracker.h"

#include "analysis/event_filter.h"
#include "base/map.h"

/* A note from another thread may come before the begin, which sets `is_open`. */
struct open_span {
    struct interval interval;
    struct zone_extras *extras;
};

struct span_tracker {
    GHashTable *open; /* of struct open_span, by process and id */
};

static void open_span_free(void *span) {
    zone_extras_free(((struct open_span *)span)->extras);
    g_free(span);
}

struct span_tracker *span_tracker_new(void) {
    struct span_tracker *tracker = g_new(struct span_tracker, 1);
    tracker->open = map_new(open_span_free);
    return tracker;
}

void span_tracker_free(struct span_tracker *tracker) {
    if (tracker)
        g_hash_table_unref(tracker->open);
    g_free(tracker);
}

/* Gives the key for a span's id, and the id for its key. */
static uint64_t mix_in_process(const struct process *process, uint64_t number) {
    enum { ID_BITS = 40 };
    return (uint64_t)process->id << ID_BITS ^ number;
}

bool span_tracker_apply(struct span_tracker *tracker, const struct item *item,
                        struct interval *ended) {
    const struct event *event = &item->event;
    bool is_note = event->type == EVENT_SPAN_NOTE;
    uint64_t key = mix_in_process(item->process, is_note ? event->b : event->a);
    if (is_note || event->type == EVENT_SPAN_BEGIN) {
        struct open_span *span = map_ensure(tracker->open, key, sizeof(*span));
        if (is_note && !span->extras)
            span->extras = g_new0(struct zone_extras, 1);
        if (is_note)
            zone_extras_apply(span->extras, event);
        else
            span->interval = (struct interval){item->process, event->site, item->track, event->time,
                                               .is_open = true};
        return false;
    }
    if (event->type == EVENT_SPAN_END)
        map_remove(tracker->open, key);
    *ended = interval_ended_by(item);
    return true;
}

static int compare_starts(gconstpointer left, gconstpointer right) {
    const struct interval *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

GArray *span_tracker_open(const struct span_tracker *tracker) {
    GArray *intervals = g_array_new(FALSE, FALSE, sizeof(struct interval));
    MAP_FOR_EACH(const struct open_span, open, tracker->open) {
        struct interval span = open->interval;
        if (!span.is_open)
            continue;
        span.end = MAX(process_range_end(span.process), span.start);
        span.extras = open->extras;
        g_array_append_val(intervals, span);
    }
    g_array_sort(intervals, compare_starts);
    return intervals;
}

struct saved_span {
    struct state_saver *saver;
    uint32_t track;
};

static void save_event(void *data, const struct event *event) {
    const struct saved_span *span = data;
    state_saver_add(span->saver, span->track, NULL, *event);
}

void span_tracker_save(const struct span_tracker *tracker, struct state_saver *saver) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracker->open);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        const struct open_span *open = value;
        const struct interval *span = &open->interval;
        if (!span->is_open)
            continue;
        uint64_t id = mix_in_process(span->process, GPOINTER_TO_SIZE(key));
        struct saved_span saved = {saver, span->track};
        save_event(&saved, &(struct event){span->start, EVENT_SPAN_BEGIN, .site = span->site, id});
        zone_extras_replay(open->extras, (struct event){span->start, EVENT_SPAN_NOTE, .b = id},
                           save_event, &saved);
    }
}
