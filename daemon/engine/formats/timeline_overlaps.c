/* Counters, and the slices that do not nest within a thread. */
#include "formats/timeline_state.h"

#include "base/map.h"

#include <math.h>

#define OVERLAPS                                                                                   \
    (EVENT_BIT(EVENT_LATE_END) | EVENT_BIT(EVENT_SPAN_BEGIN) | EVENT_BIT(EVENT_SPAN_END) |         \
     EVENT_BIT(EVENT_FRAME) | EVENT_BIT(EVENT_PLOT) | EVENT_BIT(EVENT_ALLOC) |                     \
     EVENT_BIT(EVENT_FREE) | EVENT_BIT(EVENT_LOCK))

enum slice_kind { SLICE_SPAN, SLICE_FRAME, SLICE_LOCK_WAIT, SLICE_LOCK_HOLD, SLICE_FIBER };

struct subject {
    struct process *process;
    uint64_t kind, what, track;
};

struct begun {
    struct subject subject; /* first, as it is the key */
    int64_t time, nesting;
    uint32_t site, track;
};

struct family {
    const struct process *process;
    GPtrArray *rows;
    GHashTable *blocks; /* of a pool: live allocations' sizes, by address */
    uint64_t live_bytes;
};

static guint subject_hash(gconstpointer data) {
    const struct subject *subject = data;
    return map_hash(GSIZE_TO_POINTER((uintptr_t)subject->process + subject->what * 31 +
                                     (subject->track << 40) + subject->kind));
}

static gboolean subject_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct subject)) == 0;
}

static void family_free(void *data) {
    struct family *family = data;
    g_ptr_array_unref(family->rows);
    if (family->blocks)
        g_hash_table_unref(family->blocks);
    g_free(family);
}

void overlaps_init(struct timeline *timeline) {
    timeline->families = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, family_free);
    timeline->begun = g_hash_table_new_full(subject_hash, subject_equal, g_free, NULL);
}

static struct family *family_of(struct timeline *timeline, const struct process *process,
                                enum row_kind kind, const char *prefix, const char *name) {
    g_autofree char *key =
        g_strdup_printf("%lld %d %s%s", (long long)process->id, kind, prefix, name);
    struct family *family = g_hash_table_lookup(timeline->families, key);
    if (!family) {
        family = g_new(struct family, 1);
        *family = (struct family){process, g_ptr_array_new()};
        g_hash_table_insert(timeline->families, STEAL(key), family);
    }
    return family;
}

/* The first row of that name that is free from @time on. */
static struct timeline_row *free_row(struct timeline *timeline, struct process *process,
                                     enum row_kind kind, const char *prefix,
                                     const struct site *site, int64_t time) {
    struct family *family = family_of(timeline, process, kind, prefix, site->name);
    POINTERS_FOR_EACH(struct timeline_row, row, family->rows)
        if (row->time <= time || kind == ROW_COUNTER)
            return row;
    g_autofree char *name = g_strconcat(prefix, site->name, NULL);
    struct timeline_row *row =
        timeline_add_row(timeline, process,
                         (struct timeline_row){
                             .kind = kind, .name = name, .unit = prefix[0] ? "bytes" : site->unit});
    g_ptr_array_add(family->rows, row);
    return row;
}

static void add_slice(struct timeline *timeline, const struct begun *begun, int64_t end) {
    static const char *const prefixes[] = {
        "span: ", "frames: ", "waiting for: ", "holding: ", "running: "};
    struct process *process = begun->subject.process;
    if (end < process->since || !process_picks_track(process, begun->track) ||
        !process_picks_site(process, begun->site))
        return;
    int64_t start = MAX(begun->time, process->since);
    timeline->clipped += start > begun->time;
    const struct site *site = process_site(process, begun->site);
    struct timeline_row *row =
        free_row(timeline, process, ROW_SLICES, prefixes[begun->subject.kind], site, start);
    timeline->writer->begin(timeline->data, row, start, site);
    row->time = start;
    row->depth = 1;
    timeline->writer->end(timeline->data, row, MAX(end, start), NULL);
    row->time = MAX(end, start);
    row->depth = 0;
    timeline->slices++;
}

static struct begun begun_by(const struct item *item, enum slice_kind kind, uint64_t what,
                             uint32_t track) {
    return (struct begun){
        {item->process, kind, what, track}, item->event.time, 1, item->event.site, item->track};
}

/* A recursive lock is one slice, from its first acquisition to its last release. */
static void begin(struct timeline *timeline, struct begun begun) {
    struct begun *known = g_hash_table_lookup(timeline->begun, &begun);
    if (known && begun.subject.kind == SLICE_LOCK_HOLD)
        known->nesting++;
    else
        g_hash_table_add(timeline->begun, g_memdup2(&begun, sizeof(begun)));
}

static void end(struct timeline *timeline, struct begun ended) {
    struct begun *known = g_hash_table_lookup(timeline->begun, &ended);
    if (!known || --known->nesting > 0)
        return;
    add_slice(timeline, known, ended.time);
    g_hash_table_remove(timeline->begun, &ended);
}

static void add_count(struct timeline *timeline, const struct item *item, const char *prefix,
                      struct event plot) {
    struct process *process = item->process;
    if (plot.time < process->since || !process_picks_site(process, plot.site))
        return;
    if (!timeline->writer->count || !isfinite(event_plot_value(&plot))) {
        timeline->left_out++;
        return;
    }
    struct timeline_row *row =
        free_row(timeline, process, ROW_COUNTER, prefix, process_site(process, plot.site), 0);
    plot.time = MAX(plot.time, row->time);
    timeline->writer->count(timeline->data, row, &plot);
    row->time = plot.time;
}

static void add_allocation(struct timeline *timeline, const struct item *item) {
    const struct event *event = &item->event;
    struct family *pool = family_of(timeline, item->process, ROW_COUNTER,
                                    "memory: ", process_site(item->process, event->site)->name);
    if (!pool->blocks)
        pool->blocks = map_new(NULL);
    pool->live_bytes -= GPOINTER_TO_SIZE(map_get(pool->blocks, event->a));
    if (event->type == EVENT_ALLOC) {
        map_set(pool->blocks, event->a, GSIZE_TO_POINTER(event->b));
        pool->live_bytes += event->b;
    } else if (event->a == FREE_WHOLE_POOL) {
        g_hash_table_remove_all(pool->blocks);
        pool->live_bytes = 0;
    } else {
        map_remove(pool->blocks, event->a);
    }
    add_count(
        timeline, item, "memory: ",
        (struct event){
            .time = event->time, .type = EVENT_PLOT, .site = event->site, .a = pool->live_bytes});
}

static void add_lock_step(struct timeline *timeline, const struct item *item) {
    unsigned step = item->event.flags & ~(unsigned)LOCK_SHARED;
    struct begun wait = begun_by(item, SLICE_LOCK_WAIT, item->event.a, item->track);
    struct begun hold = begun_by(item, SLICE_LOCK_HOLD, item->event.a, item->track);
    if (step == LOCK_WAITING)
        begin(timeline, wait);
    else
        end(timeline, step == LOCK_RELEASED ? hold : wait);
    if (step == LOCK_ACQUIRED)
        begin(timeline, hold);
}

/* A mark ends one frame and begins the next. */
static void add_frame_step(struct timeline *timeline, const struct item *item) {
    const char *name = process_site(item->process, item->event.site)->name;
    struct begun frame =
        begun_by(item, SLICE_FRAME,
                 (uintptr_t)family_of(timeline, item->process, ROW_SLICES, "frames: ", name),
                 item->event.flags == FRAME_MARK);
    if (item->event.flags != FRAME_START)
        end(timeline, frame);
    if (item->event.flags != FRAME_FINISH)
        begin(timeline, frame);
}

static void add_event(struct timeline *timeline, const struct item *item) {
    const struct event *event = &item->event;
    struct begun span = begun_by(item, SLICE_SPAN, event->a, 0);
    switch (event->type) {
    case EVENT_SPAN_BEGIN:
        return begin(timeline, span);
    case EVENT_SPAN_END:
        return end(timeline, span);
    case EVENT_LATE_END:
        span.time -= (int64_t)event->a;
        return add_slice(timeline, &span, event->time);
    case EVENT_FIBER_ENTER:
        return begin(timeline, begun_by(item, SLICE_FIBER, 0, item->track));
    case EVENT_FIBER_LEAVE:
        return end(timeline, begun_by(item, SLICE_FIBER, 0, item->track));
    case EVENT_FRAME:
        return add_frame_step(timeline, item);
    case EVENT_LOCK:
        return add_lock_step(timeline, item);
    case EVENT_PLOT:
        if (process_picks_track(item->process, item->track))
            add_count(timeline, item, "", *event);
        return;
    default:
        return add_allocation(timeline, item);
    }
}

void overlaps_add_round(struct timeline *timeline) {
    const struct timeline_writer *writer = timeline->writer;
    uint32_t types = (OVERLAPS & ~writer->own_types) | (writer->turn ? 0 : FIBER_TURNS);
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_new(timeline->job->selection, types, CURSOR_FROM_THE_START | CURSOR_ALL_THREADS);
    for (const struct item *item; (item = cursor_next(cursor));
         output_pace(timeline->job->output)) {
        if (!event_has_unknown_step(&item->event))
            add_event(timeline, item);
        export_note_progress(timeline->job, item);
    }
}

void overlaps_finish(struct timeline *timeline, bool only_spent) {
    MAP_FOR_EACH(const struct begun, begun, timeline->begun) {
        const struct process *process = begun->subject.process;
        if (only_spent && !process->is_spent)
            continue;
        int64_t before = timeline->slices;
        /* The last mark may begin no frame at all. */
        if (begun->subject.kind != SLICE_FRAME || !begun->subject.track)
            add_slice(timeline, begun, process_last_time(process));
        timeline->clipped += timeline->slices > before && begun->time >= process->since;
        g_hash_table_iter_remove(&begun_iter);
    }
    MAP_FOR_EACH(const struct family, family, timeline->families)
        if (!only_spent || family->process->is_spent)
            g_hash_table_iter_remove(&family_iter);
}
