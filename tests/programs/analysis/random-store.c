/* random-store STORE SEED [BLOCKS [DEPTH]]: writes one process of random paired events inside
 * random zones, mistakes included, with tracker snapshots. Events are 1 us apart, and each thread's
 * reach the store at their own pace. Half way come BLOCKS allocations that are never freed, and
 * DEPTH nested zones that each allocate the same block. */
#include "analysis/index_job.h"
#include "base/map.h"
#include "store/db/schema.h"
#include "store/write/writer.h"

#include <stdio.h>
#include <stdlib.h>

enum { EVENTS = 4000, THREADS = 3, FIBERS = 2, SITES = 6, START = 1000000000, STEP_NS = 1000 };

struct writing {
    GRand *random;
    struct database *database;
    struct builder *builder;
    int64_t process, time;
    GArray *waiting[THREADS + FIBERS + 1]; /* the events that each track has not had stored */
    uint32_t depths[THREADS + 1], thread_of[FIBERS];
    GArray *spans; /* the begins of the open ones */
};

static uint32_t below(struct writing *writing, uint32_t limit) {
    return (uint32_t)g_rand_int_range(writing->random, 0, (gint32)limit);
}

static void add(struct writing *writing, uint32_t track, struct event event) {
    event.time = writing->time;
    g_array_append_val(writing->waiting[track], event);
}

static void add_span_step(struct writing *writing, uint32_t thread, uint32_t site) {
    GArray *spans = writing->spans;
    if (spans->len == 0 || below(writing, 20) > 8) {
        struct event begin = {writing->time, EVENT_SPAN_BEGIN, .site = site,
                              (uint64_t)writing->time};
        g_array_append_val(spans, begin);
        return add(writing, thread, begin);
    }
    guint which = below(writing, spans->len);
    const struct event *begin = &g_array_index(spans, struct event, which);
    add(writing, thread,
        (struct event){.type = EVENT_SPAN_END,
                       .site = begin->site,
                       begin->a,
                       (uint64_t)(writing->time - begin->time)});
    g_array_remove_index_fast(spans, which);
}

static void add_fiber_step(struct writing *writing, uint32_t thread) {
    uint32_t fiber = below(writing, FIBERS), *runner = &writing->thread_of[fiber];
    add(writing, THREADS + 1 + fiber,
        (struct event){.type = *runner ? EVENT_FIBER_LEAVE : EVENT_FIBER_ENTER,
                       .site = 1 + fiber,
                       *runner ?: thread});
    *runner = *runner ? 0 : thread;
}

static void add_random_event(struct writing *writing) {
    static const uint8_t lock_steps[] = {LOCK_WAITING,  LOCK_WAITING | LOCK_SHARED,
                                         LOCK_ACQUIRED, LOCK_ACQUIRED | LOCK_SHARED,
                                         LOCK_FAILED,   LOCK_RELEASED,
                                         LOCK_RELEASED, LOCK_MARK};
    uint32_t thread = 1 + below(writing, THREADS), site = 1 + below(writing, SITES);
    uint32_t kind = below(writing, 11), *depth = &writing->depths[thread];
    struct event event = {.site = site, .a = 1 + below(writing, 6)};
    if (kind == 0)
        return add_span_step(writing, thread, site);
    if (kind == 1)
        return add_fiber_step(writing, thread);
    if (kind < 4) {
        event.type = below(writing, 4) >= *depth ? EVENT_BEGIN : EVENT_END;
        *depth += event.type == EVENT_BEGIN ? 1 : -1;
    } else if (kind < 7) {
        event.type = EVENT_LOCK;
        event.stack = site % 2;
        event.flags = lock_steps[below(writing, G_N_ELEMENTS(lock_steps))];
    } else if (kind < 9) {
        event.type = kind == 7 ? EVENT_FRAME : EVENT_FLOW;
        event.flags = (uint8_t)below(writing, 3);
        /* One name starts a flow only at the beginning. */
        if (kind == 8 && site == 4 && writing->time > START + EVENTS / 10 * STEP_NS)
            event.flags = FLOW_FINISH;
    } else {
        event.type = kind == 9 ? EVENT_ALLOC : EVENT_FREE;
        event.b = kind == 9 ? below(writing, 1000) : 0;
    }
    add(writing, thread, event);
}

static int commit(void *database, struct error *err) {
    return database_commit(database, err);
}

static int store_batch(struct writing *writing, bool is_last, struct error *err) {
    for (uint32_t track = 1; track <= THREADS + FIBERS; track++) {
        if (!is_last && below(writing, 4) == 0)
            continue;
        ARRAY_FOR_EACH(const struct event, event, writing->waiting[track])
            if (!builder_add(writing->builder, builder_track(writing->builder, track), event))
                abort();
        g_array_set_size(writing->waiting[track], 0);
    }
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(writing->builder, true);
    database_begin_writing(writing->database);
    /* As if the window were large, so that its snapshot is worth the room. */
    EXECUTE(writing->database, "UPDATE process SET unsummarised_bytes = 30000");
    writer_add_batch(writing->database, writing->process, batch,
                     &(struct process_progress){.state = PROCESS_EXITED});
    TRY(database_commit(writing->database, err));
    return index_jobs_do_all(writing->database, 0, commit, writing->database, err);
}

static void start_process(struct writing *writing) {
    int64_t run = writer_start_run(writing->database, &(struct run_start){1, "random", START});
    writing->process = writer_start_process(
        writing->database, run, &(struct process_start){.pid = 1, 1, "random", "", "", START});
    /* The last two sites have the names of the first two. */
    for (uint32_t site = 1; site <= SITES; site++)
        builder_site(writing->builder,
                     &(struct site_source){site, {&"abcdab"[site - 1], 1}, .line = site});
    for (uint32_t track = 1; track <= THREADS + FIBERS; track++) {
        builder_start_track(writing->builder, track, track <= THREADS ? TRACK_THREAD : TRACK_FIBER,
                            track, START);
        writing->waiting[track] = g_array_new(FALSE, FALSE, sizeof(struct event));
    }
}

static void add_burst(struct writing *writing, uint64_t blocks, uint64_t depth) {
    for (uint64_t block = 0; block < blocks; block++)
        add(writing, 1, (struct event){.type = EVENT_ALLOC, .site = 1, 16 * (block + 1), 1});
    for (uint64_t level = 0; level < depth; level++) {
        add(writing, 1, (struct event){.type = EVENT_BEGIN, .site = 1 + below(writing, SITES)});
        add(writing, 1, (struct event){.type = EVENT_ALLOC, .site = 1, 1, 1});
    }
    for (uint64_t level = 0; level < depth; level++)
        add(writing, 1, (struct event){.type = EVENT_END});
}

static int write_events(struct writing *writing, uint64_t blocks, uint64_t depth,
                        struct error *err) {
    start_process(writing);
    for (int i = 0; i < EVENTS; i++) {
        writing->time += STEP_NS;
        add_random_event(writing);
        if (i == EVENTS / 2)
            add_burst(writing, blocks, depth);
        if (below(writing, 40) == 0)
            TRY(store_batch(writing, false, err));
    }
    return store_batch(writing, true, err);
}

int main(int argc, char **argv) {
    static struct writing writing = {.time = START};
    struct error err = {"usage: random-store STORE SEED [BLOCKS [DEPTH]]"};
    if (argc < 3 || database_open_for_writing(&writing.database, argv[1], &err) < 0)
        return puts(err.text), 1;
    writing.random = g_rand_new_with_seed((guint32)strtoul(argv[2], NULL, 10));
    writing.builder = builder_new();
    writing.spans = g_array_new(FALSE, FALSE, sizeof(struct event));
    if (write_events(&writing, argc > 3 ? strtoull(argv[3], NULL, 10) : 0,
                     argc > 4 ? strtoull(argv[4], NULL, 10) : 0, &err) < 0)
        return puts(err.text), 1;
    database_make_portable(writing.database);
    database_free(writing.database);
    return 0;
}
