#include "analysis/span_tracker.h"

#include "analysis/event_filter.h"
#include "base/map.h"

struct span_tracker {
    GHashTable *open; /* of struct interval, by process and id */
};

struct span_tracker *span_tracker_new(void) {
    struct span_tracker *tracker = g_new(struct span_tracker, 1);
    tracker->open = map_new(g_free);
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
    uint64_t key = mix_in_process(item->process, event->a);
    if (event->type == EVENT_SPAN_BEGIN) {
        struct interval span = {item->process, event->site, item->track, event->time,
                                .is_open = true};
        map_set(tracker->open, key, g_memdup2(&span, sizeof(span)));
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
    MAP_FOR_EACH(struct interval, span, tracker->open) {
        span->end = MAX(process_range_end(span->process), span->start);
        g_array_append_val(intervals, *span);
    }
    g_array_sort(intervals, compare_starts);
    return intervals;
}

void span_tracker_save(const struct span_tracker *tracker, struct state_saver *saver) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, tracker->open);
    for (void *key, *value; g_hash_table_iter_next(&iter, &key, &value);) {
        const struct interval *span = value;
        state_saver_add(saver, span->track, NULL,
                        (struct event){span->start, EVENT_SPAN_BEGIN, .site = span->site,
                                       mix_in_process(span->process, GPOINTER_TO_SIZE(key))});
    }
}
