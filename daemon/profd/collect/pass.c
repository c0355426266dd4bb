#include "collect/pass.h"

#include "base/map.h"
#include "collect/process_rows.h"
#include "store/db/schema.h"

enum {
    COMMIT_BYTES = 2 << 20,
    /* BUSY_BYTES: a backlog that is worth waking another thread for. BUSY_AT_ONCE: how many such
     * backlogs share a commit. */
    BUSY_BYTES = 256 << 10,
    BUSY_AT_ONCE = 16,
};
#define LIFE_CHECK_NS INT64_C(200000000)
#define COMMIT_AGE_NS INT64_C(1000000000)
#define FOLLOWED_COMMIT_AGE_NS INT64_C(15000000)

struct collector_state pass_state(struct collector *collector) {
    return (struct collector_state){&collector->producer_table,
                                    collector->database,
                                    collector->store_fails ? collector->store_error.text : NULL,
                                    collector->symbols,
                                    collector->maintenance,
                                    collector->sampler_table,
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
        POINTERS_FOR_EACH(struct producer, producer, collector->producer_table.producers)
            if (producer->id == job->process)
                producer_learn_names(producer, job);
    }
    POINTERS_FOR_EACH(const struct symbol_job, job, collector->named)
        writer_add_site_frames(collector->database, job->process, job->frames);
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

void pass_commit(struct collector *collector) {
    GPtrArray *producers = collector->producer_table.producers;
    database_begin_writing(collector->database);
    POINTERS_FOR_EACH(struct producer, producer, producers) {
        if (!producer->batch)
            continue;
        int64_t start = clock_now();
        producer_write_batch(producer, collector->database, collector->clock);
        producer->work_ns += clock_now() - start;
    }
    MAP_FOR_EACH(const struct missing_process, missing, collector->producer_table.missing)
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
    g_hash_table_remove_all(collector->producer_table.missing);
    int64_t now = clock_now();
    POINTERS_FOR_EACH(struct producer, producer, producers)
        if (producer->batch)
            producer_batch_committed(producer, collector->symbols, now);
    announce_commit(collector);
}

/* This runs even while commits fail, because on a full disk retention may be what makes room. */
void pass_keep_up(struct collector *collector) {
    collector->maintenance_wait_ms = maintenance_run(collector->maintenance);
}

uint64_t pass_commit_threshold(const struct producer *producer) {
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
        producer->has_news |=
            proc_metrics_sample(&producer->proc_metrics, producer->pid, producer->ring_reader, now);
    if (producer->owes_events || producer->ending || backlog >= pass_commit_threshold(producer))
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
    pass_commit(collector);
    quota_enforce(collector->producer_table.producers);
    pass_keep_up(collector);
}

static int compare_commit_times(const void *a, const void *b) {
    int64_t first = (*(struct producer *const *)a)->committed,
            second = (*(struct producer *const *)b)->committed;
    return (first > second) - (first < second);
}

/* Returns the producers to read, with the one whose last commit is oldest first. */
static GPtrArray *find_due(struct collector *collector, bool syncing) {
    GPtrArray *due = g_ptr_array_new();
    bool followed = atomic_load(&collector->followers);
    POINTERS_FOR_EACH(struct producer, producer, collector->producer_table.producers) {
        int64_t now = clock_now();
        if (collector->store_fails || producer->is_finished ||
            !is_due(producer, now, syncing, followed))
            continue;
        /* The producer's batch records the last time that it was seen alive. */
        if (producer->seen_alive < now && !producer_is_dead(producer))
            producer->seen_alive = now;
        g_ptr_array_add(due, producer);
    }
    g_ptr_array_sort(due, compare_commit_times);
    return due;
}

/* Each producer in @round makes one batch. Busy producers do so in parallel, which is safe because
 * a batch uses only its own producer's state. Quiet producers share a commit, and may leave
 * @uncommitted bytes for a later one. */
static void read_round(struct collector *collector, GPtrArray *round, uint64_t *uncommitted) {
    g_autoptr(GPtrArray) busy = g_ptr_array_new();
    uint64_t batch_bytes =
        MIN((uint64_t)COMMIT_BYTES, maintenance_batch_bytes(collector->maintenance));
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
        worker_pool_run(collector->worker_pool, busy->pdata + at,
                        MIN(busy->len - at, (guint)BUSY_AT_ONCE));
        commit_and_keep_up(collector);
        *uncommitted = 0;
    }
}

/* Reads until the backlogs that were due are done, or for RING_READER_TURN_NS at most. */
static void read_due(struct collector *collector, bool syncing) {
    g_autoptr(GPtrArray) waiting = find_due(collector, syncing);
    g_autoptr(GPtrArray) round = g_ptr_array_new();
    clock_steer(collector->clock);
    uint64_t uncommitted = 0;
    int64_t deadline = clock_now() + RING_READER_TURN_NS;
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
    GPtrArray *producers = collector->producer_table.producers;
    for (guint i = producers->len; i-- > 0;) {
        struct producer *producer = producers->pdata[i];
        if (!producer->is_finished || producer->batch)
            continue;
        /* Free the arena's memory now, because a forked child may keep its descriptor open for a
         * long time. */
        if (strcmp(producer->ending, PROCESS_INCOMPLETE) != 0)
            arena_view_discard(producer->view);
        producer_table_remove(&collector->producer_table, producer);
    }
    atomic_store(&collector->has_producers,
                 producers->len > 0 || !sampler_table_are_idle(collector->sampler_table));
}

static void renew_maintenance(struct collector *collector) {
    maintenance_free(collector->maintenance);
    collector->maintenance = maintenance_new(&collector->producer_table, collector->sampler_table,
                                             collector->symbols, collector->storage->checkpointer);
}

/* Drops everything that holds an id from the lost store. */
static void forget_store(struct collector *collector) {
    producer_table_forget_stored(&collector->producer_table);
    sampler_table_forget_stored(collector->sampler_table);
    symbols_wait(collector->symbols);
    for (struct symbol_job *job; (job = symbols_take_done(collector->symbols));)
        symbol_job_free(job);
    g_ptr_array_set_size(collector->named, 0);
    renew_maintenance(collector);
    announce_commit(collector);
}

static void apply_settings(struct collector *collector) {
    struct collector_state state = pass_state(collector);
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
        renew_maintenance(collector);
        apply_settings(collector);
    }
}

void pass_run(struct collector *collector, bool syncing) {
    tend_store(collector);
    GPtrArray *producers = collector->producer_table.producers;
    bool any_ending = false;
    POINTERS_FOR_EACH(struct producer, producer, producers) {
        if (syncing || clock_now() - producer->seen_alive > LIFE_CHECK_NS)
            producer_check_death(producer);
        any_ending |= producer->ending != NULL;
    }
    /* Handle all waiting hellos before finishing a dead process, since it may have sent some before
     * it died. */
    if (syncing || any_ending)
        listener_sweep(collector->listener);
    else
        listener_catch_up(collector->listener);
    if (collector->store_fails || collector->storage->refusal)
        pass_commit(collector);
    atomic_store(&collector->has_passed, true);
    read_due(collector, syncing);
    bool waiting = symbols_have_done(collector->symbols) ||
                   g_hash_table_size(collector->producer_table.missing) > 0;
    POINTERS_FOR_EACH(const struct producer, producer, producers)
        waiting |= producer->batch != NULL;
    if (waiting && !collector->store_fails)
        pass_commit(collector);
    if (sampler_table_pass(collector->sampler_table, syncing, atomic_load(&collector->followers)))
        announce_commit(collector);
    quota_enforce(collector->producer_table.producers);
    remove_finished(collector);
    pass_keep_up(collector);
}

bool pass_owes_events(const struct collector *collector) {
    POINTERS_FOR_EACH(const struct producer, producer, collector->producer_table.producers)
        if (producer->owes_events ||
            (producer->ending && !producer->is_finished && (producer->broken || !producer->unread)))
            return !collector->store_fails;
    return false;
}

void pass_prepare(struct collector *collector) {
    collector->worker_pool = worker_pool_new(make_batch, BUSY_AT_ONCE);
    collector->fair_share = fair_share_new();
    renew_maintenance(collector);
    /* Apply the settings before the first pass, or the backlog from a restart would be read with no
     * cap or quota. */
    if (storage_is_taken_up(collector->storage))
        apply_settings(collector);
}
