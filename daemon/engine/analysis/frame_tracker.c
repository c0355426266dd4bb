#include "analysis/frame_tracker.h"

#include "analysis/scope.h"
#include "base/map.h"
#include "store/stretches.h"

struct open_frame {
    GList link; /* in frame_set.open */
    int64_t start, number;
    uint32_t track;
};

/* The frames of one name. Marks are numbered apart from starts and finishes. */
struct frame_set {
    struct namesake name;
    int64_t marks, last_mark, starts;
    GQueue open;               /* the oldest first */
    GHashTable *open_by_track; /* owns the open frames */
};

struct frame_tracker {
    struct namesakes *sets;
    GHashTable *gaps; /* stretches_gone() of each process, by id */
};

static void frame_set_free(void *data) {
    struct frame_set *set = data;
    g_clear_pointer(&set->open_by_track, g_hash_table_unref);
    g_free(set);
}

struct frame_tracker *frame_tracker_new(void) {
    struct frame_tracker *tracker = g_new(struct frame_tracker, 1);
    *tracker = (struct frame_tracker){namesakes_new(sizeof(struct frame_set), frame_set_free),
                                      map_new((GDestroyNotify)g_array_unref)};
    return tracker;
}

void frame_tracker_free(struct frame_tracker *tracker) {
    if (!tracker)
        return;
    namesakes_free(tracker->sets);
    g_hash_table_unref(tracker->gaps);
    g_free(tracker);
}

static bool crosses_a_gap(struct frame_tracker *tracker, const struct interval *frame) {
    GArray *gaps = map_get(tracker->gaps, (uint64_t)frame->process->id);
    if (!gaps)
        map_set(tracker->gaps, (uint64_t)frame->process->id, gaps = stretches_gone(frame->process));
    ARRAY_FOR_EACH(const int64_t, gap, gaps)
        if (frame->start < *gap && *gap < frame->end)
            return true;
    return false;
}

/* Events on either side of what retention has deleted are not the ends of one frame. A follower may
 * see two threads' events out of order, and those give no frame either. */
static struct frame_change end_frame(struct frame_tracker *tracker, const struct item *item,
                                     int64_t start, int64_t number) {
    struct interval frame = {item->process, item->event.site, item->track, start, item->event.time};
    return (struct frame_change){start <= frame.end && !crosses_a_gap(tracker, &frame), frame,
                                 number};
}

static struct frame_change apply_mark(struct frame_tracker *tracker, struct frame_set *set,
                                      const struct item *item) {
    int64_t start = set->marks ? set->last_mark : item->process->start;
    set->last_mark = item->event.time;
    return end_frame(tracker, item, start, set->marks++);
}

static struct frame_change apply_start(struct frame_set *set, const struct item *item) {
    struct open_frame *frame = map_ensure(set->open_by_track, item->track, sizeof(*frame));
    bool was_open = frame->number != 0;
    if (was_open)
        g_queue_unlink(&set->open, &frame->link);
    *frame = (struct open_frame){{.data = frame}, item->event.time, ++set->starts, item->track};
    g_queue_push_tail_link(&set->open, &frame->link);
    return (struct frame_change){.is_unbalanced = was_open};
}

static struct frame_change apply_finish(struct frame_tracker *tracker, struct frame_set *set,
                                        const struct item *item) {
    struct open_frame *frame = map_get(set->open_by_track, item->track);
    if (!frame && !(frame = g_queue_peek_head(&set->open)))
        return (struct frame_change){.is_unbalanced = true};
    struct frame_change change = end_frame(tracker, item, frame->start, frame->number);
    change.is_from_other_track = frame->track != item->track;
    g_queue_unlink(&set->open, &frame->link);
    map_remove(set->open_by_track, frame->track);
    return change;
}

struct frame_change frame_tracker_apply(struct frame_tracker *tracker, const struct item *item) {
    if (event_has_unknown_step(&item->event))
        return (struct frame_change){0};
    struct frame_set *set = namesakes_get(tracker->sets, item->process, item->event.site);
    if (item->event.flags == FRAME_MARK)
        return apply_mark(tracker, set, item);
    if (!set->open_by_track)
        set->open_by_track = map_new(g_free);
    return item->event.flags == FRAME_START ? apply_start(set, item)
                                            : apply_finish(tracker, set, item);
}

GArray *frame_tracker_open(const struct frame_tracker *tracker) {
    GArray *intervals = g_array_new(FALSE, FALSE, sizeof(struct interval));
    POINTERS_FOR_EACH(const struct frame_set, set, tracker->sets->records) {
        for (const GList *link = set->open.head; link; link = link->next) {
            const struct open_frame *frame = link->data;
            struct interval interval = {.process = set->name.process,
                                        .site = set->name.site->id,
                                        .track = frame->track,
                                        .start = frame->start,
                                        .end = MAX(scope_end(set->name.process), frame->start),
                                        .is_open = true};
            g_array_append_val(intervals, interval);
        }
    }
    return intervals;
}
