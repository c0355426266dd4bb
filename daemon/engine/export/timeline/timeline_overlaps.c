/* Counters, and the slices that do not nest within a thread. */
#include "export/timeline/timeline_state.h"

#include "analysis/fiber_tracker.h"
#include "analysis/frame_tracker.h"
#include "analysis/heap_tracker.h"
#include "analysis/lock_tracker.h"
#include "analysis/row_packer.h"
#include "analysis/span_tracker.h"
#include "base/map.h"

#include <math.h>

#define OVERLAPS (SPAN_EVENTS | FRAME_EVENTS | HEAP_EVENTS | LOCK_EVENTS | EVENT_BIT(EVENT_PLOT))

enum group_kind {
    GROUP_SPAN,
    GROUP_FRAME,
    GROUP_LOCK_WAIT,
    GROUP_LOCK_HOLD,
    GROUP_FIBER,
    GROUP_PLOT,
    GROUP_POOL,
    GROUP_KINDS,
};

static const char *const row_prefixes[GROUP_KINDS] = {
    "span: ", "frames: ", "waiting for: ", "holding: ", "running: ", "", "memory: "};

/* The rows of one kind and one name. */
struct row_group {
    struct named_record name;
    struct row_packer slice_rows;
    struct timeline_row *counter;
};

/* What is kept of one process. Each part is NULL until it is needed. */
struct overlaps {
    struct timeline *timeline;
    struct process *process;
    struct by_name_map *groups[GROUP_KINDS];
    struct span_tracker *spans;
    struct frame_tracker *frames;
    struct lock_tracker *locks;
    struct heap_tracker *heap;
    struct fiber_tracker *fibers;
};

static void row_group_free(void *data) {
    row_packer_clear(&((struct row_group *)data)->slice_rows);
    g_free(data);
}

static void overlaps_free(void *data) {
    struct overlaps *own = data;
    for (int kind = 0; kind < GROUP_KINDS; kind++)
        by_name_map_free(own->groups[kind]);
    span_tracker_free(own->spans);
    frame_tracker_free(own->frames);
    lock_tracker_free(own->locks);
    heap_tracker_free(own->heap);
    fiber_tracker_free(own->fibers);
    g_free(own);
}

void overlaps_init(struct timeline *timeline) {
    timeline->overlaps = map_new(overlaps_free);
}

static struct row_group *group_of(struct overlaps *own, enum group_kind kind, uint32_t site) {
    if (!own->groups[kind])
        own->groups[kind] = by_name_map_new(sizeof(struct row_group), row_group_free);
    return by_name_map_get(own->groups[kind], own->process, site);
}

static struct timeline_row *add_row(struct overlaps *own, enum group_kind kind,
                                    const struct site *site) {
    g_autofree char *name = g_strconcat(row_prefixes[kind], site->name, NULL);
    return timeline_add_row(
        own->timeline, own->process,
        (struct timeline_row){.kind = kind >= GROUP_PLOT ? ROW_COUNTER : ROW_SLICES,
                              .name = name,
                              .unit = kind == GROUP_POOL ? "bytes" : site->unit});
}

static void write_slice(struct overlaps *own, enum group_kind kind,
                        const struct interval *interval) {
    struct timeline *timeline = own->timeline;
    int64_t start = MAX(interval->start, own->process->since), end = MAX(interval->end, start);
    const struct site *site = process_site(own->process, interval->site);
    void **place = row_packer_place(&group_of(own, kind, interval->site)->slice_rows, start, end);
    if (!*place)
        *place = add_row(own, kind, site);
    struct timeline_row *row = *place;
    timeline->writer->begin(timeline->data, row, start, site);
    row->time = start;
    row->depth = 1;
    struct zone noted = {interval->site, .running = end - start, .extras = interval->extras};
    timeline->writer->end(timeline->data, row, end, noted.extras ? &noted : NULL);
    row->time = end;
    row->depth = 0;
    timeline->slices++;
    timeline->clipped += start > interval->start || interval->is_open;
}

static void add_slice(struct overlaps *own, enum group_kind kind, const struct interval *interval) {
    if (interval_is_picked(interval))
        write_slice(own, kind, interval);
}

static void add_count(struct overlaps *own, enum group_kind kind, struct event plot) {
    struct timeline *timeline = own->timeline;
    if (plot.time < own->process->since || !process_picks_site(own->process, plot.site))
        return;
    if (!timeline->writer->count || !isfinite(event_plot_value(&plot))) {
        timeline->left_out++;
        return;
    }
    struct row_group *group = group_of(own, kind, plot.site);
    if (!group->counter)
        group->counter = add_row(own, kind, process_site(own->process, plot.site));
    plot.time = MAX(plot.time, group->counter->time);
    timeline->writer->count(timeline->data, group->counter, &plot);
    group->counter->time = plot.time;
}

static void add_heap_event(struct overlaps *own, const struct item *item) {
    if (!own->heap)
        own->heap = heap_tracker_new(NULL, NULL);
    add_count(own, GROUP_POOL,
              (struct event){.time = item->event.time,
                             .type = EVENT_PLOT,
                             .site = item->event.site,
                             .a = heap_tracker_apply(own->heap, item).pool->live_bytes});
}

static void add_lock_interval(void *data, const struct lock_interval *lock) {
    struct overlaps *own = data;
    if (lock->flags & LOCK_IS_PICKED && lock->flags & (LOCK_IS_HOLD | LOCK_WAS_WAITING) &&
        lock->interval.end >= own->process->since)
        write_slice(own, lock->flags & LOCK_IS_HOLD ? GROUP_LOCK_HOLD : GROUP_LOCK_WAIT,
                    &lock->interval);
}

static void add_lock_event(struct overlaps *own, const struct item *item) {
    if (!own->locks)
        own->locks = lock_tracker_new(add_lock_interval, own);
    lock_tracker_apply(own->locks, item);
}

static void add_frame_event(struct overlaps *own, const struct item *item) {
    if (!own->frames)
        own->frames = frame_tracker_new();
    struct frame_change change = frame_tracker_apply(own->frames, item);
    if (frame_change_has_ordinary_frame(&change))
        add_slice(own, GROUP_FRAME, &change.frame);
}

static void add_span_event(struct overlaps *own, const struct item *item) {
    if (!own->spans)
        own->spans = span_tracker_new();
    struct interval span;
    if (span_tracker_apply(own->spans, item, &span))
        add_slice(own, GROUP_SPAN, &span);
}

static void add_fiber_event(struct overlaps *own, const struct item *item) {
    if (!own->fibers)
        own->fibers = fiber_tracker_new();
    const struct fiber *fiber = fiber_tracker_apply(own->fibers, item);
    if (fiber && !fiber->turn.is_open)
        add_slice(own, GROUP_FIBER, &fiber->turn);
}

static void add_event(struct overlaps *own, const struct item *item) {
    uint64_t type = EVENT_BIT(item->event.type);
    if (type & SPAN_EVENTS)
        add_span_event(own, item);
    else if (type & FRAME_EVENTS)
        add_frame_event(own, item);
    else if (type & LOCK_EVENTS)
        add_lock_event(own, item);
    else if (type & HEAP_EVENTS)
        add_heap_event(own, item);
    else if (type & EVENT_BITS_FIBERS)
        add_fiber_event(own, item);
    else if (process_picks_track(own->process, item->track))
        add_count(own, GROUP_PLOT, item->event);
}

void overlaps_add_round(struct timeline *timeline) {
    const struct timeline_writer *writer = timeline->writer;
    struct catalog *catalog = timeline->job->catalog;
    uint64_t types = (OVERLAPS & ~writer->own_types) | (writer->turn ? 0 : EVENT_BITS_FIBERS);
    /* The zones around an event matter only to pick locks by them. */
    bool needs_zones = catalog->filter.name || catalog->filter.category;
    CLEANUP(cursor_free)
    struct cursor *cursor = follow_cursor(&timeline->job->following, types,
                                          CURSOR_REPLAY | (needs_zones ? 0 : CURSOR_WITHOUT_ZONES));
    struct overlaps *own = NULL;
    for (const struct item *item; (item = cursor_next(cursor));
         output_pace(timeline->job->output)) {
        if (!own || own->process != item->process) {
            own = map_ensure(timeline->overlaps, (uint64_t)item->process->id, sizeof(*own));
            own->timeline = timeline;
            own->process = item->process;
        }
        add_event(own, item);
        export_note_progress(timeline->job, item);
    }
}

/* Frees @intervals. */
static void add_open_slices(struct overlaps *own, enum group_kind kind, GArray *intervals) {
    ARRAY_FOR_EACH(const struct interval, interval, intervals)
        add_slice(own, kind, interval);
    g_array_unref(intervals);
}

static void finish_process(struct overlaps *own) {
    if (own->spans)
        add_open_slices(own, GROUP_SPAN, span_tracker_open(own->spans));
    if (own->frames)
        add_open_slices(own, GROUP_FRAME, frame_tracker_open(own->frames));
    if (own->locks)
        lock_tracker_finish(own->locks);
    if (!own->fibers)
        return;
    MAP_FOR_EACH(struct fiber, fiber, own->fibers->fibers) {
        fiber->turn.end =
            process_range_end(own->process); /* a follower's process has run on since */
        if (fiber->turn.is_open)
            add_slice(own, GROUP_FIBER, &fiber->turn);
    }
}

void overlaps_finish(struct timeline *timeline, bool only_spent) {
    MAP_FOR_EACH(struct overlaps, own, timeline->overlaps) {
        if (only_spent && !export_drops(own->process))
            continue;
        finish_process(own);
        g_hash_table_iter_remove(&own_iter);
    }
}
