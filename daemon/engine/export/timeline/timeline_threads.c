/* Zones, and the instants between them, on the rows of threads and fibers. */
#include "export/timeline/timeline_state.h"

#include "base/map.h"
#include "store/read/chunks.h"
#include "store/where/matches.h"

#include <inttypes.h>

#define ZONE_EDGES (EVENT_BIT(EVENT_BEGIN) | EVENT_BITS_ZONE_ENDS | EVENT_BIT(EVENT_MOVED))

struct thread_row {
    struct timeline_row *row;
    struct bytes shown; /* for each open zone, whether its begin was written */
    /* The innermost begin is held back, since a rename or a call stack may follow it. */
    uint32_t held_site;
    int64_t held_time, held_start; /* the first is within the range */
    struct bytes held_stack;
};

static void thread_free(void *data) {
    struct thread_row *thread = data;
    bytes_clear(&thread->shown);
    bytes_clear(&thread->held_stack);
    g_free(thread);
}

void threads_init(struct timeline *timeline) {
    timeline->threads = map_new(thread_free);
}

static struct thread_row *thread_of(struct timeline *timeline, struct process *process,
                                    uint32_t id) {
    struct thread_row *thread =
        map_ensure(timeline->threads, map_pair((uint32_t)process->id, id), sizeof(*thread));
    if (!thread->row) {
        const struct track_info *track = process_track(process, id);
        thread->row = timeline_add_row(timeline, process,
                                       (struct timeline_row){.kind = ROW_THREAD,
                                                             .track = id,
                                                             .tid = track->tid,
                                                             .name = track->name,
                                                             .unit = ""});
    }
    return thread;
}

struct timeline_row *timeline_thread(struct timeline *timeline, struct process *process,
                                     uint32_t track) {
    return thread_of(timeline, process, track)->row;
}

static void hold_begin(struct thread_row *thread, uint32_t site, int64_t time) {
    thread->held_site = site;
    thread->held_time = thread->held_start = time;
    thread->held_stack.length = 0;
}

static void write_held_begin(struct timeline *timeline, struct thread_row *thread) {
    if (!thread->held_site)
        return;
    struct timeline_row *row = thread->row;
    struct process *process = row->owner->process;
    uint32_t site = thread->held_site, max_depth = timeline->writer->max_depth;
    struct position position = {
        POSITION_ZONE,      row->track,     site, (uint32_t)thread->shown.length,
        thread->held_start, POSITION_NO_END};
    bool picked = process_picks_site(process, site) && process_picks_position(process, position);
    bool shown = picked && (!max_depth || row->depth < max_depth);
    bytes_add_byte(&thread->shown, shown);
    thread->held_site = 0;
    timeline->folded += picked && !shown;
    if (!shown)
        return;
    int64_t time = MAX(thread->held_time, row->time);
    row->stack = thread->held_stack.length ? &thread->held_stack : NULL;
    timeline->writer->begin(timeline->data, row, time, process_site(process, site));
    row->time = time;
    row->depth++;
    timeline->slices++;
}

static void end_zone(struct timeline *timeline, struct thread_row *thread, int64_t time,
                     const struct zone *zone) {
    if (!thread->shown.data[--thread->shown.length])
        return;
    struct timeline_row *row = thread->row;
    time = MAX(time, row->time);
    timeline->writer->end(timeline->data, row, time, zone);
    row->time = time;
    row->depth--;
}

/* For a zone whose begin is before the range, or in a chunk that is damaged or gone. */
static void begin_late(struct timeline *timeline, struct thread_row *thread, uint32_t site,
                       int64_t start) {
    int64_t before = timeline->slices;
    hold_begin(thread, site, MAX(start, thread->row->owner->process->since));
    thread->held_start = start;
    write_held_begin(timeline, thread);
    timeline->clipped += timeline->slices > before && thread->row->time > start;
}

/* Leaves just the outermost @depth zones of @zone_tracker open. */
static void match_depth(struct timeline *timeline, struct thread_row *thread,
                        const struct zone_tracker *zone_tracker, uint32_t depth) {
    while (thread->shown.length > depth) {
        timeline->clipped += thread->shown.data[thread->shown.length - 1];
        end_zone(timeline, thread, thread->row->time, NULL);
    }
    while (thread->shown.length < depth) {
        const struct open_zone *frame = &zone_tracker->zones[thread->shown.length + 1];
        begin_late(timeline, thread, frame->site, frame->start);
    }
}

/* A thread may have no event within the range, and yet be in a zone throughout. */
static void begin_open_zones(struct timeline *timeline, struct process *process) {
    if (process->since == 0 || process->since > process_last_time(process))
        return;
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->since - 1);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *track, *value; g_hash_table_iter_next(&iter, &track, &value);) {
        const struct zone_tracker *zone_tracker = value;
        if (zone_tracker->depth > 0 && process_picks_track(process, GPOINTER_TO_UINT(track)))
            match_depth(timeline, thread_of(timeline, process, GPOINTER_TO_UINT(track)),
                        zone_tracker, zone_tracker->depth);
    }
}

static void add_instant(struct timeline *timeline, struct timeline_row *row,
                        const struct item *item) {
    struct event event = item->event;
    const struct site *site = process_site(item->process, event.site);
    if (event.type == EVENT_FLOW && timeline->flow_ids)
        event.a = flow_ids_get(timeline->flow_ids, item);
    if (event.type != EVENT_LOSS &&
        !(process_picks_site(item->process, event.site) && item_meets_conditions(item)))
        return;
    timeline->left_out += !timeline->writer->instant;
    if (!timeline->writer->instant)
        return;
    g_autofree char *made = NULL;
    const char *name = event.type == EVENT_MISTAKE ? mistake_name(event.flags) : site->name;
    if (event.type == EVENT_MESSAGE || event.text_length)
        name = made = g_strdup_printf("%.*s", (int)event.text_length, event.text);
    else if (event.type == EVENT_LOSS)
        name = made = g_strdup_printf("%" PRIu64 " lost: %s", event.a, loss_kind_name(event.flags));
    event.time = MAX(event.time, row->time);
    timeline->writer->instant(timeline->data, row, &event, name);
    row->time = event.time;
}

static void add_begin(struct timeline *timeline, struct thread_row *thread,
                      const struct item *item) {
    if (G_UNLIKELY(thread->shown.length + 1 != item->zone_tracker->depth))
        match_depth(timeline, thread, item->zone_tracker, item->zone_tracker->depth - 1);
    hold_begin(thread, item->event.site, item->event.time);
}

static void add_end(struct timeline *timeline, struct thread_row *thread, const struct item *item) {
    const struct zone *zone = &item->zone;
    if (G_UNLIKELY(thread->shown.length != zone->depth + 1)) {
        match_depth(timeline, thread, item->zone_tracker,
                    zone->depth + (thread->shown.length > zone->depth));
        if (thread->shown.length == zone->depth)
            begin_late(timeline, thread, zone->site, zone->start);
    }
    timeline->clipped += zone->state == ZONE_OPEN && zone->start >= item->process->since &&
                         thread->shown.data[zone->depth];
    end_zone(timeline, thread, item->event.time, zone);
}

static void amend_held_begin(struct thread_row *thread, const struct item *item) {
    const struct event *event = &item->event;
    if (!thread->held_site || event->b != thread->shown.length)
        return;
    if (event->type == EVENT_ZONE_NAME) {
        thread->held_site = event->site;
    } else {
        thread->held_stack.length = 0;
        bytes_add(&thread->held_stack, event->text, event->text_length & ~3U);
    }
}

static void add_steps_singly(struct timeline *timeline, struct thread_row *thread,
                             const struct zone_steps *steps, uint32_t at) {
    for (; at < steps->count; at++) {
        write_held_begin(timeline, thread);
        if (steps->sites[at])
            hold_begin(thread, steps->sites[at], steps->times[at]);
        else
            end_zone(timeline, thread, steps->times[at], NULL);
    }
}

/* Most of an export is spent here, so when every zone is to be shown as it is, nothing is checked.
 */
static void add_steps(struct timeline *timeline, struct thread_row *thread,
                      const struct zone_steps *steps) {
    write_held_begin(timeline, thread);
    struct timeline_row *row = thread->row;
    struct process *process = row->owner->process;
    const struct filter *filter = &process->catalog->filter;
    const struct timeline_writer writer = *timeline->writer;
    if (filter->name || filter->category || filter->where || steps->times[0] < row->time ||
        thread->shown.length != row->depth)
        return add_steps_singly(timeline, thread, steps, 0);
    /* The last may be a begin, to be held. */
    uint32_t at = 0, last = steps->count - 1, first_depth = row->depth;
    uint32_t deepest = writer.max_depth ? writer.max_depth : UINT32_MAX;
    row->stack = NULL;
    for (void *data = timeline->data; at < last; row->time = steps->times[at++]) {
        if (!steps->sites[at]) {
            writer.end(data, row, steps->times[at], NULL);
            row->depth--;
            continue;
        }
        if (G_UNLIKELY(row->depth == deepest))
            break;
        writer.begin(data, row, steps->times[at], process_site(process, steps->sites[at]));
        row->depth++;
    }
    uint32_t opened = row->depth - first_depth;
    memset(bytes_reserve(&thread->shown, opened), true, opened);
    thread->shown.length += opened;
    timeline->slices += (at + opened) / 2;
    add_steps_singly(timeline, thread, steps, at);
}

/* A zone that was meant to outlive its parent is drawn whole at its EVENT_LATE_END. Its first part
 * is needed on the thread's row only to carry its notes, or the zones inside it. */
static bool is_drawn_as_span(const struct item *item) {
    return item->event.type == EVENT_ABANDON && item->event.flags == LATE_ALLOWED &&
           !item->zone.extras;
}

static void add_event(struct timeline *timeline, struct thread_row *thread,
                      const struct item *item) {
    uint64_t type = EVENT_BIT(item->event.type);
    if (item->steps)
        return add_steps(timeline, thread, item->steps);
    if (type & (EVENT_BIT(EVENT_ZONE_NAME) | EVENT_BIT(EVENT_ZONE_STACK)))
        return amend_held_begin(thread, item);
    if (thread->held_site && is_drawn_as_span(item)) {
        thread->held_site = 0;
        return;
    }
    write_held_begin(timeline, thread);
    if (type & EVENT_BIT(EVENT_BEGIN))
        return add_begin(timeline, thread, item);
    if (type & ZONE_EDGES)
        return add_end(timeline, thread, item);
    match_depth(timeline, thread, item->zone_tracker, item->zone_tracker->depth);
    if (event_kinds[item->event.type].is_instant || !timeline->writer->turn)
        return add_instant(timeline, thread->row, item);
    struct event event = item->event;
    event.time = MAX(event.time, thread->row->time);
    timeline->writer->turn(timeline->data, thread->row,
                           timeline_thread(timeline, item->process, (uint32_t)event.a), &event);
    thread->row->time = event.time;
}

static void add_events(struct timeline *timeline, struct cursor *cursor) {
    struct thread_row *thread = NULL;
    const struct process *process = NULL;
    uint32_t track = 0;
    for (const struct item *item; (item = cursor_next(cursor));
         output_pace(timeline->job->output)) {
        if (!thread || item->track != track || item->process != process) {
            process = item->process;
            thread = thread_of(timeline, item->process, track = item->track);
        }
        if (!event_has_unknown_step(&item->event))
            add_event(timeline, thread, item);
        export_note_progress(timeline->job, item);
    }
}

void threads_add_round(struct timeline *timeline) {
    if (timeline->rounds == 0)
        POINTERS_FOR_EACH(struct process, process, timeline->job->catalog->processes)
            begin_open_zones(timeline, process);
    const struct timeline_writer *writer = timeline->writer;
    uint64_t types = ZONE_EDGES | EVENT_BIT(EVENT_ZONE_NAME) | event_instant_types() |
                     (writer->takes_stacks ? EVENT_BIT(EVENT_ZONE_STACK) : 0) |
                     (writer->turn ? EVENT_BITS_FIBERS : 0);
    CLEANUP(cursor_free)
    struct cursor *cursor =
        follow_cursor(&timeline->job->following, types, CURSOR_ANY_ORDER | CURSOR_STEPS);
    add_events(timeline, cursor);
    MAP_FOR_EACH(struct thread_row, thread, timeline->threads)
        write_held_begin(timeline, thread);
}

void threads_finish(struct timeline *timeline, bool only_spent) {
    g_autoptr(GArray) ranges = follow_ranges(&timeline->job->following);
    for (guint i = ranges->len; only_spent && i-- > 0;)
        if (!export_drops(g_array_index(ranges, struct scan_range, i).process))
            g_array_remove_index(ranges, i);
    struct scan open_zones = {SCAN_RANGES(ranges), 0, CURSOR_OPEN_ZONES};
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_of_scan(timeline->job->catalog, &open_zones);
    add_events(timeline, cursor);
    MAP_FOR_EACH(struct thread_row, thread, timeline->threads) {
        const struct process *process = thread->row->owner->process;
        if (only_spent && !export_drops(process))
            continue;
        while (thread->shown.length > 0)
            end_zone(timeline, thread, process_last_time(process), NULL);
        g_hash_table_iter_remove(&thread_iter);
    }
}
