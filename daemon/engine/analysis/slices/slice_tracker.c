#include "analysis/slices/slice_tracker.h"

#include "analysis/frame_tracker.h"
#include "analysis/lock_tracker.h"
#include "analysis/slices/heap_spill.h"
#include "analysis/span_tracker.h"
#include "base/map.h"
#include "trace/stack_frames.h"

#include <math.h>

struct slice_tracker {
    struct process *process;
    struct slice_tracks *tracks;
    uint64_t types;
    int64_t time;
    struct bytes state; /* until it has been restored */
    GHashTable *named;  /* tracks whose key is a hash, by kind, whether they are vitals, and site */
    struct call_sites *call_sites;
    struct frame_tracker *frames;
    struct lock_tracker *locks;
    struct heap_tracker *heap;
    struct heap_spill spill;
};

uint64_t slice_kind_events(enum slice_kind kind) {
    static const uint64_t types[SLICE_KINDS] = {
        [SLICE_FRAMES] = FRAME_EVENTS,
        [SLICE_PLOT] = EVENT_BIT(EVENT_PLOT),
        [SLICE_MEMORY] = HEAP_EVENTS,
        [SLICE_SPANS] = SPAN_EVENTS & ~EVENT_BIT(EVENT_SPAN_NOTE),
        [SLICE_FIBER_RUNS] = EVENT_BITS_FIBERS,
        [SLICE_LOCKS] = LOCK_EVENTS,
        [SLICE_CPU] = EVENT_BIT(EVENT_SCHEDULE),
        [SLICE_SAMPLES] = EVENT_BIT(EVENT_SAMPLE),
    };
    /* Losses are drawn from their own table, which has the pending ones too. */
    return kind == SLICE_EVENTS ? event_instant_types() & ~EVENT_BIT(EVENT_LOSS) : types[kind];
}

struct box slice_box(const struct slice_track *track, const struct slice *slice) {
    int64_t duration = slice->end - slice->start;
    /* A warning matters more than a flow step, and that more than a plain message. */
    bool is_instant = track->kind == SLICE_EVENTS;
    int rank = !is_instant || slice->detail < SEVERITY_WARNING ? 0
               : slice->detail > SLICE_CRASH                   ? 1
                                                               : slice->detail - 1;
    return (struct box){
        slice->start,
        duration,
        duration,
        1,
        slice->site,
        slice->color,
        (uint8_t)(slice->detail << BOX_DETAIL_SHIFT | (slice->is_abandoned ? BOX_UNFINISHED : 0)),
        (uint8_t)rank};
}

/* FNV-1a, in 31 bits. A vital is not the plot that a program gives the same name. */
static uint32_t key_of_name(const char *name, bool is_vital) {
    uint32_t hash = 2166136261U + is_vital;
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * 16777619U;
    return hash >> 1;
}

static struct slice_track *named_track(struct slice_tracker *tracker, enum slice_kind kind,
                                       const struct item *item) {
    bool is_vital = kind == SLICE_PLOT && item->track == 0;
    uint64_t key = map_pair(kind * 2 + is_vital, item->event.site);
    struct slice_track *track = map_get(tracker->named, key);
    if (track)
        return track;
    const struct site *site = process_site(tracker->process, item->event.site);
    track = slice_tracks_get(tracker->tracks, kind, key_of_name(site->name, is_vital));
    if (!track->site || (site->unit[0] && !process_site(tracker->process, track->site)->unit[0]))
        track->site = site->id;
    map_set(tracker->named, key, track);
    return track;
}

static struct slice slice_of(const struct event *event, uint64_t id, unsigned detail) {
    return (struct slice){event->time, .id = id, event->site, .detail = (uint8_t)detail};
}

/* A frame may finish on another track than the one that started it, which is its slice's id. */
static struct slice *find_frame(const struct slice_track *track, const struct item *item,
                                const struct frame_change *change) {
    if (item->event.flags == FRAME_MARK)
        return slice_track_find(track, SLICE_AFTER_MARK);
    if (!change->is_from_other_track)
        return change->is_unbalanced ? NULL : slice_track_find(track, item->track);
    ARRAY_FOR_EACH(struct slice, slice, track->rows)
        if (slice->is_open && slice->id != SLICE_AFTER_MARK && slice->start == change->frame.start)
            return slice;
    return NULL;
}

static void apply_frame(struct slice_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    struct frame_change change = frame_tracker_apply(tracker->frames, item);
    if (!change.data)
        return;
    struct slice_track *track = named_track(tracker, SLICE_FRAMES, item);
    struct slice *ended = event->flags == FRAME_START ? NULL : find_frame(track, item, &change);
    if (ended && change.has_ended)
        slice_end(tracker->tracks, track, ended, event->time);
    else if (ended)
        slice_cancel(track, ended);
    if (event->flags != FRAME_FINISH)
        slice_begin(
            tracker->tracks, track, 0,
            slice_of(event, event->flags == FRAME_MARK ? SLICE_AFTER_MARK : item->track, 0));
}

/* A thread may wait for a lock that it holds, so a wait's id is not the lock's address. */
static uint64_t lock_slice_id(uint64_t address, bool is_wait) {
    return is_wait ? ~address : address;
}

static void end_lock_slice(void *data, const struct lock_interval *ended) {
    struct slice_tracker *tracker = data;
    if (!(ended->flags & (LOCK_IS_HOLD | LOCK_WAS_WAITING)))
        return;
    struct slice_track *track =
        slice_tracks_get(tracker->tracks, SLICE_LOCKS, ended->interval.track);
    struct slice *slice = slice_track_find(
        track, lock_slice_id(ended->lock->address, !(ended->flags & LOCK_IS_HOLD)));
    if (slice)
        slice_end(tracker->tracks, track, slice, ended->interval.end);
}

/* Row 0 is kept for waits. */
static void apply_lock(struct slice_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    lock_tracker_apply(tracker->locks, item);
    unsigned step = event_lock_step(event);
    if (item->is_restored || step > LOCK_ACQUIRED)
        return;
    bool is_wait = step == LOCK_WAITING;
    struct slice_track *track = slice_tracks_get(tracker->tracks, SLICE_LOCKS, item->track);
    struct slice slice = slice_of(event, lock_slice_id(event->a, is_wait),
                                  (is_wait ? SLICE_LOCK_IS_WAIT : 0) |
                                      (event->flags & LOCK_SHARED ? SLICE_LOCK_IS_SHARED : 0));
    if (is_wait || !slice_track_find(track, slice.id))
        slice_begin(tracker->tracks, track, !is_wait, slice);
}

static void note_call_site(void *data, struct heap_pool *pool, struct heap_block *block,
                           const struct item *item) {
    struct slice_tracker *tracker = data;
    block->data = (void *)call_sites_find(tracker->call_sites, item, pool->name.site->id);
}

static void apply_heap(struct slice_tracker *tracker, const struct item *item) {
    const struct heap_pool *pool = heap_spill_apply(&tracker->spill, tracker->heap, item);
    if (!item->is_restored)
        slice_set_value(tracker->tracks, named_track(tracker, SLICE_MEMORY, item), item->event.time,
                        (double)pool->live_bytes);
}

static void apply_span(struct slice_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    struct slice_track *track = slice_tracks_get(tracker->tracks, SLICE_SPANS, 0);
    if (event->type == EVENT_SPAN_BEGIN) {
        slice_begin(tracker->tracks, track, 0, slice_of(event, event->a, 0));
        return;
    }
    struct interval span = interval_ended_by(item);
    struct slice *slice = event->type == EVENT_SPAN_END ? slice_track_find(track, event->a) : NULL;
    if (!slice)
        return slice_add_whole(tracker->tracks, track,
                               (struct slice){span.start, span.end, .site = span.site});
    slice->start = span.start;
    slice_end(tracker->tracks, track, slice, span.end);
}

/* A turn is shown on the fiber's track and on its thread's. */
static void apply_fiber(struct slice_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    const uint32_t keys[] = {item->track, (uint32_t)event->a};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        struct slice_track *track = slice_tracks_get(tracker->tracks, SLICE_FIBER_RUNS, keys[i]);
        struct slice *slice;
        if (event->type == EVENT_FIBER_ENTER)
            slice_begin(tracker->tracks, track, 0, slice_of(event, item->track, 0));
        else if ((slice = slice_track_find(track, item->track)))
            slice_end(tracker->tracks, track, slice, event->time);
    }
}

static void apply_schedule(struct slice_tracker *tracker, const struct item *item) {
    enum cpu_state state = item->event.flags % CPU_STATES;
    struct slice_track *track = slice_tracks_get(tracker->tracks, SLICE_CPU, item->track);
    struct slice *slice = slice_track_find(track, 0);
    if (slice && slice->detail == state)
        return;
    if (slice)
        slice_end(tracker->tracks, track, slice, item->event.time);
    if (state == CPU_BLOCKED || state == CPU_PREEMPTED)
        slice_begin(tracker->tracks, track, 0, slice_of(&item->event, 0, state));
}

/* No event says that a thread has gone, or is no longer sampled. */
static void end_schedules(struct slice_tracker *tracker) {
    POINTERS_FOR_EACH(struct slice_track, track, tracker->tracks->all) {
        struct slice *slice = track->kind == SLICE_CPU ? slice_track_find(track, 0) : NULL;
        int64_t end = slice ? process_track(tracker->process, track->key)->end : 0;
        if (end && end <= tracker->time)
            slice_end(tracker->tracks, track, slice, end);
    }
}

static void apply_sample(struct slice_tracker *tracker, const struct item *item) {
    /* That is the stack of a blocked thread. */
    if (item->event.a == 0)
        return;
    uint32_t frames[SAMPLE_MAX_FRAMES];
    struct slice slice = {.start = item->event.time};
    slice.site = sample_unpack_stack(&item->event, frames)
                     ? SLICE_SITE_OF_FRAME + MIN(frames[0], (uint32_t)TRACE_MAX_STACK_FRAMES + 1)
                     : SLICE_SITE_OF_PATH + (uint32_t)MIN(item->event.b, TRACE_MAX_STACK_PATHS + 1);
    slice_add_instant(tracker->tracks,
                      slice_tracks_get(tracker->tracks, SLICE_SAMPLES, item->track), slice);
}

static void apply_plot(struct slice_tracker *tracker, const struct item *item) {
    double value = event_plot_value(&item->event);
    if (isfinite(value))
        slice_set_value(tracker->tracks, named_track(tracker, SLICE_PLOT, item), item->event.time,
                        value);
}

static void apply_instant(struct slice_tracker *tracker, const struct item *item) {
    const struct event *event = &item->event;
    struct slice slice =
        slice_of(event, 0, event->type == EVENT_FLOW ? SLICE_FLOW_STEP : SLICE_OTHER_INSTANT);
    if (event->type == EVENT_MESSAGE) {
        slice.detail = MIN(event->flags, (uint8_t)SEVERITY_FATAL);
        slice.color = (uint32_t)event->a & 0xffffff;
    } else if (event->type == EVENT_CRASH) {
        slice.detail = SLICE_CRASH;
    }
    slice_add_instant(tracker->tracks, slice_tracks_get(tracker->tracks, SLICE_EVENTS, item->track),
                      slice);
}

static void apply(struct slice_tracker *tracker, const struct item *item) {
    static void (*const appliers[EVENT_TYPES])(struct slice_tracker *, const struct item *) = {
        [EVENT_FRAME] = apply_frame,       [EVENT_LOCK] = apply_lock,
        [EVENT_ALLOC] = apply_heap,        [EVENT_FREE] = apply_heap,
        [EVENT_SPAN_BEGIN] = apply_span,   [EVENT_SPAN_END] = apply_span,
        [EVENT_FIBER_ENTER] = apply_fiber, [EVENT_FIBER_LEAVE] = apply_fiber,
        [EVENT_SCHEDULE] = apply_schedule, [EVENT_SAMPLE] = apply_sample,
        [EVENT_PLOT] = apply_plot,         [EVENT_LATE_END] = apply_span,
    };
    (appliers[item->event.type] ?: apply_instant)(tracker, item);
}

struct slice_tracker *slice_tracker_new(struct process *process, struct slice_tracks *tracks,
                                        uint64_t types, int64_t time, struct reader state) {
    static const struct heap_sink heap_sink = {.block_started = note_call_site};
    struct slice_tracker *tracker = g_new(struct slice_tracker, 1);
    *tracker = (struct slice_tracker){process,
                                      tracks,
                                      types,
                                      time,
                                      .named = map_new(NULL),
                                      call_sites_new(),
                                      frame_tracker_new(),
                                      lock_tracker_new(end_lock_slice, tracker),
                                      heap_tracker_new(&heap_sink, tracker)};
    if (types & SLICE_EVENTS_WITH_STATE)
        bytes_add(&tracker->state, state.at, reader_left(&state));
    return tracker;
}

void slice_tracker_free(struct slice_tracker *tracker) {
    if (!tracker)
        return;
    bytes_clear(&tracker->state);
    g_hash_table_unref(tracker->named);
    frame_tracker_free(tracker->frames);
    lock_tracker_free(tracker->locks);
    heap_tracker_free(tracker->heap);
    heap_spill_clear(&tracker->spill);
    call_sites_free(tracker->call_sites);
    g_free(tracker);
}

static bool holds_more_than(const struct slice_tracker *tracker, size_t max_things) {
    if (max_things == SIZE_MAX)
        return false;
    size_t count = slice_tracker_count(tracker);
    POINTERS_FOR_EACH(const struct slice_track, track, tracker->tracks->all)
        count += 1 + track->rows->len;
    return count > max_things;
}

int64_t slice_tracker_advance(struct slice_tracker *tracker, int64_t time, size_t max_things) {
    enum { EVENTS_BETWEEN_COUNTS = 1 << 15 };
    int64_t count = 0;
    struct open_zone root = {0};
    const struct zone_tracker no_zones = {.zones = &root};
    struct scan_range range = {tracker->process, tracker->time + 1, time};
    struct scan scan = {&range, 1, tracker->types, CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES,
                        .state = reader_of(tracker->state.data, tracker->state.length)};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(tracker->process->catalog, &scan);
    for (const struct item *read; (read = cursor_next(cursor));) {
        apply(tracker, &(struct item){read->event, read->process, read->track, &no_zones,
                                      .range = read->range, read->is_restored});
        if (++count % EVENTS_BETWEEN_COUNTS == 0 && holds_more_than(tracker, max_things))
            return -1;
    }
    bytes_clear(&tracker->state);
    tracker->time = time;
    if (tracker->types & EVENT_BIT(EVENT_SCHEDULE))
        end_schedules(tracker);
    return holds_more_than(tracker, max_things) ? -1 : count;
}

static void save_frames_and_locks(const struct slice_tracker *tracker, struct state_saver *saver) {
    frame_tracker_save(tracker->frames, saver);
    lock_tracker_save(tracker->locks, saver);
}

size_t slice_tracker_count(const struct slice_tracker *tracker) {
    struct state_saver counter = {.time = tracker->time};
    save_frames_and_locks(tracker, &counter);
    return counter.count + heap_spill_count(&tracker->spill, tracker->heap);
}

bool slice_tracker_save(struct slice_tracker *tracker, struct bytes *state) {
    if (!heap_spill_restore(&tracker->spill, tracker->heap))
        return false;
    CLEANUP(extract_free) struct extract *extract = extract_new();
    struct state_saver saver = {extract, tracker->time};
    save_frames_and_locks(tracker, &saver);
    heap_tracker_save(tracker->heap, &saver);
    CLEANUP(chunk_free) struct chunk *chunk = extract_take(extract, SLICE_EVENTS_WITH_STATE);
    if (chunk)
        bytes_add(state, chunk->blob.data, chunk->blob.length);
    return true;
}
