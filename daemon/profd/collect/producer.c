#include "collect/producer.h"

#include "base/map.h"
#include "collect/fatal_signal.h"
#include "collect/process_rows.h"
#include "proto/rules.h"
#include "proto/ticks.h"
#include "store/db/schema.h"
#include "trace/crash.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

/* A ring that will have enough for a commit within this time is polled, and need not wake the
 * daemon. */
#define GROWING_NS INT64_C(200000000)

enum { NAME_OVERHEAD_BYTES = 48 };
/* Several times what the largest arena takes when it is full of ordinary events. */
enum { MAX_OWED_CPU_S = 30 };

static void close_module(void *fd_plus_one) {
    close(GPOINTER_TO_INT(fd_plus_one) - 1);
}

static void forget_batch(struct producer *producer) {
    g_clear_pointer(&producer->batch, batch_free);
    g_clear_pointer(&producer->progress.pending_losses, g_array_unref);
    bytes_clear(&producer->progress.reader);
}

void producer_free(struct producer *producer) {
    if (!producer)
        return;
    forget_batch(producer);
    ring_reader_free(producer->ring_reader);
    builder_free(producer->builder);
    arena_view_free(producer->view);
    close_cleanup(&producer->pidfd);
    g_hash_table_unref(producer->modules);
    g_array_unref(producer->new_modules);
    g_hash_table_unref(producer->function_names);
    g_free(producer->cause);
    g_free(producer);
}

/* Returns 1 if reading can resume from the position that the store has. */
static int take_up(struct producer *producer, struct database *database, struct error *err) {
    struct stored_process stored = {0};
    bool known =
        writer_find_process(database, producer->view->identity.id, &stored, producer->builder);
    CLEANUP(bytes_clear) struct bytes saved = stored.reader;
    TRY(database_check(database, err));
    bool gave_up_root = stored.uid == 0 && stored.pid == producer->pid;
    if (known && stored.uid != producer->uid && !gave_up_root)
        return error_set(err, -EPERM, "its arena's id is another user's");
    /* A process that was stored as missing has no saved state. */
    if ((known && !stored.can_resume) ||
        (saved.length &&
         !ring_reader_load(producer->ring_reader, reader_of(saved.data, saved.length))) ||
        ring_reader_has_past(producer->ring_reader)) {
        arena_view_start_over(producer->view);
        return 0;
    }
    producer->id = stored.id;
    producer->run = stored.run;
    producer->ring_reader->clock_steps = stored.clock_steps;
    /* The previous daemon may have died after its commit but before it released the rings. */
    ring_reader_release(producer->ring_reader);
    return 1;
}

int producer_new(struct producer **out, struct hello_request *hello_request,
                 struct database *database, const struct clock *clock, struct error *err) {
    CLEANUP(producer_free) struct producer *producer = g_new(struct producer, 1);
    int pidfd = hello_request_open_pidfd(hello_request);
    *producer = (struct producer){
        .pid = hello_request->pid,
        .uid = hello_request->uid,
        .pidfd = MAX(pidfd, -1),
        .builder = builder_new(),
        .modules = map_new(close_module),
        .new_modules = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .function_names = map_new(g_free),
        .wants_commit = true,
        .has_news = true,
    };
    /* These errors do not mean that the process is dead. Treating it as dead would discard rings
     * that it is still writing. */
    if (pidfd == -EMFILE || pidfd == -ENFILE || pidfd == -ENOMEM || pidfd == -ENODEV ||
        pidfd == -ENOSYS || pidfd == -EPERM)
        return error_set(err, pidfd, "the daemon cannot watch it with a pidfd: %s",
                         g_strerror(-pidfd));
    TRY(arena_view_new(&producer->view, steal_fd(&hello_request->arena_fd), err));
    if (producer->view->identity.id != hello_request->hello.arena_id)
        return error_set(err, -EINVAL, "its hello and its arena have different ids");
    producer->ring_reader = ring_reader_new(producer->view, producer->builder, clock);
    int readable;
    TRY(readable = take_up(producer, database, err));
    *out = readable ? STEAL(producer) : NULL;
    return 0;
}

void producer_add_module(struct producer *producer, struct hello_request *hello_request) {
    if (g_hash_table_size(producer->modules) >= ARENA_MAX_MODULES * (1 + DEBUG_PATHS) ||
        map_get(producer->modules, hello_request->hello.module))
        return;
    map_set(producer->modules, hello_request->hello.module,
            GINT_TO_POINTER(steal_fd(&hello_request->module_fd) + 1));
    if (hello_request->hello.module < hello_debug_file_id(0, 0))
        g_array_append_val(producer->new_modules, hello_request->hello.module);
    producer->wants_commit = producer->has_news = true;
}

bool producer_is_dead(const struct producer *producer) {
    return producer->pidfd < 0 || poll(&(struct pollfd){producer->pidfd, POLLIN, 0}, 1, 0) > 0;
}

void producer_end(struct producer *producer, const char *state, const char *cause, int64_t time) {
    if (producer->ending)
        return;
    producer_look(producer, clock_now());
    if (producer->broken)
        return;
    producer->ended = time;
    producer->ending = state;
    producer->cause = g_strdup(cause);
}

void producer_cut_off(struct producer *producer, const char *reason) {
    if (producer->broken || producer->is_finished)
        return;
    log_line("cut off %s (pid %d, uid %u): %s", producer->view->identity.name, producer->pid,
             producer->uid, reason);
    producer->broken = true;
    producer->ending = PROCESS_CUT_OFF;
    g_free(producer->cause);
    producer->cause = g_utf8_make_valid(reason, -1);
    producer->ended = clock_now();
    atomic_store(&producer->view->header->status, ARENA_REFUSED);
}

static uint64_t backlog_of(const struct producer *producer) {
    return producer->broken ? 0 : ring_reader_backlog(producer->ring_reader);
}

/* A process that was killed did not record when. Normally the daemon sees the death at once, and
 * uses the current time. If the daemon was stalled, or had not admitted the process yet, it uses
 * the last time that it saw the process alive. */
void producer_check_death(struct producer *producer) {
    int64_t now = clock_now();
    if (producer->ending)
        return;
    if (!producer_is_dead(producer)) {
        producer->seen_alive = now;
        return;
    }
    bool is_prompt = now - producer->seen_alive < PRODUCER_PROMPT_NS;
    producer_end(producer,
                 atomic_load(&producer->view->header->exited) ? PROCESS_EXITED : PROCESS_VANISHED,
                 NULL, is_prompt ? now : producer->seen_alive);
}

/* This is not done in producer_check_death(), because the clock is steered between that call and
 * the batch. */
static int64_t end_time(const struct producer *producer) {
    uint64_t ticks = atomic_load(&producer->view->header->exited_ticks);
    return ticks && strcmp(producer->ending, PROCESS_EXITED) == 0
               ? MIN(ring_reader_time(producer->ring_reader, ticks), producer->looked)
               : producer->ended;
}

uint64_t producer_look(struct producer *producer, int64_t now) {
    struct error err;
    if (!producer->ending && ring_reader_look(producer->ring_reader, &err) < 0)
        producer_cut_off(producer, err.text);
    uint64_t backlog = backlog_of(producer);
    double growth = (double)(backlog - MIN(producer->unread, backlog));
    int64_t elapsed = MAX(now - producer->looked, 1);
    if (growth * GROWING_NS > (double)arena_commit_bytes(producer->view->identity.block_capacity) *
                                  (double)MAX(elapsed, GROWING_NS / 100)) {
        producer->growing_until = now + GROWING_NS / 4;
        producer->growth_per_ms = (uint64_t)(growth * 1e6 / (double)elapsed);
    }
    producer->looked = now;
    return producer->unread = backlog;
}

static int64_t sum_losses(GArray *losses) {
    int64_t sum = 0;
    ARRAY_FOR_EACH(const struct loss_record, loss, losses)
        sum += loss->count;
    return sum;
}

int64_t producer_pending_losses(const struct producer *producer) {
    g_autoptr(GArray) losses = ring_reader_pending_losses(producer->ring_reader, 0);
    return sum_losses(losses);
}

size_t producer_bytes(const struct producer *producer) {
    const struct site_map *sites = &producer->ring_reader->sites;
    return builder_memory(producer->builder).open_zones + producer->function_name_bytes +
           sites->n_ids * sizeof(*sites->sites) +
           sites->addresses->len * sizeof(struct address_site);
}

void producer_note_owed(struct producer *producer) {
    ring_reader_save_goals(producer->ring_reader);
    producer->owes_events = true;
    producer->owed_cpu_ns = 0;
}

static int check_costs(const struct producer *producer, struct error *err) {
    if (producer->owed_cpu_ns > MAX_OWED_CPU_S * INT64_C(1000000000))
        return error_set(err, -ETIME, "its backlog kept a viewer waiting for %d s of work",
                         MAX_OWED_CPU_S);
    struct builder_memory memory = builder_memory(producer->builder);
    if (memory.open_zones > PRODUCER_OPEN_ZONE_BYTES)
        return error_set(err, -ENOMEM, "its open zones take more than %d MiB",
                         PRODUCER_OPEN_ZONE_BYTES >> 20);
    if (memory.snapshot > PRODUCER_SNAPSHOT_BYTES)
        return error_set(err, -ENOMEM, "its open zones' texts and stacks take more than %d MiB",
                         PRODUCER_SNAPSHOT_BYTES >> 20);
    return 0;
}

/* This is left until its last batch, by when its parent has usually reaped it. */
static void find_cause(struct producer *producer) {
    bool has_vanished = strcmp(producer->ending, PROCESS_VANISHED) == 0;
    if (!has_vanished && strcmp(producer->ending, PROCESS_EXITED) != 0)
        return;
    int signal = fatal_signal_of(producer->pid, producer->pidfd, has_vanished);
    if (signal) {
        producer->ending = PROCESS_KILLED;
        producer->cause = crash_signal_text(signal);
    } else if (producer->ring_reader->crash_signal) {
        g_autofree char *text = crash_signal_text(producer->ring_reader->crash_signal);
        producer->cause = g_strconcat("after ", text, NULL);
    }
}

void producer_make_batch(struct producer *producer, int64_t now) {
    struct error err;
    uint64_t cpu_before = producer->owes_events ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
    if (!producer->broken &&
        (check_costs(producer, &err) < 0 ||
         ring_reader_read(producer->ring_reader, producer->batch_bytes, &err) < 0))
        producer_cut_off(producer, err.text);
    if (producer->threads_want_names)
        proc_metrics_name_threads(producer->pid, producer->ring_reader);
    producer->threads_want_names = false;
    producer->unread = backlog_of(producer);
    producer->owes_events &=
        producer->unread && !ring_reader_is_past_saved_goals(producer->ring_reader);
    bool last = producer->ending && producer->unread == 0;
    if (last && !producer->cause)
        find_cause(producer);
    producer->batch = builder_take_batch(producer->builder, last || producer->closes_window);
    /* With a backlog, the zones that look open may have ended long before now. */
    producer->progress = (struct process_progress){
        .time = last               ? end_time(producer)
                : producer->unread ? 0
                                   : producer->seen_alive,
        .state = last ? producer->ending : PROCESS_RUNNING,
        .cause = last ? producer->cause : NULL,
        .clock_steps = producer->ring_reader->clock_steps,
        .pending_losses =
            producer->broken ? NULL : ring_reader_pending_losses(producer->ring_reader, now),
    };
    producer->is_finished = last;
    producer->has_news = producer->wants_commit = producer->closes_window = false;
    ring_reader_save(producer->ring_reader, &producer->progress.reader);
    if (cpu_before)
        producer->owed_cpu_ns += (int64_t)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
}

void producer_write_batch(struct producer *producer, struct database *database,
                          const struct clock *clock) {
    producer->written_id = producer->id;
    producer->written_run = producer->run;
    if (!producer->id)
        producer->written_id =
            process_rows_start(database, clock, &producer->view->identity, producer->pid,
                               producer->uid, &producer->written_run);
    writer_add_batch(database, producer->written_id, producer->batch, &producer->progress);
}

static int module_fd(const struct producer *producer, uint32_t id) {
    return GPOINTER_TO_INT(map_get(producer->modules, id)) - 1;
}

/* Returns NULL if the module has not come yet, or descriptors have run out. */
static struct symbol_job *start_job(const struct producer *producer, uint32_t module) {
    int fd = module_fd(producer, module);
    if (fd < 0 || (fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return NULL;
    struct symbol_job *job =
        symbol_job_new(producer->id, fd, site_map_build_id(&producer->ring_reader->sites, module));
    job->file.modified_ns = site_map_modified_ns(&producer->ring_reader->sites, module);
    for (enum debug_path which = 0; which < DEBUG_PATHS; which++) {
        fd = module_fd(producer, hello_debug_file_id(module, which));
        if (fd >= 0 && (fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) >= 0)
            job->file.debug_fds[job->file.n_debug_fds++] = fd;
    }
    return job;
}

/* An address stays listed if its module has not come yet, or the reader is far behind. */
static void submit_addresses(struct producer *producer, struct symbols *symbols) {
    GArray *addresses = producer->ring_reader->sites.addresses;
    g_autoptr(GHashTable) jobs = map_new(NULL);
    bool has_room = symbols_have_room(symbols);
    /* Even with no address, a job has the worker take the file before it can be overwritten. */
    ARRAY_FOR_EACH(const uint32_t, module, producer->new_modules) {
        struct symbol_job *job = has_room ? start_job(producer, *module) : NULL;
        if (job)
            map_set(jobs, *module, job);
    }
    g_array_set_size(producer->new_modules, 0);
    guint kept = 0;
    ARRAY_FOR_EACH(const struct address_site, address, addresses) {
        struct symbol_job *job = map_get(jobs, address->module);
        if (!job && has_room && (job = start_job(producer, address->module)))
            map_set(jobs, address->module, job);
        if (job)
            g_array_append_vals(job->symbols, &(struct symbol){.place = *address}, 1);
        else
            g_array_index(addresses, struct address_site, kept++) = *address;
    }
    g_array_set_size(addresses, kept);
    MAP_FOR_EACH(struct symbol_job, job, jobs)
        symbols_submit(symbols, job);
}

void producer_batch_committed(struct producer *producer, struct symbols *symbols, int64_t now) {
    producer->id = producer->written_id;
    producer->run = producer->written_run;
    producer->committed = now;
    producer->losses_stored =
        producer->progress.pending_losses ? sum_losses(producer->progress.pending_losses) : 0;
    producer_stats_count(&producer->producer_stats, producer->batch, producer->ring_reader,
                         producer->losses_stored, now);
    forget_batch(producer);
    ring_reader_release(producer->ring_reader);
    if (producer->ring_reader->sites.addresses->len > 0 || producer->new_modules->len > 0)
        submit_addresses(producer, symbols);
}

static bool switches_off(const char *rules, const char *name) {
    return rules_switch_off(rules, name, strlen(name), "", 0);
}

void producer_learn_names(struct producer *producer, const struct symbol_job *job) {
    if (job->is_no_elf)
        producer_cut_off(producer, "a module that it sent is no ELF file");
    char rules[ARENA_RULES_BYTES];
    arena_view_copy_rules(producer->view, rules);
    bool any_judged = false;
    ARRAY_FOR_EACH(const struct symbol, symbol, job->symbols) {
        if (!symbol->name || symbol->place.kind != ARENA_SITE_FUNCTION)
            continue;
        map_set(producer->function_names, symbol->place.id, g_strdup(symbol->name));
        producer->function_name_bytes += strlen(symbol->name) + NAME_OVERHEAD_BYTES;
        /* The program may have switched it off itself, by a rule that has been undone since. */
        if (rules[0]) {
            arena_view_switch_site(producer->view, symbol->place.id,
                                   switches_off(rules, symbol->name));
            any_judged = true;
        }
    }
    if (any_judged)
        arena_view_set_rules(producer->view, rules);
}

bool producer_add_rule(struct producer *producer, const char *pattern, bool off) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, producer->function_names);
    for (void *id, *name; g_hash_table_iter_next(&iter, &id, &name);)
        if (rules_match(pattern, strlen(pattern), name, strlen(name)))
            arena_view_switch_site(producer->view, GPOINTER_TO_UINT(id), off);
    return arena_view_add_rule(producer->view, pattern, off);
}
