#include "collect/producer_table.h"

#include "base/map.h"
#include "collect/process_rows.h"
#include "store/db/schema.h"
#include "systemd/descriptor_store.h"

#include <errno.h>

enum { REFUSALS_LOGGED_PER_SECOND = 20, MAX_MISSING_UNSTORED = 16384 };

static bool take_in(void *data, struct hello_request *hello_request);

void producer_table_init(struct producer_table *producer_table) {
    producer_table->producers = g_ptr_array_new();
    producer_table->by_arena = map_new(NULL);
    producer_table->missing = map_new(g_free);
    producer_table->names = name_quota_new();
    producer_table->daemon_id = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    producer_table->descriptor_quota = sysconf(_SC_OPEN_MAX) / 2;
    descriptor_store_replay(take_in, producer_table);
}

void producer_table_clear(struct producer_table *producer_table) {
    while (producer_table->producers->len > 0)
        producer_table_remove(producer_table,
                              producer_table->producers->pdata[producer_table->producers->len - 1]);
    g_ptr_array_unref(producer_table->producers);
    g_hash_table_unref(producer_table->by_arena);
    g_hash_table_unref(producer_table->missing);
    name_quota_free(producer_table->names);
    g_free(producer_table->last_refusal);
    for (size_t i = 0; i < G_N_ELEMENTS(producer_table->recent_refusals); i++)
        g_free(producer_table->recent_refusals[i].reason);
}

const struct refusal *producer_table_find_refusal(const struct producer_table *producer_table,
                                                  pid_t pid) {
    const int64_t kept = G_N_ELEMENTS(producer_table->recent_refusals);
    for (int64_t at = producer_table->refusals - 1; at >= MAX(producer_table->refusals - kept, 0);
         at--)
        if (producer_table->recent_refusals[at % kept].pid == pid)
            return &producer_table->recent_refusals[at % kept];
    return NULL;
}

static void refuse(struct producer_table *producer_table, const struct hello_request *hello_request,
                   const char *reason) {
    int64_t second = clock_now() / 1000000000;
    if (second != producer_table->refusals_logged_at)
        producer_table->refusals_logged = 0;
    producer_table->refusals_logged_at = second;
    struct refusal *slot =
        &producer_table->recent_refusals[producer_table->refusals++ %
                                         G_N_ELEMENTS(producer_table->recent_refusals)];
    g_free(slot->reason);
    *slot = (struct refusal){hello_request ? hello_request->pid : -1, g_strdup(reason)};
    g_free(producer_table->last_refusal);
    producer_table->last_refusal =
        hello_request
            ? g_strdup_printf("pid %d (uid %u): %s", hello_request->pid, hello_request->uid, reason)
            : g_strdup_printf("connections: %s", reason);
    if (producer_table->refusals_logged++ < REFUSALS_LOGGED_PER_SECOND)
        log_line("refused %s", producer_table->last_refusal);
}

static void note_missing(struct producer_table *producer_table, pid_t pid, uid_t uid,
                         const struct arena_identity *identity, const char *cause) {
    if (g_hash_table_size(producer_table->missing) >= MAX_MISSING_UNSTORED ||
        map_get(producer_table->by_arena, identity->id))
        return;
    struct missing_process *missing =
        map_ensure(producer_table->missing, identity->id, sizeof(*missing));
    *missing = (struct missing_process){*identity, pid, uid};
    arena_check_identity(&missing->identity, &(struct error){0});
    g_strlcpy(missing->cause, cause, sizeof(missing->cause));
    producer_table->on_change(producer_table);
}

/* For a bad hello or arena. A client of another version is also told to stop. */
static void refuse_unreadable(void *data, const struct hello_request *hello_request,
                              const char *reason) {
    struct producer_table *producer_table = data;
    refuse(producer_table, hello_request, reason);
    if (!hello_request || hello_request->hello.magic != HELLO_MAGIC)
        return;
    int fd = hello_request->arena_fd >= 0 ? hello_request->arena_fd : hello_request->module_fd;
    struct arena_identity identity;
    if (arena_read_identity(fd, &identity, &(struct error){0}) < 0 ||
        (hello_request->hello.version == HELLO_VERSION && identity.version == ARENA_VERSION))
        return;
    arena_refuse(fd);
    note_missing(producer_table, hello_request->pid, hello_request->uid, &identity, reason);
}

struct death_watch {
    uv_poll_t poll;
    struct producer_table *producer_table;
    struct producer *producer;
};

static void on_death(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct death_watch *watch = (struct death_watch *)poll;
    uv_poll_stop(poll);
    producer_check_death(watch->producer);
    watch->producer_table->on_change(watch->producer_table);
}

static void watch_death(struct producer_table *producer_table, struct producer *producer) {
    struct death_watch *watch = g_new(struct death_watch, 1);
    *watch = (struct death_watch){.producer_table = producer_table, .producer = producer};
    if (producer->pidfd < 0 ||
        uv_poll_init(producer_table->loop, &watch->poll, producer->pidfd) != 0) {
        g_free(watch);
        return;
    }
    producer->death_watch = &watch->poll;
    uv_poll_start(&watch->poll, UV_READABLE, on_death);
}

static void on_watch_closed(uv_handle_t *handle) {
    g_free(handle);
}

void producer_table_remove(struct producer_table *producer_table, struct producer *producer) {
    if (producer->death_watch)
        uv_close((uv_handle_t *)producer->death_watch, on_watch_closed);
    if (producer->is_finished && !producer->batch &&
        strcmp(producer->ending, PROCESS_INCOMPLETE) != 0)
        descriptor_store_release(producer->view->identity.id);
    producer_table->departed_zones += producer->producer_stats.latest.zones;
    producer_table->departed_lost += producer->producer_stats.latest.lost;
    map_remove(producer_table->by_arena, producer->view->identity.id);
    g_ptr_array_remove(producer_table->producers, producer);
    producer_free(producer);
}

void producer_table_forget_stored(struct producer_table *producer_table) {
    for (guint i = producer_table->producers->len; i-- > 0;) {
        struct producer *producer = producer_table->producers->pdata[i];
        if (!producer->id)
            continue;
        struct missing_process gone = {producer->view->identity, producer->pid, producer->uid};
        arena_view_start_over(producer->view);
        descriptor_store_release(gone.identity.id);
        producer_table_remove(producer_table, producer);
        note_missing(producer_table, gone.pid, gone.uid, &gone.identity,
                     "the store that had its events was lost");
    }
}

static void end_replaced_image(struct producer_table *producer_table,
                               const struct producer *newcomer) {
    int64_t started =
        MIN(ring_reader_time(newcomer->ring_reader, newcomer->view->identity.started_ticks),
            clock_now());
    POINTERS_FOR_EACH(struct producer, other, producer_table->producers) {
        if (other->pid != newcomer->pid || other->pid == 0 ||
            other->view->identity.image == newcomer->view->identity.image)
            continue;
        /* The other process has called exec, unless it died and its pid was reused. */
        if (producer_is_dead(other) && !producer_is_dead(newcomer))
            producer_check_death(other);
        if (other->ending && strcmp(other->ending, PROCESS_VANISHED) == 0 &&
            producer_is_dead(newcomer))
            other->ending = NULL;
        producer_end(other, PROCESS_REPLACED, "exec", started);
    }
}

struct holdings {
    int64_t running, ended, descriptors;
};

static struct holdings holdings_of(const struct producer_table *producer_table, uid_t uid) {
    struct holdings holdings = {0};
    POINTERS_FOR_EACH(const struct producer, producer, producer_table->producers) {
        if (producer->uid != uid)
            continue;
        ++*(producer->ending ? &holdings.ended : &holdings.running);
        holdings.descriptors += 2 + g_hash_table_size(producer->modules);
    }
    return holdings;
}

static int admit(struct producer_table *producer_table, struct hello_request *hello_request,
                 struct producer **out, struct error *err) {
    struct holdings holdings = holdings_of(producer_table, hello_request->uid);
    if (holdings.running >= QUOTA_PROCESSES)
        return error_set(err, -EUSERS, "its user has %d processes recording already",
                         QUOTA_PROCESSES);
    if (holdings.ended >= 2 * QUOTA_PROCESSES)
        return error_set(err, -EUSERS, "its user has %d ended processes waiting to be stored",
                         2 * QUOTA_PROCESSES);
    if (holdings.descriptors >= producer_table->descriptor_quota)
        return error_set(err, -EMFILE,
                         "its user's processes hold %lld descriptors, half of the daemon's limit "
                         "(ulimit -n)",
                         (long long)holdings.descriptors);
    if (!hello_request_can_be_watched(hello_request))
        return error_set(err, -ESRCH,
                         "it is outside the daemon's pid namespace, which needs Linux 6.5; run the "
                         "daemon in the host's");
    /* Hand the arena to systemd first. Until then, killing the daemon would lose a program that has
     * already died. */
    descriptor_store_hold_arena(hello_request);
    int result =
        producer_new(out, hello_request, producer_table->database, producer_table->clock, err);
    if (!*out) {
        descriptor_store_release(hello_request->hello.arena_id);
        return result;
    }
    map_remove(producer_table->missing, hello_request->hello.arena_id);
    struct name_share *share = &(*out)->ring_reader->sites.share;
    *share = name_quota_join(producer_table->names, hello_request->uid);
    if ((*out)->id)
        name_share_resume(share, producer_table->database, (*out)->id);
    producer_stats_start(&(*out)->producer_stats, producer_pending_losses(*out), clock_now());
    end_replaced_image(producer_table, *out);
    g_ptr_array_add(producer_table->producers, *out);
    map_set(producer_table->by_arena, hello_request->hello.arena_id, *out);
    atomic_store(&(*out)->view->header->daemon_id, producer_table->daemon_id);
    watch_death(producer_table, *out);
    producer_check_death(*out);
    return 0;
}

/* The uid may differ, because a server may give up root after it has joined. While the process
 * lives, no other can have its pid. */
static bool is_from(const struct hello_request *hello_request, const struct producer *producer) {
    return producer->pid == hello_request->pid &&
           (producer->uid == hello_request->uid || producer->uid == 0 ||
            (producer->pid != 0 && !producer_is_dead(producer)));
}

static void add_module(struct producer *producer, struct hello_request *hello_request) {
    int fd = hello_request->module_fd;
    producer_add_module(producer, hello_request);
    if (hello_request->module_fd < 0)
        descriptor_store_hold_module(hello_request->hello.arena_id, hello_request->hello.module,
                                     fd);
}

/* Returns NULL if it is not let in. A program that is over a quota tries again by itself. */
static struct producer *admit_or_refuse(struct producer_table *producer_table,
                                        struct hello_request *hello_request) {
    struct arena_identity identity;
    struct producer *producer = NULL;
    struct error err;
    if (arena_read_identity(hello_request->arena_fd, &identity, &err) < 0 ||
        arena_check_identity(&identity, &err) < 0) {
        refuse_unreadable(producer_table, hello_request, err.text);
    } else if (admit(producer_table, hello_request, &producer, &err) < 0) {
        refuse(producer_table, hello_request, err.text);
        note_missing(producer_table, hello_request->pid, hello_request->uid, &identity, err.text);
    }
    return producer;
}

static void hear_of_failure(struct producer_table *producer_table,
                            const struct hello_request *hello_request) {
    const char *cause = hello_request->hello.flags & HELLO_COULD_NOT_SEND
                            ? "it could not send its events, since the daemon was stalled and too "
                              "many programs were waiting for it"
                            : "it could not start recording, for lack of a descriptor or of "
                              "memory, or because of a sandbox";
    refuse(producer_table, hello_request, cause);
    note_missing(producer_table, hello_request->pid, hello_request->uid, &hello_request->identity,
                 cause);
}

/* Returns whether the sender is being recorded. */
static bool take_in(void *data, struct hello_request *hello_request) {
    struct producer_table *producer_table = data;
    struct producer *producer = map_get(producer_table->by_arena, hello_request->hello.arena_id);
    if (producer && !is_from(hello_request, producer)) {
        refuse(producer_table, hello_request, "its arena's id is another process's");
        return false;
    }
    if (!producer && hello_request->hello.flags & HELLO_HAS_IDENTITY)
        hear_of_failure(producer_table, hello_request);
    else if (!producer && hello_request->arena_fd >= 0)
        producer = admit_or_refuse(producer_table, hello_request);
    if (!producer)
        return false;
    if (hello_request->module_fd >= 0 &&
        holdings_of(producer_table, producer->uid).descriptors >= producer_table->descriptor_quota)
        refuse(producer_table, hello_request,
               "its user holds half of the daemon's descriptors, so a module stays unnamed");
    else if (hello_request->module_fd >= 0)
        add_module(producer, hello_request);
    producer->wants_commit = true;
    producer_table->on_change(producer_table);
    return true;
}

static void on_hello(void *data, struct hello_request *hello_request) {
    take_in(data, hello_request);
}

struct listener_handler producer_table_handler(struct producer_table *producer_table) {
    return (struct listener_handler){on_hello, refuse_unreadable, producer_table};
}
