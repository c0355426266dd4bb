#include "import/nest_zones.h"

#include "base/map.h"

#include <errno.h>

/* Each batch is one short transaction. These limits on one process's waiting events, on those of
 * all processes, and on their open windows bound the memory of an import. */
enum { BATCH_BYTES = 4 << 20, ALL_BATCHES_BYTES = 16 << 20, WINDOW_BYTES = 32 << 20 };
/* A new site costs a row in the store, so it counts as this many bytes of a batch. */
enum { WEIGHT_OF_A_SITE = 1024 };
enum { REPORT_EVERY = 1 << 14, MAX_STEPS = 256 };
/* The unit of Chrome's format, and so the most that rounding moves the end of a slice. */
enum { ROUNDING_NS = 1000 };

/* A zone or a span that has begun. */
struct pending {
    int64_t start, end;
    uint64_t order; /* a zone's end_order, or a span's id */
    uint32_t site;
    bool is_abandoned;
};

struct pending_span {
    struct pending pending;
    uint32_t extras_length;
    char extras[]; /* from zone_extras_save() */
};

struct nesting_thread {
    const struct import_track *source;
    struct track *track; /* NULL before the first event and after the last */
    int64_t last_time;
    /* Events wait here for their batch, since a builder is faster when fed one track at a time. */
    struct bytes waiting;
    struct bytes zones; /* a stack of struct pending */
    GSequence *spans;   /* of struct pending_span, by end time; NULL before the first */
};

struct process_builder {
    struct import_batch output;
    int64_t stored_as;
    size_t waiting_bytes;
    struct zone_steps *steps; /* shared by all processes */
    struct builder *builder;  /* NULL before the first event and after the last */
    GPtrArray *threads;       /* those that have a track */
};

struct nesting {
    struct import_state *state;
    const struct batch_sink *sink;
    int64_t shift;
    struct nesting_thread *threads;
    struct process_builder *processes;
    uint64_t spans_begun;
    size_t waiting_bytes;
    struct known_site {
        const struct process_builder *process; /* the one whose site number this is */
        uint32_t number;
    } * sites;
    struct zone_steps steps; /* of the thread that is being fed, not yet given to its builder */
    int64_t step_times[MAX_STEPS];
    uint32_t step_sites[MAX_STEPS];
};

static void thread_clear(struct nesting_thread *thread) {
    bytes_clear(&thread->waiting);
    bytes_clear(&thread->zones);
    g_clear_pointer(&thread->spans, g_sequence_free);
    thread->track = NULL;
}

static void process_clear(struct process_builder *process) {
    g_clear_pointer(&process->builder, builder_free);
    g_clear_pointer(&process->threads, g_ptr_array_unref);
}

static void nesting_free(struct nesting *nesting) {
    for (guint i = 0; i < nesting->state->tracks->len; i++)
        thread_clear(&nesting->threads[i]);
    for (guint i = 0; i < nesting->state->processes->len; i++)
        process_clear(&nesting->processes[i]);
    g_free(nesting->threads);
    g_free(nesting->processes);
    g_free(nesting->sites);
    g_free(nesting);
}
DEFINE_CLEANUP(struct nesting *, nesting_free)

static struct nesting_thread *host_of(const struct nesting *nesting,
                                      const struct import_track *track) {
    return &nesting->threads[track->host ? track->host->index : track->index];
}

static struct nesting *nesting_new(struct import_state *state, const struct batch_sink *sink,
                                   int64_t start, int64_t first, int64_t last) {
    struct nesting *nesting = g_new(struct nesting, 1);
    *nesting = (struct nesting){state, sink, start - first,
                                g_new0(struct nesting_thread, state->tracks->len + 1),
                                g_new0(struct process_builder, state->processes->len + 1)};
    nesting->sites = g_new0(struct known_site, state->sites->len);
    nesting->steps = (struct zone_steps){nesting->step_times, nesting->step_sites};
    POINTERS_FOR_EACH(const struct import_track, track, state->tracks) {
        nesting->threads[track->index].source = track;
        if (track->last_time < first)
            continue;
        struct nesting_thread *host = host_of(nesting, track);
        host->last_time = MAX(host->last_time, MIN(track->last_time, last) + nesting->shift);
        const struct import_process *source = track->host ? track->host->process : track->process;
        struct process_builder *process = &nesting->processes[source->index];
        process->steps = &nesting->steps;
        process->output =
            (struct import_batch){state, source, .end = MAX(process->output.end, host->last_time),
                                  .stored_as = &process->stored_as};
    }
    return nesting;
}

static void flush_steps(struct process_builder *process, struct nesting_thread *thread) {
    bool fit = builder_add_steps(process->builder, thread->track, process->steps);
    g_warn_if_fail(fit);
    process->steps->count = 0;
}

/* A @site of 0 is an end. */
static void add_step(struct process_builder *process, struct nesting_thread *thread, int64_t time,
                     uint32_t site) {
    struct zone_steps *steps = process->steps;
    steps->times[steps->count] = time;
    steps->sites[steps->count] = site;
    if (++steps->count == MAX_STEPS)
        flush_steps(process, thread);
}

static void add_event(struct process_builder *process, struct nesting_thread *thread,
                      const struct event *stored) {
    flush_steps(process, thread);
    bool fits = builder_add(process->builder, thread->track, stored);
    g_warn_if_fail(fits);
}

static uint32_t depth_of(const struct nesting_thread *thread) {
    return (uint32_t)(thread->zones.length / sizeof(struct pending));
}

static struct pending *innermost(const struct nesting_thread *thread) {
    return depth_of(thread) ? (struct pending *)thread->zones.data + depth_of(thread) - 1 : NULL;
}

static void end_spans_by(struct process_builder *process, struct nesting_thread *thread,
                         int64_t time) {
    while (thread->spans && !g_sequence_is_empty(thread->spans)) {
        GSequenceIter *first = g_sequence_get_begin_iter(thread->spans);
        const struct pending_span *noted = g_sequence_get(first);
        const struct pending *span = &noted->pending;
        if (span->end > time)
            return;
        add_event(process, thread,
                  &(struct event){span->end, EVENT_SPAN_END, .site = span->site, .a = span->order,
                                  .b = (uint64_t)(span->end - span->start), noted->extras,
                                  noted->extras_length});
        g_sequence_remove(first);
    }
}

/* Ends the zones and spans that are over by @time. A zone that ends exactly at @time stays open if
 * its end event comes after @order in the file. */
static void end_zones_before(struct process_builder *process, struct nesting_thread *thread,
                             int64_t time, uint64_t order) {
    for (const struct pending *zone;
         (zone = innermost(thread)) &&
         (zone->end < time || (zone->end == time && zone->order <= order));
         thread->zones.length -= sizeof(*zone)) {
        end_spans_by(process, thread, zone->end);
        if (zone->is_abandoned)
            add_event(process, thread, &(struct event){zone->end, EVENT_ABANDON});
        else
            add_step(process, thread, zone->end, 0);
    }
    end_spans_by(process, thread, time);
}

static int compare_ends(const void *first, const void *second, void *data) {
    (void)data;
    const struct pending *a = first, *b = second;
    return a->end != b->end ? (a->end > b->end) - (a->end < b->end)
                            : (a->order < b->order) - (a->order > b->order);
}

static uint32_t site_in(struct nesting *nesting, struct process_builder *process, uint32_t site) {
    struct known_site *known = &nesting->sites[site];
    if (G_UNLIKELY(known->process != process) && site)
        *known = (struct known_site){
            process, builder_site(process->builder,
                                  &g_array_index(nesting->state->sites, struct site_source, site))};
    return known->number;
}

/* Adds the notes of @event, each with the time, `b` and type of @model. A span's also go into
 * @extras. */
static void add_notes(struct nesting *nesting, struct process_builder *process,
                      struct nesting_thread *thread, const struct import_event *event,
                      struct event model, struct zone_extras *extras) {
    struct reader in = reader_of(import_event_text(event), event->text_length);
    for (struct event note = model; attribute_read_note(&in, &note); note = model) {
        bool is_text = note.flags == ATTRIBUTE_STRING;
        if (!note.site && !extras)
            note.type = is_text ? EVENT_ZONE_TEXT : EVENT_ZONE_VALUE;
        if (!note.site)
            note.flags = !extras ? 0 : is_text ? SPAN_TEXT : SPAN_VALUE;
        note.site = site_in(nesting, process, note.site);
        g_autofree char *mended G_GNUC_UNUSED = builder_mend_text(process->builder, &note);
        add_event(process, thread, &note);
        if (extras)
            zone_extras_apply(extras, &note);
    }
}

static void begin_span(struct nesting *nesting, struct process_builder *process,
                       struct nesting_thread *thread, struct pending span,
                       const struct import_event *event) {
    span.order = ++nesting->spans_begun;
    add_event(process, thread,
              &(struct event){span.start, EVENT_SPAN_BEGIN, .site = span.site, .a = span.order});
    CLEANUP(bytes_clear) struct bytes saved = {0};
    if (event->text_length) {
        CLEANUP(zone_extras_free) struct zone_extras *extras = g_new0(struct zone_extras, 1);
        add_notes(nesting, process, thread, event,
                  (struct event){span.start, EVENT_SPAN_NOTE, .b = span.order}, extras);
        zone_extras_save(extras, &saved);
    }
    nesting->state->counts[IMPORTED_SPANS]++;
    nesting->state->counts[REPAIRED_UNENDED] += span.end == IMPORT_ENDLESS;
    if (span.end == IMPORT_ENDLESS)
        return;
    if (!thread->spans)
        thread->spans = g_sequence_new(g_free);
    struct pending_span *kept = g_malloc(sizeof(*kept) + saved.length);
    *kept = (struct pending_span){span, (uint32_t)saved.length};
    if (saved.length)
        memcpy(kept->extras, saved.data, saved.length);
    g_sequence_insert_sorted(thread->spans, kept, compare_ends, NULL);
}

static void annotate_zone(struct nesting *nesting, struct process_builder *process,
                          struct nesting_thread *thread, const struct import_event *event,
                          int64_t time) {
    uint64_t depth = depth_of(thread) - 1;
    if (event->text_length)
        add_notes(nesting, process, thread, event,
                  (struct event){time, EVENT_ZONE_ATTRIBUTE, .b = depth}, NULL);
    if (event->color)
        add_event(process, thread,
                  &(struct event){time, EVENT_ZONE_COLOR, .a = event->color, .b = depth});
}

/* Writers round a slice's start and its duration separately, so the slice can end just after its
 * parent ends, or just after the next slice begins. Trims whichever end has to move less. An end
 * that was an event of its own, and so has an order, has no such error. */
static void undo_rounding(struct nesting *nesting, struct process_builder *process,
                          struct nesting_thread *thread, struct pending *zone) {
    for (struct pending *outer; (outer = innermost(thread)) && zone->end > outer->end;) {
        int64_t inside = outer->end - zone->start, outside = zone->end - outer->end;
        if (inside < outside && inside <= ROUNDING_NS && !outer->order) {
            outer->end = zone->start;
            end_zones_before(process, thread, zone->start, UINT64_MAX);
        } else if (outside <= ROUNDING_NS && !(outer->order && zone->order)) {
            zone->end = outer->end;
        } else {
            return;
        }
        nesting->state->counts[REPAIRED_ROUNDING]++;
    }
}

/* Returns false if the zone could not nest, and became a span. */
static bool begin_zone(struct nesting *nesting, struct process_builder *process,
                       struct nesting_thread *thread, struct pending zone,
                       const struct import_event *event) {
    int64_t *counts = nesting->state->counts;
    undo_rounding(nesting, process, thread, &zone);
    const struct pending *outer = innermost(thread);
    int64_t limit = outer ? outer->end : IMPORT_ENDLESS;
    if (event->flags & IMPORT_WAS_OPEN && zone.end >= process->output.end &&
        limit == IMPORT_ENDLESS)
        zone.end = IMPORT_ENDLESS;
    if ((zone.end > limit && zone.end != IMPORT_ENDLESS) || depth_of(thread) == TRACK_MAX_DEPTH) {
        counts[REPAIRED_OVERLAPS]++;
        begin_span(nesting, process, thread, zone, event);
        return false;
    }
    if (zone.end > limit) {
        counts[REPAIRED_ABANDONED]++;
        zone = (struct pending){zone.start, limit, outer->order, zone.site, true};
    }
    counts[IMPORTED_ZONES]++;
    counts[REPAIRED_UNENDED] += zone.end == IMPORT_ENDLESS;
    bytes_add(&thread->zones, &zone, sizeof(zone));
    add_step(process, thread, zone.start, zone.site);
    return true;
}

static void start_thread(struct process_builder *process, struct nesting_thread *thread,
                         int64_t time) {
    if (!process->builder) {
        process->builder = builder_new();
        process->threads = g_ptr_array_new();
        process->output.start = time;
    }
    const struct import_track *source = thread->source;
    /* Track 0 is the daemon's. */
    uint32_t id = source->index + 1;
    thread->track = builder_start_track(process->builder, id, source->kind, source->tid, time);
    if (source->name)
        builder_name_track(process->builder, id, text_of(source->name), true);
    g_ptr_array_add(process->threads, thread);
}

static void add_point(struct nesting *nesting, struct process_builder *process,
                      struct nesting_thread *thread, const struct import_event *event,
                      struct event stored) {
    static const struct {
        uint8_t type, count;
    } kinds[] = {[IMPORT_PLOT] = {EVENT_PLOT, IMPORTED_PLOTS},
                 [IMPORT_MESSAGE] = {EVENT_MESSAGE, IMPORTED_MESSAGES},
                 [IMPORT_FLOW] = {EVENT_FLOW, IMPORTED_FLOWS},
                 [IMPORT_LOSS] = {EVENT_LOSS}};
    nesting->state->counts[kinds[event->kind].count] += event->kind != IMPORT_LOSS;
    stored.type = kinds[event->kind].type;
    stored.flags = event->flags;
    stored.a = event->value;
    stored.text = import_event_text(event);
    stored.text_length = event->text_length;
    add_event(process, thread, &stored);
}

static void feed_event(struct nesting *nesting, struct process_builder *process,
                       struct nesting_thread *thread, const struct import_event *event) {
    int64_t time = event->time + nesting->shift;
    uint32_t site = event->site;
    end_zones_before(process, thread, time,
                     event->kind == IMPORT_ZONE && event->duration > 0 ? UINT64_MAX : event->order);
    struct pending complete = {
        time, event->duration == IMPORT_ENDLESS ? IMPORT_ENDLESS : time + event->duration,
        event->end_order, site, event->flags & IMPORT_WAS_ABANDONED};
    if (event->kind == IMPORT_SPAN)
        begin_span(nesting, process, thread, complete, event);
    else if (event->kind != IMPORT_ZONE)
        add_point(nesting, process, thread, event, (struct event){time, .site = site});
    else if (begin_zone(nesting, process, thread, complete, event))
        annotate_zone(nesting, process, thread, event, time);
}

static void feed_thread(struct nesting *nesting, struct process_builder *process,
                        struct nesting_thread *thread, int64_t now) {
    for (size_t at = 0; at < thread->waiting.length;) {
        const struct import_event *event = (const void *)(thread->waiting.data + at);
        feed_event(nesting, process, thread, event);
        at += import_event_size(event);
    }
    bytes_clear(&thread->waiting);
    end_zones_before(process, thread, now - 1, UINT64_MAX);
    flush_steps(process, thread);
}

/* Builds the process's waiting events into a batch, and gives that to the sink. No event before
 * @now is still to come. */
static int send_batch(struct nesting *nesting, struct process_builder *process, int64_t now,
                      bool closes_window, struct error *err) {
    for (guint i = process->threads->len; i-- > 0;) {
        struct nesting_thread *thread = process->threads->pdata[i];
        feed_thread(nesting, process, thread, now);
        if (thread->last_time >= now || depth_of(thread) > 0)
            continue;
        builder_end_track(process->builder, thread->track, thread->last_time);
        thread_clear(thread);
        g_ptr_array_remove_index_fast(process->threads, i);
    }
    bool is_last = process->output.end < now;
    CLEANUP(batch_free)
    struct batch *batch = builder_take_batch(process->builder, closes_window || is_last);
    process->output.batch = batch;
    process->waiting_bytes = 0;
    if (is_last)
        process_clear(process);
    return nesting->sink->take(nesting->sink->data, &process->output, err);
}

/* Sends a batch for every process, so that many small processes take no more memory than one large
 * one. */
static int send_all_batches(struct nesting *nesting, int64_t now, struct error *err) {
    size_t window_bytes = nesting->waiting_bytes = 0;
    for (guint i = 0; i < nesting->state->processes->len; i++) {
        struct process_builder *process = &nesting->processes[i];
        if (!process->builder)
            continue;
        bool is_over_budget = window_bytes > WINDOW_BYTES;
        if (process->waiting_bytes || is_over_budget || process->output.end < now)
            TRY(send_batch(nesting, process, now, is_over_budget, err));
        window_bytes += process->builder ? builder_memory(process->builder).window : 0;
    }
    return 0;
}

static int take_event(struct nesting *nesting, const struct import_event *event,
                      struct error *err) {
    const struct import_track *track = nesting->state->tracks->pdata[event->track];
    struct nesting_thread *thread = host_of(nesting, track);
    struct process_builder *process = &nesting->processes[thread->source->process->index];
    int64_t now = event->time + nesting->shift;
    if (G_UNLIKELY(!thread->track))
        start_thread(process, thread, now);
    uint32_t sites_before = builder_site_count(process->builder);
    struct import_event own = *event;
    own.site = site_in(nesting, process, event->site);
    if (G_UNLIKELY(track->is_async) && event->kind == IMPORT_ZONE)
        own.kind = IMPORT_SPAN;
    import_event_append(&thread->waiting, &own, import_event_text(event));
    size_t size = import_event_size(event) + (own.site > sites_before ? WEIGHT_OF_A_SITE : 0);
    if ((process->waiting_bytes += size) >= BATCH_BYTES)
        TRY(send_batch(nesting, process, now, false, err));
    return (nesting->waiting_bytes += size) >= ALL_BATCHES_BYTES
               ? send_all_batches(nesting, now, err)
               : 0;
}

/* Merges the two sorters. If a complete zone and a paired zone begin together on a thread, the
 * longer is the outer, and comes first. */
static bool comes_first(const struct import_event *complete, const struct import_event *other) {
    if (!complete || !other)
        return complete;
    if (complete->time != other->time)
        return complete->time < other->time;
    if (complete->track != other->track)
        return complete->track < other->track;
    return other->kind == IMPORT_ZONE && complete->duration > other->duration;
}

int nest_zones(struct import_state *state, int64_t start, const struct batch_sink *sink,
               const struct import_progress *progress, struct error *err) {
    int64_t first = 0, last = 0, done = 0;
    import_state_range(state, &first, &last);
    CLEANUP(nesting_free)
    struct nesting *nesting = nesting_new(state, sink, start, first, last);
    CLEANUP(sorter_free) struct sorter *complete_zones = STEAL(state->complete_zones);
    CLEANUP(sorter_free) struct sorter *others = STEAL(state->others);
    double count = (double)(sorter_count(complete_zones) + sorter_count(others));
    for (const struct import_event *complete = sorter_next(complete_zones),
                                   *other = sorter_next(others);
         complete || other;) {
        bool takes_complete = comes_first(complete, other);
        const struct import_event *event = takes_complete ? complete : other;
        if (event->time < first || event->time > last)
            state->counts[SKIPPED_TIMES]++;
        else
            TRY(take_event(nesting, event, err));
        if (++done % REPORT_EVERY == 0 && !progress->report("storing", (double)done / count, 0))
            return error_set(err, -EINTR, "interrupted");
        if (takes_complete)
            complete = sorter_next(complete_zones);
        else
            other = sorter_next(others);
    }
    TRY(spill_check(state->spill, err));
    return send_all_batches(nesting, TRACE_MAX_TIME, err);
}
