#include "formats/import/nesting.h"

#include "base/map.h"

#include <errno.h>

/* A batch is one short transaction, and bounds what a builder grows by before it is looked at. */
enum { BATCH_BYTES = 4 << 20, SWEEP_BYTES = 16 << 20, WINDOW_BYTES = 32 << 20 };
/* A new site is a row, so it fills a batch as much as this many bytes of marks. */
enum { WEIGHT_OF_A_SITE = 1024 };
enum { HEAR_EVERY = 1 << 14, MOST_STEPS = 256 };
/* The unit of Chrome's format, and so the most that rounding moves the end of a slice. */
enum { ROUNDING_NS = 1000 };

/* A zone or a span that has begun. */
struct pending {
    int64_t start, end;
    uint64_t order; /* a zone's end's place in the file; a span's id */
    uint32_t site;
    bool is_abandoned;
};

struct thread {
    const struct intake_track *source;
    struct track *track; /* NULL before its first mark and after its last */
    int64_t last_time;
    /* Marks wait here for their batch, since a builder is quicker given one track at a time. */
    struct bytes waiting;
    struct bytes zones; /* a stack of struct pending */
    GSequence *spans;   /* the same, by their ends; NULL until it has one */
};

struct program {
    struct delivery delivery;
    int64_t stored_as;
    size_t waiting_bytes;
    struct steps *steps;     /* the nesting's */
    struct builder *builder; /* NULL before its first mark and after its last */
    GPtrArray *threads;      /* those that have a track */
};

struct nesting {
    struct intake *intake;
    const struct receiver *receiver;
    int64_t shift;
    struct thread *threads;
    struct program *programs;
    uint64_t spans_begun;
    size_t waiting_bytes;
    struct known_site {
        const struct program *program; /* the last to use it */
        uint32_t number;
    } * sites;
    struct steps steps; /* of the thread that is being fed, not yet given to its builder */
    int64_t step_times[MOST_STEPS];
    uint32_t step_sites[MOST_STEPS];
};

static void thread_clear(struct thread *thread) {
    bytes_clear(&thread->waiting);
    bytes_clear(&thread->zones);
    g_clear_pointer(&thread->spans, g_sequence_free);
    thread->track = NULL;
}

static void program_clear(struct program *program) {
    g_clear_pointer(&program->builder, builder_free);
    g_clear_pointer(&program->threads, g_ptr_array_unref);
}

static void nesting_free(struct nesting *nesting) {
    for (guint i = 0; i < nesting->intake->tracks->len; i++)
        thread_clear(&nesting->threads[i]);
    for (guint i = 0; i < nesting->intake->processes->len; i++)
        program_clear(&nesting->programs[i]);
    g_free(nesting->threads);
    g_free(nesting->programs);
    g_free(nesting->sites);
    g_free(nesting);
}
DEFINE_CLEANUP(struct nesting *, nesting_free)

static struct thread *host_of(const struct nesting *nesting, const struct intake_track *track) {
    return &nesting->threads[track->host ? track->host->index : track->index];
}

static struct nesting *nesting_new(struct intake *intake, const struct receiver *receiver,
                                   int64_t start, int64_t first, int64_t last) {
    struct nesting *nesting = g_new(struct nesting, 1);
    *nesting = (struct nesting){intake, receiver, start - first,
                                g_new0(struct thread, intake->tracks->len + 1),
                                g_new0(struct program, intake->processes->len + 1)};
    nesting->sites = g_new0(struct known_site, intake->sites->len);
    nesting->steps = (struct steps){nesting->step_times, nesting->step_sites};
    POINTERS_FOR_EACH(const struct intake_track, track, intake->tracks) {
        nesting->threads[track->index].source = track;
        if (track->last_time < first)
            continue;
        struct thread *host = host_of(nesting, track);
        host->last_time = MAX(host->last_time, MIN(track->last_time, last) + nesting->shift);
        const struct intake_process *process = track->host ? track->host->process : track->process;
        struct program *program = &nesting->programs[process->index];
        program->steps = &nesting->steps;
        program->delivery =
            (struct delivery){intake, process, .end = MAX(program->delivery.end, host->last_time),
                              .stored_as = &program->stored_as};
    }
    return nesting;
}

static void flush_steps(struct program *program, struct thread *thread) {
    bool fit = builder_add_steps(program->builder, thread->track, program->steps);
    g_warn_if_fail(fit);
    program->steps->count = 0;
}

/* A @site of 0 is an end. */
static void add_step(struct program *program, struct thread *thread, int64_t time, uint32_t site) {
    struct steps *steps = program->steps;
    steps->times[steps->count] = time;
    steps->sites[steps->count] = site;
    if (++steps->count == MOST_STEPS)
        flush_steps(program, thread);
}

static void add_event(struct program *program, struct thread *thread, const struct event *event) {
    flush_steps(program, thread);
    bool fits = builder_add(program->builder, thread->track, event);
    g_warn_if_fail(fits);
}

static uint32_t depth_of(const struct thread *thread) {
    return (uint32_t)(thread->zones.length / sizeof(struct pending));
}

static struct pending *innermost(const struct thread *thread) {
    return depth_of(thread) ? (struct pending *)thread->zones.data + depth_of(thread) - 1 : NULL;
}

static void end_spans_by(struct program *program, struct thread *thread, int64_t time) {
    while (thread->spans && !g_sequence_is_empty(thread->spans)) {
        GSequenceIter *first = g_sequence_get_begin_iter(thread->spans);
        const struct pending *span = g_sequence_get(first);
        if (span->end > time)
            return;
        add_event(program, thread,
                  &(struct event){span->end, EVENT_SPAN_END, .site = span->site, .a = span->order,
                                  .b = (uint64_t)(span->end - span->start)});
        g_sequence_remove(first);
    }
}

/* Ends what is over before an event at @time. Of zones that end just then, those stay open whose
 * ends come after @order in the file. */
static void catch_up(struct program *program, struct thread *thread, int64_t time, uint64_t order) {
    for (const struct pending *zone;
         (zone = innermost(thread)) &&
         (zone->end < time || (zone->end == time && zone->order <= order));
         thread->zones.length -= sizeof(*zone)) {
        end_spans_by(program, thread, zone->end);
        if (zone->is_abandoned)
            add_event(program, thread, &(struct event){zone->end, EVENT_ABANDON});
        else
            add_step(program, thread, zone->end, 0);
    }
    end_spans_by(program, thread, time);
}

static int compare_ends(const void *first, const void *second, void *data) {
    (void)data;
    const struct pending *a = first, *b = second;
    return a->end != b->end ? (a->end > b->end) - (a->end < b->end)
                            : (a->order < b->order) - (a->order > b->order);
}

static void begin_span(struct nesting *nesting, struct program *program, struct thread *thread,
                       struct pending span) {
    span.order = ++nesting->spans_begun;
    add_event(program, thread,
              &(struct event){span.start, EVENT_SPAN_BEGIN, .site = span.site, .a = span.order});
    nesting->intake->counts[IMPORTED_SPANS]++;
    nesting->intake->counts[REPAIRED_UNENDED] += span.end == MARK_ENDLESS;
    if (span.end == MARK_ENDLESS)
        return;
    if (!thread->spans)
        thread->spans = g_sequence_new(g_free);
    g_sequence_insert_sorted(thread->spans, g_memdup2(&span, sizeof(span)), compare_ends, NULL);
}

static void note_zone(struct program *program, struct thread *thread, const struct mark *mark,
                      int64_t time) {
    uint64_t depth = depth_of(thread) - 1;
    if (mark->text_length)
        add_event(program, thread,
                  &(struct event){time, EVENT_ZONE_TEXT, .b = depth, .text = mark_text(mark),
                                  .text_length = mark->text_length});
    if (mark->flags & MARK_HAS_VALUE)
        add_event(program, thread,
                  &(struct event){time, EVENT_ZONE_VALUE, .a = mark->value, .b = depth});
    if (mark->color)
        add_event(program, thread,
                  &(struct event){time, EVENT_ZONE_COLOR, .a = mark->color, .b = depth});
}

/* Writers round a slice's start and its duration separately, so the slice can end just after its
 * parent ends, or just after the next slice begins. Trims whichever end has to move less. An end
 * that was an event of its own, and so has an order, has no such error. */
static void undo_rounding(struct nesting *nesting, struct program *program, struct thread *thread,
                          struct pending *zone) {
    for (struct pending *outer; (outer = innermost(thread)) && zone->end > outer->end;) {
        int64_t inside = outer->end - zone->start, outside = zone->end - outer->end;
        if (inside < outside && inside <= ROUNDING_NS && !outer->order) {
            outer->end = zone->start;
            catch_up(program, thread, zone->start, UINT64_MAX);
        } else if (outside <= ROUNDING_NS && !(outer->order && zone->order)) {
            zone->end = outer->end;
        } else {
            return;
        }
        nesting->intake->counts[REPAIRED_ROUNDING]++;
    }
}

/* Returns false if the zone could not nest, and became a span. */
static bool begin_zone(struct nesting *nesting, struct program *program, struct thread *thread,
                       struct pending zone, unsigned flags) {
    int64_t *counts = nesting->intake->counts;
    undo_rounding(nesting, program, thread, &zone);
    const struct pending *outer = innermost(thread);
    int64_t limit = outer ? outer->end : MARK_ENDLESS;
    if (flags & MARK_WAS_OPEN && zone.end >= program->delivery.end && limit == MARK_ENDLESS)
        zone.end = MARK_ENDLESS;
    if ((zone.end > limit && zone.end != MARK_ENDLESS) || depth_of(thread) == TRACK_MAX_DEPTH) {
        counts[REPAIRED_OVERLAPS]++;
        begin_span(nesting, program, thread, zone);
        return false;
    }
    if (zone.end > limit) {
        counts[REPAIRED_ABANDONED]++;
        zone = (struct pending){zone.start, limit, outer->order, zone.site, true};
    }
    counts[IMPORTED_ZONES]++;
    counts[REPAIRED_UNENDED] += zone.end == MARK_ENDLESS;
    bytes_add(&thread->zones, &zone, sizeof(zone));
    add_step(program, thread, zone.start, zone.site);
    return true;
}

static void start_thread(struct program *program, struct thread *thread, int64_t time) {
    if (!program->builder) {
        program->builder = builder_new();
        program->threads = g_ptr_array_new();
        program->delivery.start = time;
    }
    const struct intake_track *source = thread->source;
    /* Track 0 is the daemon's. */
    uint32_t id = source->index + 1;
    thread->track = builder_start_track(program->builder, id, source->kind, source->tid, time);
    if (source->name)
        builder_name_track(program->builder, id, text_of(source->name), true);
    g_ptr_array_add(program->threads, thread);
}

static void add_point(struct nesting *nesting, struct program *program, struct thread *thread,
                      const struct mark *mark, struct event event) {
    static const struct {
        uint8_t type, count;
    } kinds[] = {[MARK_PLOT] = {EVENT_PLOT, IMPORTED_PLOTS},
                 [MARK_MESSAGE] = {EVENT_MESSAGE, IMPORTED_MESSAGES},
                 [MARK_FLOW] = {EVENT_FLOW, IMPORTED_FLOWS},
                 [MARK_LOSS] = {EVENT_LOSS}};
    nesting->intake->counts[kinds[mark->kind].count] += mark->kind != MARK_LOSS;
    event.type = kinds[mark->kind].type;
    event.flags = mark->flags;
    event.a = mark->value;
    event.text = mark_text(mark);
    event.text_length = mark->text_length;
    add_event(program, thread, &event);
}

static uint32_t site_in(struct nesting *nesting, struct program *program, uint32_t site) {
    struct known_site *known = &nesting->sites[site];
    if (G_UNLIKELY(known->program != program) && site)
        *known = (struct known_site){
            program, builder_site(program->builder, &g_array_index(nesting->intake->sites,
                                                                   struct site_source, site))};
    return known->number;
}

static void feed_mark(struct nesting *nesting, struct program *program, struct thread *thread,
                      const struct mark *mark) {
    int64_t time = mark->time + nesting->shift;
    uint32_t site = mark->site;
    catch_up(program, thread, time,
             mark->kind == MARK_ZONE && mark->duration > 0 ? UINT64_MAX : mark->order);
    struct pending whole = {time,
                            mark->duration == MARK_ENDLESS ? MARK_ENDLESS : time + mark->duration,
                            mark->end_order, site, mark->flags & MARK_WAS_ABANDONED};
    if (mark->kind == MARK_SPAN)
        begin_span(nesting, program, thread, whole);
    else if (mark->kind != MARK_ZONE)
        add_point(nesting, program, thread, mark, (struct event){time, .site = site});
    else if (begin_zone(nesting, program, thread, whole, mark->flags))
        note_zone(program, thread, mark, time);
}

static void feed_thread(struct nesting *nesting, struct program *program, struct thread *thread,
                        int64_t now) {
    for (size_t at = 0; at < thread->waiting.length;) {
        const struct mark *mark = (const void *)(thread->waiting.data + at);
        feed_mark(nesting, program, thread, mark);
        at += mark_size(mark);
    }
    bytes_clear(&thread->waiting);
    catch_up(program, thread, now - 1, UINT64_MAX);
    flush_steps(program, thread);
}

/* No mark before @now is still to come. */
static int deliver(struct nesting *nesting, struct program *program, int64_t now,
                   bool closes_window, struct error *err) {
    for (guint i = program->threads->len; i-- > 0;) {
        struct thread *thread = program->threads->pdata[i];
        feed_thread(nesting, program, thread, now);
        if (thread->last_time >= now || depth_of(thread) > 0)
            continue;
        builder_end_track(program->builder, thread->track, thread->last_time);
        thread_clear(thread);
        g_ptr_array_remove_index_fast(program->threads, i);
    }
    bool is_last = program->delivery.end < now;
    CLEANUP(batch_free)
    struct batch *batch = builder_take_batch(program->builder, closes_window || is_last);
    program->delivery.batch = batch;
    program->waiting_bytes = 0;
    if (is_last)
        program_clear(program);
    return nesting->receiver->take(nesting->receiver->data, &program->delivery, err);
}

/* Keeps many small processes within the memory that one large one may take. */
static int sweep(struct nesting *nesting, int64_t now, struct error *err) {
    size_t window_bytes = nesting->waiting_bytes = 0;
    for (guint i = 0; i < nesting->intake->processes->len; i++) {
        struct program *program = &nesting->programs[i];
        if (!program->builder)
            continue;
        bool is_over_budget = window_bytes > WINDOW_BYTES;
        if (program->waiting_bytes || is_over_budget || program->delivery.end < now)
            TRY(deliver(nesting, program, now, is_over_budget, err));
        window_bytes += program->builder ? builder_memory(program->builder).window : 0;
    }
    return 0;
}

static int take_mark(struct nesting *nesting, const struct mark *mark, struct error *err) {
    const struct intake_track *track = nesting->intake->tracks->pdata[mark->track];
    struct thread *thread = host_of(nesting, track);
    struct program *program = &nesting->programs[thread->source->process->index];
    int64_t now = mark->time + nesting->shift;
    if (G_UNLIKELY(!thread->track))
        start_thread(program, thread, now);
    uint32_t sites_before = builder_site_count(program->builder);
    struct mark own = *mark;
    own.site = site_in(nesting, program, mark->site);
    if (G_UNLIKELY(track->is_async) && mark->kind == MARK_ZONE) {
        own.kind = MARK_SPAN;
        nesting->intake->counts[SKIPPED_SPAN_ARGUMENTS] +=
            mark->text_length || mark->color || mark->flags & MARK_HAS_VALUE;
    }
    mark_append(&thread->waiting, &own, mark_text(mark));
    size_t size = mark_size(mark) + (own.site > sites_before ? WEIGHT_OF_A_SITE : 0);
    if ((program->waiting_bytes += size) >= BATCH_BYTES)
        TRY(deliver(nesting, program, now, false, err));
    return (nesting->waiting_bytes += size) >= SWEEP_BYTES ? sweep(nesting, now, err) : 0;
}

/* Of two zones that begin together on a thread, one with a duration and one with an end of its
 * own, the longer is the outer. */
static bool comes_first(const struct mark *whole, const struct mark *other) {
    if (!whole || !other)
        return whole;
    if (whole->time != other->time)
        return whole->time < other->time;
    if (whole->track != other->track)
        return whole->track < other->track;
    return other->kind == MARK_ZONE && whole->duration > other->duration;
}

int nesting_run(struct intake *intake, int64_t start, const struct receiver *receiver,
                const struct import_watcher *watcher, struct error *err) {
    int64_t first = 0, last = 0, done = 0;
    intake_range(intake, &first, &last);
    CLEANUP(nesting_free)
    struct nesting *nesting = nesting_new(intake, receiver, start, first, last);
    CLEANUP(sorter_free) struct sorter *wholes = STEAL(intake->wholes);
    CLEANUP(sorter_free) struct sorter *others = STEAL(intake->others);
    double count = (double)(sorter_count(wholes) + sorter_count(others));
    for (const struct mark *whole = sorter_next(wholes), *other = sorter_next(others);
         whole || other;) {
        bool takes_whole = comes_first(whole, other);
        const struct mark *mark = takes_whole ? whole : other;
        if (mark->time < first || mark->time > last)
            intake->counts[SKIPPED_TIMES]++;
        else
            TRY(take_mark(nesting, mark, err));
        if (++done % HEAR_EVERY == 0 && !watcher->hear("storing", (double)done / count, 0))
            return error_set(err, -EINTR, "interrupted");
        if (takes_whole)
            whole = sorter_next(wholes);
        else
            other = sorter_next(others);
    }
    TRY(spill_check(intake->spill, err));
    return sweep(nesting, TRACE_MAX_TIME, err);
}
