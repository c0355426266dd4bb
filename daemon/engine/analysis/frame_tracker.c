#include "analysis/frame_tracker.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "store/read/candidate_ranges.h"

/* The frame that one track started last. */
struct open_frame {
    GList link; /* in frame_set.open */
    int64_t start;
    int64_t number; /* 0 once it has finished */
    uint32_t track;
};

/* The frames of one name. Marks are numbered apart from starts and finishes. */
struct frame_set {
    struct named_record name;
    int64_t marks, last_mark, starts;
    GQueue open;               /* the oldest first */
    GHashTable *open_by_track; /* owns the frames, and keeps finished ones to use again */
    const GArray *gaps;        /* its process's */
    void *data[2];             /* for frame_change: of its marks, and of its pairs */
};

struct frame_tracker {
    struct by_name_map *sets;
    GHashTable *gaps; /* candidate_ranges_gone() of each process, by id */
    bool has_started_again;
};

static void frame_set_free(void *data) {
    struct frame_set *set = data;
    g_clear_pointer(&set->open_by_track, g_hash_table_unref);
    g_free(set);
}

struct frame_tracker *frame_tracker_new(void) {
    struct frame_tracker *tracker = g_new(struct frame_tracker, 1);
    *tracker = (struct frame_tracker){by_name_map_new(sizeof(struct frame_set), frame_set_free),
                                      map_new((GDestroyNotify)g_array_unref)};
    return tracker;
}

void frame_tracker_free(struct frame_tracker *tracker) {
    if (!tracker)
        return;
    by_name_map_free(tracker->sets);
    g_hash_table_unref(tracker->gaps);
    g_free(tracker);
}

static const GArray *gaps_of(struct frame_tracker *tracker, const struct item *item) {
    GArray *gaps = map_get(tracker->gaps, (uint64_t)item->process->id);
    if (!gaps) {
        gaps = candidate_ranges_gone(item->process, cursor_needed_since(item));
        map_set(tracker->gaps, (uint64_t)item->process->id, gaps);
    }
    return gaps;
}

static bool crosses_a_gap(const GArray *gaps, const struct interval *frame) {
    ARRAY_FOR_EACH(const int64_t, gap, gaps)
        if (frame->start < *gap && *gap < frame->end)
            return true;
    return false;
}

/* Two events make no frame if retention has deleted the time between them. Nor do they if they are
 * out of order, which a follower may see for events of two threads. */
static void end_frame(struct frame_change *change, const struct frame_set *set,
                      const struct item *item, int64_t start, int64_t number) {
    change->frame =
        (struct interval){item->process, item->event.site, item->track, start, item->event.time};
    change->number = number;
    change->has_ended = start <= item->event.time && !crosses_a_gap(set->gaps, &change->frame);
}

static void apply_mark(struct frame_change *change, struct frame_set *set,
                       const struct item *item) {
    end_frame(change, set, item, set->marks ? set->last_mark : item->process->start, set->marks);
    set->last_mark = item->event.time;
    set->marks++;
}

static void apply_start(struct frame_change *change, struct frame_set *set,
                        const struct item *item) {
    if (!set->open_by_track)
        set->open_by_track = map_new(g_free);
    struct open_frame *frame = map_ensure(set->open_by_track, item->track, sizeof(*frame));
    change->is_unbalanced = frame->number != 0;
    if (change->is_unbalanced)
        g_queue_unlink(&set->open, &frame->link);
    *frame = (struct open_frame){{.data = frame}, item->event.time, ++set->starts, item->track};
    g_queue_push_tail_link(&set->open, &frame->link);
}

static void apply_finish(struct frame_change *change, struct frame_set *set,
                         const struct item *item) {
    change->is_unbalanced = set->open.length == 0;
    if (change->is_unbalanced)
        return;
    struct open_frame *frame = set->open.head->data;
    struct open_frame *own = set->open.length > 1 ? map_get(set->open_by_track, item->track) : NULL;
    if (own && own->number)
        frame = own;
    end_frame(change, set, item, frame->start, frame->number);
    change->is_from_other_track = frame->track != item->track;
    g_queue_unlink(&set->open, &frame->link);
    frame->number = 0;
}

/* The events are those of frame_tracker_save(). */
static void restore(struct frame_set *set, const struct item *item) {
    const struct event *event = &item->event;
    int64_t count = (int64_t)MIN(event->a, (uint64_t)TRACE_MAX_TIME);
    if (event->flags == FRAME_MARK) {
        set->marks = count;
        set->last_mark = (int64_t)MIN(event->b, (uint64_t)event->time);
        return;
    }
    set->starts = count;
    if (event->flags == FRAME_START)
        apply_start(&(struct frame_change){0}, set, item);
}

struct frame_change frame_tracker_apply(struct frame_tracker *tracker, const struct item *item) {
    if (event_has_unknown_step(&item->event))
        return (struct frame_change){0};
    struct frame_set *set = by_name_map_get(tracker->sets, item->process, item->event.site);
    if (!set->gaps)
        set->gaps = gaps_of(tracker, item);
    if (item->is_restored) {
        restore(set, item);
        return (struct frame_change){0};
    }
    unsigned step = item->event.flags;
    struct frame_change change = {.data = &set->data[step != FRAME_MARK]};
    if (step == FRAME_MARK)
        apply_mark(&change, set, item);
    else if (step == FRAME_START)
        apply_start(&change, set, item);
    else
        apply_finish(&change, set, item);
    return change;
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
                                        .end =
                                            MAX(process_range_end(set->name.process), frame->start),
                                        .is_open = true};
            g_array_append_val(intervals, interval);
        }
    }
    return intervals;
}

void frame_tracker_start_again(struct frame_tracker *tracker) {
    by_name_map_free(tracker->sets);
    tracker->sets = by_name_map_new(sizeof(struct frame_set), frame_set_free);
    g_hash_table_remove_all(tracker->gaps);
    tracker->has_started_again = true;
}

struct frame_change frame_tracker_apply_live(struct frame_tracker *tracker,
                                             const struct item *item) {
    struct frame_change change = frame_tracker_apply(tracker, item);
    if (!change.is_from_other_track || tracker->has_started_again)
        return change;
    frame_tracker_start_again(tracker);
    struct catalog *catalog = item->process->catalog;
    struct scan_status status = scan_status_branch(&catalog->status);
    struct scan_range moment = {item->process, item->event.time, item->event.time};
    struct scan scan = {&moment, 1, FRAME_EVENTS, CURSOR_REPLAY | CURSOR_WITHOUT_ZONES, &status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(catalog, &scan);
    for (const struct item *past; (past = cursor_next(cursor));) {
        change = frame_tracker_apply(tracker, past);
        if (past->event.time == item->event.time && past->track == item->track &&
            past->event.site == item->event.site && past->event.flags == FRAME_FINISH)
            return change;
    }
    return (struct frame_change){0};
}

/* In each event `a` is how many marks or starts there were by then. A mark's `b` is the time of the
 * last one. */
void frame_tracker_save(const struct frame_tracker *tracker, struct state_saver *saver) {
    POINTERS_FOR_EACH(const struct frame_set, set, tracker->sets->records) {
        uint32_t site = set->name.site->id;
        for (const GList *link = set->open.head; link; link = link->next) {
            const struct open_frame *frame = link->data;
            state_saver_add(saver, frame->track, NULL,
                            (struct event){frame->start, EVENT_FRAME, FRAME_START, site,
                                           (uint64_t)frame->number - 1});
        }
        if (set->starts)
            state_saver_add(saver, LAST_TRACK, NULL,
                            (struct event){saver->time, EVENT_FRAME, FRAME_FINISH, site,
                                           (uint64_t)set->starts});
        if (set->marks)
            state_saver_add(saver, LAST_TRACK, NULL,
                            (struct event){saver->time, EVENT_FRAME, FRAME_MARK, site,
                                           (uint64_t)set->marks, (uint64_t)set->last_mark});
    }
}
