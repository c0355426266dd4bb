#include "collect/collector.h"

#include "base/map.h"
#include "collect/pass.h"
#include "store/db/schema.h"

#include <errno.h>

enum {
    RING_POLL_MS = 5,
    POLLED_PASS_MS = 100, /* between passes, while polls find no backlog to read */
    FOLLOWED_POLL_MS = 20,
    QUIET_POLL_MS = 500,
    EMPTY_POLL_MS = 8000,
    RETRY_MS = 250,
};

struct collector_request {
    bool syncs, done;
    void (*run)(const struct collector_state *state, void *data);
    void *data;
};

static void on_timer(uv_timer_t *timer);

/* How long a growing backlog may be left: until it will be worth a commit at its present rate, but
 * not so long that a sudden burst could fill a small arena. */
static uint64_t busy_poll_ms(const struct producer *producer, uint64_t threshold) {
    enum { BURST_BYTES_PER_MS = 128 << 10 };
    uint64_t until_due = (threshold - producer->unread) / (producer->growth_per_ms + 1);
    return CLAMP(MIN(until_due, threshold / BURST_BYTES_PER_MS), 1, RING_POLL_MS);
}

/* What is left of @interval_ms since the last pass, or of a shorter one that maintenance or the
 * watchdog has asked for. */
static uint64_t ms_until_pass(struct collector *collector, uint64_t interval_ms, int64_t now) {
    uint64_t asked_ms = MIN(collector->maintenance_wait_ms, atomic_load(&collector->pulse_ms));
    uint64_t wait_ms = MIN(interval_ms, asked_ms);
    return wait_ms - MIN(wait_ms, (uint64_t)(now - collector->passed) / 1000000);
}

/* Busy rings are polled, which costs their threads nothing. Quiet ones are asked to wake us. */
static void schedule(struct collector *collector, int64_t now) {
    uint64_t wait_ms = ms_until_pass(collector, EMPTY_POLL_MS, now);
    uint64_t quiet_ms = atomic_load(&collector->followers) ? FOLLOWED_POLL_MS : QUIET_POLL_MS;
    if (collector->is_behind)
        wait_ms = 0;
    if (!sampler_table_are_idle(collector->sampler_table))
        wait_ms = MIN(wait_ms, quiet_ms);
    POINTERS_FOR_EACH(struct producer, producer, collector->producer_table.producers) {
        struct arena_header *header = producer->view->header;
        bool busy = now < producer->growing_until;
        uint64_t threshold = pass_commit_threshold(producer);
        bool behind = producer->ending || producer->unread >= threshold;
        wait_ms = MIN(wait_ms, behind ? 0
                               : busy ? busy_poll_ms(producer, threshold)
                               : atomic_load(&header->reserved_blocks) ? RING_POLL_MS
                                                                       : quiet_ms);
        atomic_fetch_add(&header->heartbeat, 1);
        atomic_store(&header->wants_wake, !busy && !collector->store_fails);
    }
    uv_update_time(&collector->loop);
    /* Before libuv 1.45 a timer of 0 that starts itself again keeps the loop from polling. */
    uv_timer_start(&collector->timer, on_timer, collector->store_fails ? RETRY_MS : MAX(wait_ms, 1),
                   0);
    if (wait_ms == 0 && !collector->store_fails)
        uv_async_send(&collector->bell);
}

static void make_pass(struct collector *collector, bool syncing) {
    pass_run(collector, syncing);
    collector->passed = clock_now();
    schedule(collector, collector->passed);
}

/* Reads in several passes, so that one long backlog does not leave other producers' rings to
 * fill. */
static void store_all_written(struct collector *collector) {
    make_pass(collector, true);
    while (pass_owes_events(collector))
        make_pass(collector, false);
}

/* A pass makes dozens of system calls, and a look at the rings makes none. */
static bool needs_pass(struct collector *collector, int64_t now) {
    /* The timer counts whole milliseconds, so it may fire up to one early. */
    if (ms_until_pass(collector, POLLED_PASS_MS, now) <= 1 || collector->is_behind ||
        collector->store_fails || atomic_load(&collector->followers))
        return true;
    POINTERS_FOR_EACH(struct producer, producer, collector->producer_table.producers)
        if (producer_look(producer, now) >= pass_commit_threshold(producer) || producer->ending)
            return true;
    return false;
}

static void on_timer(uv_timer_t *timer) {
    int64_t now = clock_now();
    if (needs_pass(timer->data, now))
        make_pass(timer->data, false);
    else
        schedule(timer->data, now);
}

static void on_store_change(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    make_pass(poll->data, false);
}

static void ring_bell(void *data) {
    struct collector *collector = data;
    uv_async_send(&collector->bell);
}

static void on_producer_table_change(struct producer_table *producer_table) {
    ring_bell(producer_table->data);
}

static void stop(struct collector *collector) {
    listener_sweep(collector->listener);
    POINTERS_FOR_EACH(struct producer, producer, collector->producer_table.producers) {
        producer_check_death(producer);
        producer_end(producer, PROCESS_INCOMPLETE, "the recording stopped while it was running",
                     clock_now());
    }
    store_all_written(collector);
    if (symbols_wait(collector->symbols))
        pass_commit(collector);
    sampler_table_close(collector->sampler_table);
    pass_keep_up(collector);
    collector->store_fails &= atomic_load(&collector->has_producers) ||
                              g_hash_table_size(collector->producer_table.missing) > 0;
    g_clear_pointer(&collector->maintenance, maintenance_free);
    g_clear_pointer(&collector->symbols, symbols_free);
    listener_close(collector->listener);
    producer_table_clear(&collector->producer_table);
    if (collector->store_changes.data)
        uv_close((uv_handle_t *)&collector->store_changes, NULL);
    uv_close((uv_handle_t *)&collector->timer, NULL);
    uv_close((uv_handle_t *)&collector->bell, NULL);
}

static void on_bell(uv_async_t *bell) {
    struct collector *collector = bell->data;
    g_mutex_lock(&collector->mutex);
    GQueue calls = collector->calls;
    g_queue_init(&collector->calls);
    bool stopping = collector->stopping, syncing = false;
    g_mutex_unlock(&collector->mutex);
    atomic_store(&collector->was_used, true);
    if (stopping) {
        stop(collector);
        return;
    }
    for (GList *link = calls.head; link; link = link->next)
        syncing |= ((struct collector_request *)link->data)->syncs;
    if (syncing)
        store_all_written(collector);
    else
        make_pass(collector, false);
    for (struct collector_request *call; (call = g_queue_pop_head(&calls));) {
        struct collector_state state = pass_state(collector);
        if (call->run)
            call->run(&state, call->data);
        g_mutex_lock(&collector->mutex);
        call->done = true;
        g_cond_broadcast(&collector->call_done);
        g_mutex_unlock(&collector->mutex);
    }
}

static void wait_for_call(struct collector *collector, struct collector_request *call) {
    g_mutex_lock(&collector->mutex);
    g_queue_push_tail(&collector->calls, call);
    ring_bell(collector);
    while (!call->done)
        g_cond_wait(&collector->call_done, &collector->mutex);
    g_mutex_unlock(&collector->mutex);
}

void collector_call(struct collector *collector,
                    void (*call)(const struct collector_state *state, void *data), void *data) {
    sampler_table_wait(collector->sampler_table);
    wait_for_call(collector, &(struct collector_request){.syncs = true});
    symbols_wait(collector->symbols);
    collector_call_at_once(collector, call, data);
}

void collector_call_at_once(struct collector *collector,
                            void (*call)(const struct collector_state *state, void *data),
                            void *data) {
    wait_for_call(collector, &(struct collector_request){.run = call, .data = data});
}

void collector_follow(struct collector *collector, int change) {
    atomic_fetch_add(&collector->followers, change);
    ring_bell(collector);
}

bool collector_wait_for_commit(struct collector *collector, uint64_t *seen, int timeout_ms) {
    gint64 deadline = g_get_monotonic_time() + (gint64)timeout_ms * G_TIME_SPAN_MILLISECOND;
    g_mutex_lock(&collector->mutex);
    while (collector->commits == *seen &&
           g_cond_wait_until(&collector->committed, &collector->mutex, deadline))
        continue;
    bool has_news = collector->commits != *seen;
    *seen = collector->commits;
    g_mutex_unlock(&collector->mutex);
    /* Wait for the symbols, so that a function's first calls are shown with its name. */
    if (has_news && symbols_wait(collector->symbols))
        collector_call_at_once(collector, NULL, NULL);
    return has_news;
}

int64_t collector_wal_bytes(struct collector *collector) {
    return checkpointer_wal_bytes(collector->storage->checkpointer);
}

void collector_set_pulse(struct collector *collector, uint64_t interval_ms) {
    atomic_store(&collector->pulse_ms, MIN(interval_ms, (uint64_t)EMPTY_POLL_MS));
    ring_bell(collector);
}

bool collector_has_passed(struct collector *collector) {
    return atomic_exchange(&collector->has_passed, false);
}

bool collector_was_used(struct collector *collector) {
    return atomic_exchange(&collector->was_used, false) || atomic_load(&collector->has_producers);
}

static void *collector_run(void *data) {
    struct collector *collector = data;
    uv_run(&collector->loop, UV_RUN_DEFAULT);
    return NULL;
}

int collector_new(struct collector **out, const struct runtime_dir *runtime_dir,
                  struct collector_settings settings, struct error *err) {
    CLEANUP(storage_free) struct storage *storage = NULL;
    TRY(storage_new(&storage, runtime_dir->store_path, runtime_dir->store_lock,
                    settings.uses_inotify, err));
    g_autofree struct collector *collector = g_new0(struct collector, 1);
    if (uv_loop_init(&collector->loop) != 0 ||
        uv_async_init(&collector->loop, &collector->bell, on_bell) != 0)
        return error_set(err, -EMFILE, "cannot start an event loop: too many open files");
    if (storage->files.changes >= 0 &&
        uv_poll_init(&collector->loop, &collector->store_changes, storage->files.changes) == 0) {
        collector->store_changes.data = collector;
        uv_poll_start(&collector->store_changes, UV_READABLE, on_store_change);
    }
    uv_timer_init(&collector->loop, &collector->timer);
    collector->bell.data = collector->timer.data = collector;
    g_mutex_init(&collector->mutex);
    g_cond_init(&collector->call_done);
    g_cond_init(&collector->committed);
    collector->pulse_ms = EMPTY_POLL_MS;
    collector->settings = settings;
    collector->database = storage->database;
    collector->storage = STEAL(storage);
    collector->clock = clock_new();
    collector->symbols = symbols_new(ring_bell, collector);
    collector->named = g_ptr_array_new_with_free_func((GDestroyNotify)symbol_job_free);
    collector->producer_table = (struct producer_table){.loop = &collector->loop,
                                                        .database = collector->database,
                                                        .clock = collector->clock,
                                                        .on_change = on_producer_table_change,
                                                        .data = collector};
    producer_table_init(&collector->producer_table);
    collector->sampler_table = sampler_table_new(&collector->producer_table);
    pass_prepare(collector);
    collector->listener = listener_new(&collector->loop, runtime_dir->producers,
                                       producer_table_handler(&collector->producer_table));
    uv_timer_start(&collector->timer, on_timer, QUIET_POLL_MS, 0);
    collector->thread = g_thread_new("collector", collector_run, collector);
    *out = STEAL(collector);
    return 0;
}

int collector_close(struct collector *collector, struct error *err) {
    sampler_table_wait(collector->sampler_table);
    g_mutex_lock(&collector->mutex);
    collector->stopping = true;
    ring_bell(collector);
    g_mutex_unlock(&collector->mutex);
    g_thread_join(collector->thread);
    if (uv_loop_close(&collector->loop) != 0)
        g_error("the collector left a handle open");
    storage_free(collector->storage);
    g_ptr_array_unref(collector->named);
    clock_free(collector->clock);
    sampler_table_free(collector->sampler_table);
    g_mutex_clear(&collector->mutex);
    g_cond_clear(&collector->call_done);
    g_cond_clear(&collector->committed);
    worker_pool_free(collector->worker_pool);
    fair_share_free(collector->fair_share);
    int result = collector->store_fails
                     ? error_set(err, -EIO, "the last events were not stored: %s",
                                 collector->store_error.text)
                     : 0;
    g_free(collector);
    return result;
}
