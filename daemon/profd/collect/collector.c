#include "collect/collector.h"

#include "base/map.h"
#include "collect/crew.h"
#include "collect/fair_share.h"
#include "collect/feeds.h"
#include "collect/process_rows.h"
#include "store/schema.h"

#include <errno.h>

enum {
    COMMIT_BYTES = 2 << 20,
    /* A backlog that is worth another thread's waking, and how many such share a commit. */
    BUSY_BYTES = 256 << 10,
    BUSY_AT_ONCE = 16,
    BUSY_POLL_MS = 1,
    RESERVED_POLL_MS = 5,
    FOLLOWED_POLL_MS = 20,
    QUIET_POLL_MS = 500,
    EMPTY_POLL_MS = 8000,
    RETRY_MS = 250,
};
#define LIFE_CHECK_NS INT64_C(200000000)
#define COMMIT_AGE_NS INT64_C(1000000000)
#define FOLLOWED_COMMIT_AGE_NS INT64_C(15000000)

struct call {
    bool syncs, done;
    void (*run)(const struct collector_state *state, void *data);
    void *data;
};

struct collector {
    uv_loop_t loop;
    uv_async_t bell;
    uv_timer_t timer;
    GThread *thread;
    struct storage *storage;
    struct database *database; /* the storage's */
    uv_poll_t store_changes;
    struct collector_settings settings;
    struct clock *clock;
    struct symbols *symbols;
    struct listener *listener;
    struct roster roster;
    GPtrArray *named; /* finished symbol jobs, not yet committed */
    struct crew *crew;
    struct fair_share *fair_share;
    bool is_behind; /* the last pass ended with producers still waiting */
    uint64_t upkeep_wait_ms;
    struct upkeep *upkeep;
    struct feeds *feeds;
    bool store_fails;
    struct error store_error;

    GMutex mutex;
    GCond call_done, committed;
    uint64_t commits;
    GQueue calls;
    bool stopping;
    atomic_bool has_producers, was_used, has_passed;
    _Atomic uint64_t pulse_ms;
    atomic_int followers;
};

static struct collector_state state_of(struct collector *collector) {
    return (struct collector_state){&collector->roster,
                                    collector->database,
                                    collector->store_fails ? collector->store_error.text : NULL,
                                    collector->symbols,
                                    collector->upkeep,
                                    collector->feeds,
                                    collector->storage};
}

static void announce_commit(struct collector *collector) {
    g_mutex_lock(&collector->mutex);
    collector->commits++;
    g_cond_broadcast(&collector->committed);
    g_mutex_unlock(&collector->mutex);
}

static void write_names(struct collector *collector) {
    for (struct symbol_job *job; (job = symbols_take_done(collector->symbols));) {
        g_ptr_array_add(collector->named, job);
        POINTERS_FOR_EACH(struct producer, producer, collector->roster.producers)
            if (producer->id == job->process)
                producer_learn_names(producer, job);
    }
    POINTERS_FOR_EACH(const struct symbol_job, job, collector->named)
        ARRAY_FOR_EACH(const struct symbol, symbol, job->symbols)
            if (symbol->name)
                writer_name_site(collector->database, job->process,
                                 &(struct site){.id = symbol->place.site,
                                                .name = symbol->name,
                                                .function = symbol->name,
                                                .file = symbol->file,
                                                .line = symbol->line});
}

/* Stores every waiting batch in one transaction. */
static void commit(struct collector *collector) {
    GPtrArray *producers = collector->roster.producers;
    database_begin_writing(collector->database);
    POINTERS_FOR_EACH(struct producer, producer, producers) {
        if (!producer->batch)
            continue;
        int64_t start = clock_now();
        producer_write_batch(producer, collector->database, collector->clock);
        producer->work_ns += clock_now() - start;
    }
    MAP_FOR_EACH(const struct missing_process, missing, collector->roster.missing)
        process_rows_add_missing(collector->database, collector->clock, missing);
    write_names(collector);
    bool failed_before = collector->store_fails;
    collector->store_fails = database_commit(collector->database, &collector->store_error) < 0;
    if (collector->store_fails && !failed_before)
        log_line("cannot write the store: %s; events wait in their rings, and are dropped when "
                 "those fill",
                 collector->store_error.text);
    if (collector->store_fails)
        return;
    if (failed_before)
        log_line("the store can be written again");
    g_ptr_array_set_size(collector->named, 0);
    g_hash_table_remove_all(collector->roster.missing);
    int64_t now = clock_now();
    POINTERS_FOR_EACH(struct producer, producer, producers)
        if (producer->batch)
            producer_batch_committed(producer, collector->symbols, now);
    announce_commit(collector);
}

/* Also while commits fail: on a full disk, retention may be what makes room. */
static void keep_up(struct collector *collector) {
    collector->upkeep_wait_ms = upkeep_run(collector->upkeep);
}

static uint64_t commit_threshold(const struct producer *producer) {
    uint64_t usual = arena_commit_bytes(producer->view->identity.block_capacity);
    uint64_t reserved =
        (uint64_t)atomic_load(&producer->view->header->reserved_blocks) * ARENA_BLOCK_BYTES;
    return reserved ? MIN(usual, reserved / 8) : usual;
}

static bool is_due(struct producer *producer, int64_t now, bool syncing, bool followed) {
    uint64_t backlog = producer_look(producer, now);
    if (syncing)
        producer_note_owed(producer);
    if (!producer->ending)
        producer->has_news |= vitals_sample(&producer->vitals, producer->pid, producer->drain, now);
    if (producer->owes_events || producer->ending || backlog >= commit_threshold(producer))
        return true;
    if (!producer->wants_commit &&
        now - producer->committed < (followed ? FOLLOWED_COMMIT_AGE_NS : COMMIT_AGE_NS))
        return false;
    return backlog > 0 || producer->has_news ||
           producer_pending_losses(producer) != producer->losses_stored;
}

static void make_batch(void *data) {
    struct producer *producer = data;
    if (producer->owes_events && !producer->ending && producer->unread <= producer->batch_bytes)
        producer->threads_want_names = true;
    int64_t start = clock_now();
    producer_make_batch(producer, start);
    producer->work_ns += clock_now() - start;
}

static void commit_and_keep_up(struct collector *collector) {
    commit(collector);
    quota_enforce(collector->roster.producers);
    keep_up(collector);
}

static int compare_commit_times(const void *a, const void *b) {
    int64_t first = (*(struct producer *const *)a)->committed,
            second = (*(struct producer *const *)b)->committed;
    return (first > second) - (first < second);
}

/* Those that were stored longest ago come first. */
static GPtrArray *find_due(struct collector *collector, bool syncing) {
    GPtrArray *due = g_ptr_array_new();
    bool followed = atomic_load(&collector->followers);
    POINTERS_FOR_EACH(struct producer, producer, collector->roster.producers) {
        int64_t now = clock_now();
        if (collector->store_fails || producer->is_finished ||
            !is_due(producer, now, syncing, followed))
            continue;
        /* Its batch will say until when it lived. */
        if (producer->seen_alive < now && !producer_is_dead(producer))
            producer->seen_alive = now;
        g_ptr_array_add(due, producer);
    }
    g_ptr_array_sort(due, compare_commit_times);
    return due;
}

/* Each makes one batch. Busy producers do so side by side, since a batch is made of its producer's
 * own state alone. Quiet ones share a commit, and may leave @uncommitted bytes to a later one. */
static void read_round(struct collector *collector, GPtrArray *round, uint64_t *uncommitted) {
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    uint64_t batch_bytes = MIN((uint64_t)COMMIT_BYTES, upkeep_batch_bytes(collector->upkeep));
    POINTERS_FOR_EACH(struct producer, producer, round) {
        producer->batch_bytes = batch_bytes;
        if (producer->unread >= BUSY_BYTES) {
            g_ptr_array_add(busy, producer);
        } else if (!collector->store_fails) {
            *uncommitted += producer->unread;
            make_batch(producer);
            if (producer->unread || *uncommitted >= batch_bytes / 2) {
                commit_and_keep_up(collector);
                *uncommitted = 0;
            }
        }
    }
    for (guint at = 0; at < busy->len && !collector->store_fails; at += BUSY_AT_ONCE) {
        crew_run(collector->crew, busy->pdata + at, MIN(busy->len - at, (guint)BUSY_AT_ONCE));
        commit_and_keep_up(collector);
        *uncommitted = 0;
    }
}

/* For one turn, or until the backlogs that is_due() saw are read. */
static void read_due(struct collector *collector, bool syncing) {
    g_autoptr(GPtrArray) waiting = find_due(collector, syncing);
    g_autoptr(GPtrArray) round = g_ptr_array_new();
    clock_steer(collector->clock);
    uint64_t uncommitted = 0;
    int64_t deadline = clock_now() + DRAIN_TURN_NS;
    while (waiting->len > 0 && !collector->store_fails && clock_now() < deadline) {
        g_ptr_array_set_size(round, 0);
        fair_share_pick(collector->fair_share, waiting, round);
        read_round(collector, round, &uncommitted);
        POINTERS_FOR_EACH(struct producer, producer, round) {
            fair_share_charge(collector->fair_share, producer);
            if (producer->unread)
                g_ptr_array_add(waiting, producer);
        }
    }
    collector->is_behind = waiting->len > 0;
}

static void remove_finished(struct collector *collector) {
    GPtrArray *producers = collector->roster.producers;
    for (guint i = producers->len; i-- > 0;) {
        struct producer *producer = producers->pdata[i];
        if (!producer->is_finished || producer->batch)
            continue;
        /* A forked child may hold the descriptor for a long time yet. */
        if (strcmp(producer->ending, PROCESS_INCOMPLETE) != 0)
            arena_view_discard(producer->view);
        roster_remove(&collector->roster, producer);
    }
    atomic_store(&collector->has_producers,
                 producers->len > 0 || !feeds_are_idle(collector->feeds));
}

static void on_timer(uv_timer_t *timer);

/* Busy rings are polled, which costs their threads nothing. Quiet ones are asked to wake us. */
static void schedule(struct collector *collector, int64_t now) {
    uint64_t wait_ms = MIN(collector->upkeep_wait_ms, atomic_load(&collector->pulse_ms));
    uint64_t quiet_ms = atomic_load(&collector->followers) ? FOLLOWED_POLL_MS : QUIET_POLL_MS;
    if (collector->is_behind)
        wait_ms = 0;
    if (!feeds_are_idle(collector->feeds))
        wait_ms = MIN(wait_ms, quiet_ms);
    POINTERS_FOR_EACH(struct producer, producer, collector->roster.producers) {
        struct arena_header *header = producer->view->header;
        bool busy = now < producer->growing_until;
        bool behind = producer->ending || producer->unread >= commit_threshold(producer);
        wait_ms = MIN(wait_ms, behind                                  ? 0
                               : busy                                  ? BUSY_POLL_MS
                               : atomic_load(&header->reserved_blocks) ? RESERVED_POLL_MS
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

static void renew_upkeep(struct collector *collector) {
    upkeep_free(collector->upkeep);
    collector->upkeep = upkeep_new(&collector->roster, collector->feeds, collector->symbols,
                                   collector->storage->checkpointer);
}

/* Nothing may be left that has an id of the lost store. */
static void forget_store(struct collector *collector) {
    roster_forget_stored(&collector->roster);
    feeds_forget_stored(collector->feeds);
    symbols_wait(collector->symbols);
    for (struct symbol_job *job; (job = symbols_take_done(collector->symbols));)
        symbol_job_free(job);
    g_ptr_array_set_size(collector->named, 0);
    renew_upkeep(collector);
    announce_commit(collector);
}

static void apply_settings(struct collector *collector) {
    struct collector_state state = state_of(collector);
    if (collector->settings.apply)
        collector->settings.apply(&state, collector->settings.data);
}

static void tend_store(struct collector *collector) {
    struct storage *storage = collector->storage;
    int64_t losses = storage->losses;
    bool was_taken_up = storage_is_taken_up(storage);
    storage_tend(storage);
    if (storage->losses > losses)
        forget_store(collector);
    if (storage_is_taken_up(storage) && (!was_taken_up || storage->losses > losses)) {
        renew_upkeep(collector);
        apply_settings(collector);
    }
}

static void make_pass(struct collector *collector, bool syncing) {
    tend_store(collector);
    GPtrArray *producers = collector->roster.producers;
    bool any_ending = false;
    POINTERS_FOR_EACH(struct producer, producer, producers) {
        if (syncing || clock_now() - producer->seen_alive > LIFE_CHECK_NS)
            producer_check_death(producer);
        any_ending |= producer->ending != NULL;
    }
    /* What a process sent before it died is heard before it is finished. */
    if (syncing || any_ending)
        listener_sweep(collector->listener);
    else
        listener_catch_up(collector->listener);
    if (collector->store_fails || collector->storage->refusal)
        commit(collector);
    atomic_store(&collector->has_passed, true);
    read_due(collector, syncing);
    bool waiting =
        symbols_have_done(collector->symbols) || g_hash_table_size(collector->roster.missing) > 0;
    POINTERS_FOR_EACH(const struct producer, producer, producers)
        waiting |= producer->batch != NULL;
    if (waiting && !collector->store_fails)
        commit(collector);
    if (feeds_pass(collector->feeds, syncing, atomic_load(&collector->followers)))
        announce_commit(collector);
    quota_enforce(collector->roster.producers);
    remove_finished(collector);
    keep_up(collector);
    schedule(collector, clock_now());
}

static bool owes_events(const struct collector *collector) {
    POINTERS_FOR_EACH(const struct producer, producer, collector->roster.producers)
        if (producer->owes_events ||
            (producer->ending && !producer->is_finished && (producer->broken || !producer->unread)))
            return !collector->store_fails;
    return false;
}

/* In turns, so that a long backlog does not leave the others' rings to fill. */
static void store_all_written(struct collector *collector) {
    make_pass(collector, true);
    while (owes_events(collector))
        make_pass(collector, false);
}

static void on_timer(uv_timer_t *timer) {
    make_pass(timer->data, false);
}

static void on_store_change(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    make_pass(poll->data, false);
}

static void ring_bell(void *data) {
    struct collector *collector = data;
    uv_async_send(&collector->bell);
}

static void on_roster_change(struct roster *roster) {
    ring_bell(roster->data);
}

static void stop(struct collector *collector) {
    listener_sweep(collector->listener);
    POINTERS_FOR_EACH(struct producer, producer, collector->roster.producers) {
        producer_check_death(producer);
        producer_end(producer, PROCESS_INCOMPLETE, "the recording stopped while it was running",
                     clock_now());
    }
    store_all_written(collector);
    if (symbols_wait(collector->symbols))
        commit(collector);
    feeds_close(collector->feeds);
    keep_up(collector);
    collector->store_fails &=
        atomic_load(&collector->has_producers) || g_hash_table_size(collector->roster.missing) > 0;
    g_clear_pointer(&collector->upkeep, upkeep_free);
    g_clear_pointer(&collector->symbols, symbols_free);
    listener_close(collector->listener);
    roster_clear(&collector->roster);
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
        syncing |= ((struct call *)link->data)->syncs;
    if (syncing)
        store_all_written(collector);
    else
        make_pass(collector, false);
    for (struct call *call; (call = g_queue_pop_head(&calls));) {
        struct collector_state state = state_of(collector);
        if (call->run)
            call->run(&state, call->data);
        g_mutex_lock(&collector->mutex);
        call->done = true;
        g_cond_broadcast(&collector->call_done);
        g_mutex_unlock(&collector->mutex);
    }
}

static void wait_for_call(struct collector *collector, struct call *call) {
    g_mutex_lock(&collector->mutex);
    g_queue_push_tail(&collector->calls, call);
    ring_bell(collector);
    while (!call->done)
        g_cond_wait(&collector->call_done, &collector->mutex);
    g_mutex_unlock(&collector->mutex);
}

void collector_call(struct collector *collector,
                    void (*call)(const struct collector_state *state, void *data), void *data) {
    feeds_wait(collector->feeds);
    wait_for_call(collector, &(struct call){.syncs = true});
    symbols_wait(collector->symbols);
    collector_call_at_once(collector, call, data);
}

void collector_call_at_once(struct collector *collector,
                            void (*call)(const struct collector_state *state, void *data),
                            void *data) {
    wait_for_call(collector, &(struct call){.run = call, .data = data});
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
    /* So that a function's first calls are shown with its name. */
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

int collector_new(struct collector **out, const struct home *home,
                  struct collector_settings settings, struct error *err) {
    CLEANUP(storage_free) struct storage *storage = NULL;
    TRY(storage_new(&storage, home->store_path, home->store_lock, settings.uses_inotify, err));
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
    collector->crew = crew_new(make_batch, BUSY_AT_ONCE);
    collector->fair_share = fair_share_new();
    collector->pulse_ms = EMPTY_POLL_MS;
    collector->settings = settings;
    collector->database = storage->database;
    collector->storage = STEAL(storage);
    collector->clock = clock_new();
    collector->symbols = symbols_new(ring_bell, collector);
    collector->named = g_ptr_array_new_with_free_func((GDestroyNotify)symbol_job_free);
    collector->roster = (struct roster){.loop = &collector->loop,
                                        .database = collector->database,
                                        .clock = collector->clock,
                                        .on_change = on_roster_change,
                                        .data = collector};
    roster_init(&collector->roster);
    collector->feeds = feeds_new(&collector->roster);
    renew_upkeep(collector);
    /* Before the first pass, which would read the backlog of a restart with no cap or quota. */
    if (storage_is_taken_up(collector->storage))
        apply_settings(collector);
    collector->listener =
        listener_new(&collector->loop, home->producers, roster_handler(&collector->roster));
    uv_timer_start(&collector->timer, on_timer, QUIET_POLL_MS, 0);
    collector->thread = g_thread_new("collector", collector_run, collector);
    *out = STEAL(collector);
    return 0;
}

int collector_close(struct collector *collector, struct error *err) {
    feeds_wait(collector->feeds);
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
    feeds_free(collector->feeds);
    g_mutex_clear(&collector->mutex);
    g_cond_clear(&collector->call_done);
    g_cond_clear(&collector->committed);
    crew_free(collector->crew);
    fair_share_free(collector->fair_share);
    int result = collector->store_fails
                     ? error_set(err, -EIO, "the last events were not stored: %s",
                                 collector->store_error.text)
                     : 0;
    g_free(collector);
    return result;
}
