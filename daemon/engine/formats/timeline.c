#include "formats/timeline_state.h"

#include "base/map.h"
#include "base/text.h"
#include "store/call_stack.h"
#include "store/chunks.h"

#include <inttypes.h>

/* Above any id that the kernel gives, and any fiber's. */
enum { FIRST_MADE_UP_ID = 1 << 29, PROGRESS_EVERY = 1 << 18 };

#define ZONE_EDGES (EVENT_BIT(EVENT_BEGIN) | EVENT_BITS_ZONE_ENDS | EVENT_BIT(EVENT_MOVED))
#define INSTANTS                                                                                   \
    (EVENT_BIT(EVENT_MESSAGE) | EVENT_BIT(EVENT_FLOW) | EVENT_BIT(EVENT_LOSS) |                    \
     EVENT_BIT(EVENT_MISTAKE))
#define OVERLAPS                                                                                   \
    (EVENT_BIT(EVENT_LATE_END) | EVENT_BIT(EVENT_SPAN_BEGIN) | EVENT_BIT(EVENT_SPAN_END) |         \
     EVENT_BIT(EVENT_FRAME) | EVENT_BIT(EVENT_PLOT) | EVENT_BIT(EVENT_ALLOC) |                     \
     EVENT_BIT(EVENT_FREE) | EVENT_BIT(EVENT_LOCK) | EVENT_BIT(EVENT_FIBER_ENTER) |                \
     EVENT_BIT(EVENT_FIBER_LEAVE))

static void row_free(void *data) {
    struct timeline_row *row = data;
    g_free(row->data);
    g_free(row);
}

/* Viewers merge what has the same id, and the kernel reuses ids. @scope is 0 for pids. */
static int64_t unique_id(struct timeline *timeline, uint32_t scope, int64_t wanted) {
    uint32_t id = wanted > 0 && !map_get(timeline->used_ids, map_pair(scope, (uint32_t)wanted))
                      ? (uint32_t)wanted
                      : FIRST_MADE_UP_ID + g_hash_table_size(timeline->used_ids);
    map_set(timeline->used_ids, map_pair(scope, id), timeline);
    return id;
}

static const struct timeline_process *owner_of(struct timeline *timeline, struct process *process) {
    struct timeline_process *owner =
        map_ensure(timeline->processes, (uint64_t)process->id, sizeof(*owner));
    if (!owner->process) {
        *owner = (struct timeline_process){process, g_hash_table_size(timeline->processes),
                                           unique_id(timeline, 0, process->pid)};
        timeline->writer->add_process(timeline->data, owner);
    }
    return owner;
}

struct timeline_row *timeline_add_row(struct timeline *timeline, struct process *process,
                                      enum row_kind kind, int64_t tid, const char *name,
                                      const char *unit) {
    struct timeline_row *row = g_new(struct timeline_row, 1);
    const struct timeline_process *owner = owner_of(timeline, process);
    g_ptr_array_add(timeline->rows, row);
    *row =
        (struct timeline_row){.owner = owner,
                              .kind = kind,
                              .number = timeline->rows->len,
                              .tid = unique_id(timeline, 1, tid),
                              .name = g_string_chunk_insert_const(process->selection->texts, name),
                              .unit = unit};
    timeline->writer->add_row(timeline->data, row);
    return row;
}

struct thread {
    struct timeline_row *row;
    GByteArray *shown; /* for each open zone, whether its begin was written */
    /* The innermost begin is held back, since a rename may follow it. */
    uint32_t held_site;
    int64_t held_time;
};

static void thread_free(void *data) {
    struct thread *thread = data;
    g_byte_array_unref(thread->shown);
    g_free(thread);
}

static struct thread *thread_of(struct timeline *timeline, struct process *process, uint32_t id) {
    struct thread *thread =
        map_ensure(timeline->threads, map_pair((uint32_t)process->id, id), sizeof(*thread));
    if (!thread->row) {
        const struct track_info *track = process_track(process, id);
        thread->row = timeline_add_row(timeline, process, ROW_THREAD, track->tid, track->name, "");
        thread->shown = g_byte_array_new();
    }
    return thread;
}

static void write_held_begin(struct timeline *timeline, struct thread *thread) {
    if (!thread->held_site)
        return;
    struct timeline_row *row = thread->row;
    struct process *process = row->owner->process;
    uint32_t site = thread->held_site, max_depth = timeline->writer->max_depth;
    bool picked = process_picks_site(process, site);
    guint8 shown = picked && (!max_depth || row->depth < max_depth);
    g_byte_array_append(thread->shown, &shown, 1);
    thread->held_site = 0;
    timeline->folded += picked && !shown;
    if (!shown)
        return;
    int64_t time = MAX(thread->held_time, row->time);
    timeline->writer->begin(timeline->data, row, time, process_site(process, site));
    row->time = time;
    row->depth++;
    timeline->slices++;
}

static void begin_zone(struct timeline *timeline, struct thread *thread, int64_t time,
                       uint32_t site) {
    write_held_begin(timeline, thread);
    thread->held_site = site;
    thread->held_time = time;
}

/* After a damaged chunk, ends may outnumber begins. */
static void end_zone(struct timeline *timeline, struct thread *thread, int64_t time,
                     const struct zone *zone) {
    write_held_begin(timeline, thread);
    if (thread->shown->len == 0 || !thread->shown->data[--thread->shown->len])
        return;
    struct timeline_row *row = thread->row;
    time = MAX(time, row->time);
    timeline->writer->end(timeline->data, row, time, zone);
    row->time = time;
    row->depth--;
}

static void begin_open_zones(struct timeline *timeline, struct process *process) {
    if (process->since == 0 || process->since > process_last_time(process))
        return;
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->since - 1);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, snapshot);
    for (void *track, *value; g_hash_table_iter_next(&iter, &track, &value);) {
        const struct pairing *pairing = value;
        if (!process_picks_track(process, GPOINTER_TO_UINT(track)))
            continue;
        int64_t before = timeline->slices;
        for (uint32_t depth = 1; depth <= pairing->depth; depth++) {
            struct thread *thread = thread_of(timeline, process, GPOINTER_TO_UINT(track));
            begin_zone(timeline, thread, process->since, pairing->frames[depth].site);
            write_held_begin(timeline, thread);
        }
        timeline->clipped += timeline->slices - before;
    }
}

static void add_instant(struct timeline *timeline, struct timeline_row *row,
                        const struct item *item) {
    struct event event = item->event;
    const struct site *site = process_site(item->process, event.site);
    if (event.type != EVENT_LOSS && !process_picks_site(item->process, event.site))
        return;
    timeline->left_out += !timeline->writer->instant;
    if (!timeline->writer->instant)
        return;
    g_autofree char *name =
        event.type == EVENT_MESSAGE ? g_strdup_printf("%.*s", (int)event.text_length, event.text)
        : event.type == EVENT_LOSS
            ? g_strdup_printf("%" PRIu64 " lost: %s", event.a, loss_kind_name(event.flags))
            : g_strdup(event.type == EVENT_FLOW ? site->name : mistake_name(event.flags));
    event.time = MAX(event.time, row->time);
    timeline->writer->instant(timeline->data, row, &event, name);
    row->time = event.time;
}

static void show_progress(const struct timeline *timeline, const struct item *item) {
    const struct process *process = item->process;
    int64_t first = MAX(process->since, process->run->start),
            last = MIN(process->until, process->run->end);
    timeline->job->show_progress((double)(item->event.time - first) / (double)MAX(last - first, 1));
}

static void add_thread_event(struct timeline *timeline, struct thread *thread,
                             const struct item *item) {
    const struct event *event = &item->event;
    if (event->type == EVENT_BEGIN) {
        begin_zone(timeline, thread, event->time, event->site);
    } else if (event->type == EVENT_ZONE_NAME) {
        if (thread->held_site && event->b + 1 == item->pairing->depth)
            thread->held_site = event->site;
    } else if (EVENT_BIT(event->type) & INSTANTS) {
        write_held_begin(timeline, thread);
        add_instant(timeline, thread->row, item);
    } else {
        timeline->clipped += item->zone.state == ZONE_OPEN &&
                             item->zone.start >= item->process->since &&
                             process_picks_site(item->process, item->zone.site);
        end_zone(timeline, thread, event->time, &item->zone);
    }
}

static void write_threads(struct timeline *timeline) {
    struct selection *selection = timeline->job->selection;
    POINTERS_FOR_EACH(struct process, process, selection->processes)
        begin_open_zones(timeline, process);
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_new(selection, ZONE_EDGES | EVENT_BIT(EVENT_ZONE_NAME) | INSTANTS,
                   CURSOR_ANY_ORDER | CURSOR_OPEN_ZONES);
    struct thread *thread = NULL;
    uint32_t track = 0, count = 0;
    for (const struct item *item; (item = cursor_next(cursor));
         output_pace(timeline->job->output)) {
        if (!thread || item->track != track || item->process != thread->row->owner->process)
            thread = thread_of(timeline, item->process, track = item->track);
        add_thread_event(timeline, thread, item);
        if (++count % PROGRESS_EVERY == 0 && timeline->job->show_progress)
            show_progress(timeline, item);
    }
    MAP_FOR_EACH(struct thread, open, timeline->threads)
        while (open->held_site || open->shown->len > 0)
            end_zone(timeline, open, process_last_time(open->row->owner->process), NULL);
}

/* A second pass, since these need time order and the past, and most chunks have none of them. */
static void write_overlaps(struct timeline *timeline) {
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_new(timeline->job->selection, OVERLAPS, CURSOR_FROM_THE_START | CURSOR_ALL_THREADS);
    overlaps_init(timeline);
    for (const struct item *item; (item = cursor_next(cursor)); output_pace(timeline->job->output))
        overlaps_add(timeline, item);
    overlaps_finish(timeline);
}

int64_t timeline_write(struct export_job *job, const struct timeline_writer *writer, void *data) {
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(row_free);
    g_autoptr(GHashTable) processes = map_new(g_free);
    g_autoptr(GHashTable) threads = map_new(thread_free);
    g_autoptr(GHashTable) used_ids = map_new(NULL);
    struct timeline timeline = {job, writer, data, rows, processes, threads, used_ids};
    write_threads(&timeline);
    write_overlaps(&timeline);
    if (timeline.clipped)
        table_note(job->report,
                   "Slices cut short, at an edge of the range or because they never ended: %s.",
                   text_count(timeline.clipped).text);
    if (timeline.folded)
        table_note(job->report,
                   "Zones folded into their parents, since the viewer nests only %u deep: %s.",
                   writer->max_depth, text_count(timeline.folded).text);
    if (timeline.left_out)
        table_note(job->report, "Events left out, since this format cannot hold them: %s.",
                   text_count(timeline.left_out).text);
    if (rows->len == 0)
        table_note(job->report, "The export is empty: no event matches.");
    return timeline.slices;
}

static void detail_clear(void *detail) {
    g_free(((struct zone_detail *)detail)->text);
}

static void add_detail(GArray *details, const char *key, char *text, int64_t number) {
    g_array_append_vals(details, &(struct zone_detail){key, text, number}, 1);
}

GArray *timeline_zone_details(const struct timeline_row *row, const struct zone *zone) {
    if (G_LIKELY(!zone || (!zone->extras && zone->state == ZONE_CLOSED)))
        return NULL;
    GArray *details = g_array_new(FALSE, FALSE, sizeof(struct zone_detail));
    g_array_set_clear_func(details, detail_clear);
    if (zone->state != ZONE_CLOSED)
        add_detail(details, "state", g_strdup(zone_state_name(zone->state)), 0);
    const struct zone_extras *extras = zone->extras;
    if (!extras)
        return details;
    if (extras->text.length)
        add_detail(details, "text", g_strndup((const char *)extras->text.data, extras->text.length),
                   0);
    if (extras->has_value)
        add_detail(details, "value", NULL, extras->value);
    if (extras->color)
        add_detail(details, "color", g_strdup_printf("#%06x", extras->color & 0xffffff), 0);
    if (extras->paused)
        add_detail(details, "paused_ns", NULL, extras->paused);
    if (extras->suspended)
        add_detail(details, "running_ns", NULL, zone->running);
    if (extras->call_stack.length)
        add_detail(details, "stack", call_stack_text(row->owner->process, &extras->call_stack), 0);
    return details;
}

const char *timeline_instant_category(const struct event *event) {
    return event->type == EVENT_MESSAGE ? "message"
           : event->type == EVENT_FLOW  ? "flow"
           : event->type == EVENT_LOSS  ? "loss"
                                        : "mistake";
}
