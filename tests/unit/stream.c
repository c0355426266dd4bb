#include "stream.h"

#include "base/map.h"
#include "store/db/schema.h"

#include <criterion/criterion.h>
#include <stdio.h>

enum { LIVE_TRACKS = 5, ARENA = 7, MAX_STEPS = 700 };

struct writing {
    struct stream *stream;
    uint32_t live[LIVE_TRACKS], last_id;
    uint32_t id; /* the track being written */
    int64_t now;
    int64_t times[MAX_STEPS];
    uint32_t sites[MAX_STEPS], n_steps;
};

static int below(const struct stream *stream, int64_t limit) {
    return g_rand_int_range(stream->random, 0, (gint32)limit);
}

static void commit(const struct stream *stream) {
    struct error err;
    cr_assert_eq(database_commit(stream->database, &err), 0, "%s", err.text);
}

static void flush_steps(struct writing *writing) {
    struct builder *builder = writing->stream->builder;
    g_assert(
        builder_add_steps(builder, builder_track(builder, writing->id),
                          &(struct zone_steps){writing->times, writing->sites, writing->n_steps}));
    writing->n_steps = 0;
}

static void add(struct writing *writing, struct event event) {
    struct stream *stream = writing->stream;
    static const int gaps[] = {1, 1, 20, 300, 300, 100000};
    bool is_usual = stream->shape.is_busy && below(stream, 100);
    event.time = MAX(stream->model.tracks[writing->id].time, writing->now - 50000) +
                 below(stream, is_usual ? 256 : gaps[below(stream, G_N_ELEMENTS(gaps))]);
    writing->now = MAX(writing->now, event.time);
    model_add(&stream->model, writing->id, &event);
    bool in_bulk = event.type <= EVENT_END && (is_usual || below(stream, 8));
    if (!in_bulk || writing->n_steps == MAX_STEPS)
        flush_steps(writing);
    if (in_bulk) {
        writing->times[writing->n_steps] = event.time;
        writing->sites[writing->n_steps++] = event.site;
    } else {
        g_assert(builder_add(stream->builder, builder_track(stream->builder, writing->id), &event));
    }
}

static void add_rare_event(struct writing *writing, uint32_t site) {
    const struct stream *stream = writing->stream;
    const struct model_track *track = &stream->model.tracks[writing->id];
    uint64_t length = (uint64_t)below(stream, 1000000);
    const struct event events[] = {
        {.type = EVENT_PAUSE},
        {.type = EVENT_RESUME},
        {.type = EVENT_RESUME},
        {.type = EVENT_FIBER_LEAVE, .a = 1},
        {.type = EVENT_SPAN_BEGIN, .site = site, .a = length},
        {.type = EVENT_SPAN_END, .site = site, .a = site, .b = length},
        {.type = EVENT_LATE_END, .flags = LATE_AFTER_ABANDON, site, length, length / 3},
        {.type = EVENT_LATE_END, .flags = LATE_WHILE_OPEN, site, length},
        {.type = EVENT_MESSAGE, .flags = 3, site, .text = "a message", (uint32_t)below(stream, 10)},
        {.type = EVENT_ALLOC,
         .site = site,
         .a = UINT64_MAX - length,
         .b = length,
         .stack = site % 2 ? (uint32_t)length : 0},
        {.type = EVENT_ZONE_VALUE, .a = length, .b = length % MAX(track->depth, 1)},
        {.type = EVENT_ABANDON},
        {.type = stream->shape.moves_zones ? EVENT_MOVED : EVENT_ABANDON},
    };
    enum { NEEDING_A_ZONE = 3 };
    add(writing, events[below(stream, G_N_ELEMENTS(events) - (track->depth ? 0 : NEEDING_A_ZONE))]);
}

static void annotate(struct writing *writing, uint32_t site) {
    /* Extras with one attribute, as zone_extras_save() writes them. */
    static const char saved[] = {8, 0, 0, 0, 0, 0, 0, 0, 0, 5, 1, ATTRIBUTE_STRING, 2, 'x', 0};
    const struct stream *stream = writing->stream;
    uint32_t depth = stream->model.tracks[writing->id].depth;
    if (depth && below(stream, 4))
        add(writing, (struct event){.type = EVENT_ZONE_ATTRIBUTE,
                                    ATTRIBUTE_STRING,
                                    site,
                                    .b = (uint64_t)below(stream, depth),
                                    "a value",
                                    (uint32_t)below(stream, 8)});
    else
        add(writing, (struct event){.type = EVENT_SPAN_END,
                                    .site = site,
                                    site,
                                    (uint64_t)below(stream, 1000000),
                                    saved,
                                    sizeof(saved)});
}

static void add_random_event(struct writing *writing) {
    const struct stream *stream = writing->stream;
    const struct model_track *track = &stream->model.tracks[writing->id];
    uint32_t site = 1 + (uint32_t)below(stream, stream->shape.sites);
    if (track->suspended)
        add(writing, (struct event){.type = EVENT_FIBER_ENTER, .a = 1});
    else if (stream->shape.annotates && below(stream, 150) == 0)
        annotate(writing, site);
    else if (stream->shape.amends_zones && track->depth && below(stream, 100) == 0)
        add(writing, (struct event){.type = below(stream, 2) ? EVENT_ZONE_NAME : EVENT_ZONE_COLOR,
                                    .site = site,
                                    .a = site,
                                    .b = (uint64_t)below(stream, track->depth)});
    else if (below(stream, stream->shape.is_busy && !track->paused ? 300 : 7) == 0)
        add_rare_event(writing, site);
    else if (below(stream, MODEL_DEPTH / 2) >= (int)track->depth)
        add(writing, (struct event){.type = EVENT_BEGIN, .site = site});
    else
        add(writing, (struct event){.type = EVENT_END});
}

static uint32_t start_track(struct writing *writing) {
    uint32_t id = ++writing->last_id;
    builder_start_track(writing->stream->builder, id, TRACK_FIBER, id, writing->now);
    return id;
}

static void end_track(const struct writing *writing) {
    struct stream *stream = writing->stream;
    builder_end_track(stream->builder, builder_track(stream->builder, writing->id), writing->now);
    while (stream->model.tracks[writing->id].depth > 0)
        model_add(&stream->model, writing->id, &(struct event){writing->now, EVENT_ABANDON});
}

static void store_batch(struct stream *stream, bool closes_window) {
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(stream->builder, closes_window);
    database_begin_writing(stream->database);
    writer_add_batch(stream->database, stream->process, batch,
                     &(struct process_progress){.state = PROCESS_RUNNING});
    commit(stream);
}

static void restart(struct stream *stream) {
    builder_free(stream->builder);
    stream->builder = builder_new();
    struct error err;
    cr_assert_eq(writer_recover(stream->database, &err), 0, "%s", err.text);
    struct stored_process stored;
    cr_assert(writer_find_process(stream->database, ARENA, &stored, stream->builder));
    cr_assert(stored.can_resume);
    bytes_clear(&stored.reader);
}

static void write_events(struct stream *stream) {
    struct writing writing = {.stream = stream, .now = STREAM_START + 50000};
    for (int i = 0; i < LIVE_TRACKS; i++)
        writing.live[i] = start_track(&writing);
    for (int written = 0, burst; written < stream->shape.events; written += burst) {
        uint32_t *place = &writing.live[below(stream, LIVE_TRACKS)];
        writing.id = *place;
        burst = 1 + below(stream, stream->shape.is_busy ? 1500 : 20);
        for (int i = 0; i < burst; i++)
            add_random_event(&writing);
        flush_steps(&writing);
        if (below(stream, 40) == 0 && writing.last_id + 1 < MODEL_TRACKS) {
            end_track(&writing);
            *place = start_track(&writing);
        }
        if (below(stream, stream->shape.events_per_batch) >= burst)
            continue;
        store_batch(stream, below(stream, 2));
        if (below(stream, 10) == 0)
            restart(stream);
    }
    store_batch(stream, below(stream, 2));
    model_finish(&stream->model);
}

struct stream *stream_new(struct stream_shape shape) {
    struct stream *stream = g_new(struct stream, 1);
    *stream = (struct stream){.shape = shape,
                              .random = g_rand_new_with_seed(shape.seed),
                              .folder = g_dir_make_tmp("profd-unit-XXXXXX", NULL),
                              .builder = builder_new()};
    model_init(&stream->model);
    g_autofree char *path = g_build_filename(stream->folder, "store.db", NULL);
    struct error err;
    cr_assert_eq(database_open_for_writing(&stream->database, path, &err), 0, "%s", err.text);
    EXECUTE(stream->database, "PRAGMA synchronous = OFF");
    database_begin_writing(stream->database);
    int64_t run = writer_start_run(stream->database, &(struct run_start){1, "", STREAM_START});
    stream->process = writer_start_process(
        stream->database, run,
        &(struct process_start){ARENA, .name = "", "", "", STREAM_START, 0, shape.min_duration});
    commit(stream);
    write_events(stream);
    return stream;
}

void stream_free(struct stream *stream) {
    g_autofree char *path = g_strdup(stream->database->path);
    database_free(stream->database);
    remove(path);
    remove(stream->folder);
    g_free(stream->folder);
    builder_free(stream->builder);
    model_clear(&stream->model);
    g_rand_free(stream->random);
    g_free(stream);
}

int64_t stream_random_time(struct stream *stream) {
    GPtrArray *zones = stream->model.zones;
    const struct model_zone *zone = zones->pdata[below(stream, zones->len)];
    int64_t time = below(stream, 2) ? zone->start : zone->end;
    return MIN(time + (below(stream, 2) ? below(stream, 3) - 1 : below(stream, 50000)),
               stream->model.end);
}

struct catalog *stream_select(struct stream *stream, int64_t since, int64_t until) {
    struct filter filter = {.since = {since != 0, false, since - STREAM_START},
                            .until = {until != TRACE_MAX_TIME, false, until - STREAM_START}};
    struct catalog *catalog;
    struct error err;
    cr_assert_eq(catalog_new(&catalog, stream->database, &filter, &err), 0, "%s", err.text);
    return catalog;
}
