/* random-slices STORE SEED [BLOCKS]: writes one process with random events of every kind that a
 * timeline draws beside zones, mistakes included. Calm times and bursts take turns, and each
 * track's events reach the store at their own pace. The daemon's index jobs run during the first
 * three quarters. Half way come BLOCKS allocations that are never freed. */
#include "analysis/index_job.h"
#include "base/map.h"
#include "store/db/schema.h"
#include "store/write/writer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCHES = 6000, BURST_EVERY = 1500, BURST_EVENTS = 9000, BATCHES_A_WINDOW = 100 };
enum { THREADS = 3, FIBER = 4, SAMPLED = 5, TRACKS = 6, SITES = 4, FUNCTIONS = 3 };
#define START INT64_C(1000000000000)

struct writing {
    GRand *random;
    struct database *database;
    struct builder *builder;
    GHashTable *given_up;
    int64_t process, time;
    GArray *waiting[TRACKS]; /* the events that each track has not had stored */
    GArray *spans;           /* the begins of the open ones */
    uint32_t fiber_runner, paths[FUNCTIONS];
};

static uint32_t below(struct writing *writing, uint32_t limit) {
    return (uint32_t)g_rand_int_range(writing->random, 0, (gint32)limit);
}

static uint32_t id_of(uint32_t track) {
    return track == SAMPLED ? TRACK_FIRST_SAMPLED : track;
}

static void add(struct writing *writing, uint32_t track, struct event event) {
    event.time = writing->time;
    g_array_append_val(writing->waiting[track], event);
}

static struct event next_span_step(struct writing *writing, uint32_t site) {
    GArray *spans = writing->spans;
    if (below(writing, 30) == 0)
        return (struct event){.type = EVENT_LATE_END,
                              LATE_ALLOWED,
                              site,
                              below(writing, (uint32_t)MIN(writing->time - START, 1 << 27))};
    if (below(writing, 24) >= spans->len) {
        struct event begin = {writing->time, EVENT_SPAN_BEGIN, .site = site,
                              (uint64_t)writing->time};
        g_array_append_val(spans, begin);
        return begin;
    }
    /* Mostly a new one, so that some last long. */
    guint which = spans->len - 1 - below(writing, 1 + below(writing, spans->len));
    struct event begin = g_array_index(spans, struct event, which);
    g_array_remove_index(spans, which);
    return (struct event){.type = EVENT_SPAN_END,
                          .site = begin.site,
                          begin.a,
                          (uint64_t)(writing->time - begin.time)};
}

static struct event next_plot(struct writing *writing, uint32_t site) {
    struct event event = {.type = EVENT_PLOT, .site = site, .a = below(writing, 1000)};
    double value = below(writing, 20) ? g_rand_double(writing->random) - 0.5 : NAN;
    if (site % 2) {
        event.flags = PLOT_IS_DOUBLE;
        memcpy(&event.a, &value, sizeof(value));
    }
    return event;
}

static void add_random_event(struct writing *writing, bool is_early) {
    static const uint8_t lock_steps[] = {LOCK_WAITING,  LOCK_WAITING | LOCK_SHARED,
                                         LOCK_ACQUIRED, LOCK_ACQUIRED | LOCK_SHARED,
                                         LOCK_FAILED,   LOCK_RELEASED,
                                         LOCK_RELEASED, LOCK_RELEASED};
    uint32_t track = 1 + below(writing, THREADS), kind = below(writing, 14);
    /* The last name falls silent, but for its locks, spans and instants. */
    uint32_t site = 1 + below(writing, SITES), lasting = site - (site == SITES && !is_early);
    struct event event = {.site = site};
    if (kind < 2) {
        event = next_span_step(writing, site);
    } else if (kind < 5) {
        event = (struct event){.type = EVENT_LOCK,
                               lock_steps[below(writing, G_N_ELEMENTS(lock_steps))],
                               site,
                               site == 3 ? 1 : site};
    } else if (kind < 7) {
        event = (struct event){.type = EVENT_FRAME, (uint8_t)below(writing, 3), lasting};
    } else if (kind == 7) {
        event = next_plot(writing, lasting);
    } else if (kind == 8) {
        event = (struct event){.type = below(writing, 2) ? EVENT_ALLOC : EVENT_FREE,
                               .site = lasting,
                               1 + below(writing, 50)};
        event.b = event.type == EVENT_ALLOC ? event.a : 0;
    } else if (kind == 9) {
        event.type = below(writing, 3) ? EVENT_MESSAGE : EVENT_FLOW;
        event.flags = (uint8_t)below(writing, event.type == EVENT_FLOW ? 3 : SEVERITY_FATAL + 1);
        event.a = event.type == EVENT_FLOW ? below(writing, 9) : 0;
    } else if (kind == 10) {
        uint32_t *runner = &writing->fiber_runner;
        event = (struct event){
            .type = *runner ? EVENT_FIBER_LEAVE : EVENT_FIBER_ENTER, .site = 1, *runner ?: track};
        *runner = *runner ? 0 : track;
        track = FIBER;
    } else {
        event = kind == 11
                    ? (struct event){.type = EVENT_SAMPLE,
                                     .a = 1000,
                                     writing->paths[below(writing, FUNCTIONS)]}
                    : (struct event){.type = EVENT_SCHEDULE, (uint8_t)below(writing, CPU_STATES)};
        track = SAMPLED;
    }
    add(writing, track, event);
}

static void store_batch(struct writing *writing, int number) {
    bool is_last = number == BATCHES - 1;
    atomic_bool stop = false;
    for (uint32_t track = 1; track < TRACKS; track++) {
        /* One thread is now and then late by far more than the outlines wait. */
        if (!is_last && (below(writing, 4) == 0 || (track == 1 && number % 1000 > 600)))
            continue;
        ARRAY_FOR_EACH(const struct event, event, writing->waiting[track])
            if (!builder_add(writing->builder, builder_track(writing->builder, id_of(track)),
                             event))
                abort();
        g_array_set_size(writing->waiting[track], 0);
    }
    bool closes_window = number % BATCHES_A_WINDOW == BATCHES_A_WINDOW - 1;
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(writing->builder, closes_window);
    writer_add_batch(
        writing->database, writing->process, batch,
        &(struct process_progress){.state = is_last ? PROCESS_EXITED : PROCESS_RUNNING});
    struct index_job *job =
        closes_window && number < BATCHES / 4 * 3
            ? index_job_new(writing->database, writing->process, writing->given_up)
            : NULL;
    if (job) {
        index_job_run(job, writing->database, &stop);
        index_job_store(job, writing->database);
    }
    index_job_free(job);
}

static void start_process(struct writing *writing) {
    int64_t run = writer_start_run(writing->database, &(struct run_start){1, "random", START});
    writing->process = writer_start_process(
        writing->database, run, &(struct process_start){.pid = 1, 1, "random", "", "", START});
    for (uint32_t site = 1; site <= SITES; site++)
        builder_site(writing->builder,
                     &(struct site_source){site, {&"abac"[site - 1], 1}, .line = site});
    for (uint32_t track = 1; track < TRACKS; track++) {
        builder_start_track(writing->builder, id_of(track),
                            track == SAMPLED ? TRACK_SAMPLED
                            : track == FIBER ? TRACK_FIBER
                                             : TRACK_THREAD,
                            track == SAMPLED ? 1 : track, START);
        writing->waiting[track] = g_array_new(FALSE, FALSE, sizeof(struct event));
    }
    struct frame_writer *frames = builder_stack_frames(writing->builder);
    static const char *const names[FUNCTIONS] = {"parse", "solve", "print"};
    for (int i = 0; i < FUNCTIONS; i++) {
        uint32_t frame = frame_writer_add(frames, &(struct stack_frame){names[i], "", ""});
        writing->paths[i] = frame_writer_add_path(frames, &frame, &(uint32_t){1});
    }
}

static void write_events(struct writing *writing, uint64_t blocks) {
    start_process(writing);
    for (int batch = 0; batch < BATCHES; batch++) {
        bool is_burst = batch % BURST_EVERY == BURST_EVERY / 2;
        for (int i = is_burst ? BURST_EVENTS : 3; i > 0; i--) {
            writing->time += 1 + below(writing, 1U << below(writing, is_burst ? 16 : 27));
            add_random_event(writing, batch < BATCHES / 5);
        }
        for (uint64_t block = 0; batch == BATCHES / 2 && block < blocks; block++) {
            writing->time += 100;
            add(writing, 2,
                (struct event){.type = EVENT_ALLOC, .site = 1, 100 + block, 100 + block});
        }
        if (batch % 1000 == 500)
            add(writing, 2, (struct event){.type = EVENT_LOSS, LOSS_LOCKS, .a = 7, 1000000});
        store_batch(writing, batch);
    }
}

int main(int argc, char **argv) {
    static struct writing writing = {.time = START};
    struct error err = {"usage: random-slices STORE SEED [BLOCKS]"};
    if (argc < 3 || database_open_for_writing(&writing.database, argv[1], &err) < 0)
        return puts(err.text), 1;
    writing.random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
    writing.builder = builder_new();
    writing.given_up = map_new(NULL);
    writing.spans = g_array_new(FALSE, FALSE, sizeof(struct event));
    database_begin_writing(writing.database);
    write_events(&writing, argc > 3 ? strtoull(argv[3], NULL, 10) : 0);
    if (database_commit(writing.database, &err) < 0)
        return puts(err.text), 1;
    database_make_portable(writing.database);
    database_free(writing.database);
    return 0;
}
