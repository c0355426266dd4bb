#include "collect/roster.h"

#include "base/map.h"
#include "collect/process_rows.h"
#include "store/db/schema.h"
#include "systemd/descriptor_store.h"

#include <errno.h>

enum { REFUSALS_LOGGED_PER_SECOND = 20, MAX_MISSING_UNSTORED = 16384 };

static bool take_in(void *data, struct greeting *greeting);

void roster_init(struct roster *roster) {
    roster->producers = g_ptr_array_new();
    roster->by_arena = map_new(NULL);
    roster->missing = map_new(g_free);
    roster->names = name_quota_new();
    roster->daemon_id = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    roster->descriptor_quota = sysconf(_SC_OPEN_MAX) / 2;
    descriptor_store_replay(take_in, roster);
}

void roster_clear(struct roster *roster) {
    while (roster->producers->len > 0)
        roster_remove(roster, roster->producers->pdata[roster->producers->len - 1]);
    g_ptr_array_unref(roster->producers);
    g_hash_table_unref(roster->by_arena);
    g_hash_table_unref(roster->missing);
    name_quota_free(roster->names);
    g_free(roster->last_refusal);
    for (size_t i = 0; i < G_N_ELEMENTS(roster->recent_refusals); i++)
        g_free(roster->recent_refusals[i].reason);
}

const struct refusal *roster_find_refusal(const struct roster *roster, pid_t pid) {
    const int64_t kept = G_N_ELEMENTS(roster->recent_refusals);
    for (int64_t at = roster->refusals - 1; at >= MAX(roster->refusals - kept, 0); at--)
        if (roster->recent_refusals[at % kept].pid == pid)
            return &roster->recent_refusals[at % kept];
    return NULL;
}

static void refuse(struct roster *roster, const struct greeting *greeting, const char *reason) {
    int64_t second = clock_now() / 1000000000;
    if (second != roster->refusals_logged_at)
        roster->refusals_logged = 0;
    roster->refusals_logged_at = second;
    struct refusal *slot =
        &roster->recent_refusals[roster->refusals++ % G_N_ELEMENTS(roster->recent_refusals)];
    g_free(slot->reason);
    *slot = (struct refusal){greeting ? greeting->pid : -1, g_strdup(reason)};
    g_free(roster->last_refusal);
    roster->last_refusal =
        greeting ? g_strdup_printf("pid %d (uid %u): %s", greeting->pid, greeting->uid, reason)
                 : g_strdup_printf("connections: %s", reason);
    if (roster->refusals_logged++ < REFUSALS_LOGGED_PER_SECOND)
        log_line("refused %s", roster->last_refusal);
}

static void note_missing(struct roster *roster, pid_t pid, uid_t uid,
                         const struct arena_identity *identity, const char *cause) {
    if (g_hash_table_size(roster->missing) >= MAX_MISSING_UNSTORED ||
        map_get(roster->by_arena, identity->id))
        return;
    struct missing_process *missing = map_ensure(roster->missing, identity->id, sizeof(*missing));
    *missing = (struct missing_process){*identity, pid, uid};
    arena_check_identity(&missing->identity, &(struct error){0});
    g_strlcpy(missing->cause, cause, sizeof(missing->cause));
    roster->on_change(roster);
}

/* For a bad hello or arena. A client of another version is also told to stop. */
static void refuse_unreadable(void *data, const struct greeting *greeting, const char *reason) {
    struct roster *roster = data;
    refuse(roster, greeting, reason);
    if (!greeting || greeting->hello.magic != HELLO_MAGIC)
        return;
    int fd = greeting->arena_fd >= 0 ? greeting->arena_fd : greeting->module_fd;
    struct arena_identity identity;
    if (arena_read_identity(fd, &identity, &(struct error){0}) < 0 ||
        (greeting->hello.version == HELLO_VERSION && identity.version == ARENA_VERSION))
        return;
    arena_refuse(fd);
    note_missing(roster, greeting->pid, greeting->uid, &identity, reason);
}

struct death_watch {
    uv_poll_t poll;
    struct roster *roster;
    struct producer *producer;
};

static void on_death(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct death_watch *watch = (struct death_watch *)poll;
    uv_poll_stop(poll);
    producer_check_death(watch->producer);
    watch->roster->on_change(watch->roster);
}

static void watch_death(struct roster *roster, struct producer *producer) {
    struct death_watch *watch = g_new(struct death_watch, 1);
    *watch = (struct death_watch){.roster = roster, .producer = producer};
    if (producer->pidfd < 0 || uv_poll_init(roster->loop, &watch->poll, producer->pidfd) != 0) {
        g_free(watch);
        return;
    }
    producer->death_watch = &watch->poll;
    uv_poll_start(&watch->poll, UV_READABLE, on_death);
}

static void on_watch_closed(uv_handle_t *handle) {
    g_free(handle);
}

void roster_remove(struct roster *roster, struct producer *producer) {
    if (producer->death_watch)
        uv_close((uv_handle_t *)producer->death_watch, on_watch_closed);
    if (producer->is_finished && !producer->batch &&
        strcmp(producer->ending, PROCESS_INCOMPLETE) != 0)
        descriptor_store_release(producer->view->identity.id);
    roster->departed_zones += producer->meter.latest.zones;
    roster->departed_lost += producer->meter.latest.lost;
    map_remove(roster->by_arena, producer->view->identity.id);
    g_ptr_array_remove(roster->producers, producer);
    producer_free(producer);
}

void roster_forget_stored(struct roster *roster) {
    for (guint i = roster->producers->len; i-- > 0;) {
        struct producer *producer = roster->producers->pdata[i];
        if (!producer->id)
            continue;
        struct missing_process gone = {producer->view->identity, producer->pid, producer->uid};
        arena_view_start_over(producer->view);
        descriptor_store_release(gone.identity.id);
        roster_remove(roster, producer);
        note_missing(roster, gone.pid, gone.uid, &gone.identity,
                     "the store that had its events was lost");
    }
}

static void end_replaced_image(struct roster *roster, const struct producer *newcomer) {
    int64_t started =
        MIN(drain_time(newcomer->drain, newcomer->view->identity.started_ticks), clock_now());
    POINTERS_FOR_EACH(struct producer, other, roster->producers) {
        if (other->pid != newcomer->pid || other->pid == 0 ||
            other->view->identity.image == newcomer->view->identity.image)
            continue;
        /* Unless the number has merely been given to another process. */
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

static struct holdings holdings_of(const struct roster *roster, uid_t uid) {
    struct holdings holdings = {0};
    POINTERS_FOR_EACH(const struct producer, producer, roster->producers) {
        if (producer->uid != uid)
            continue;
        ++*(producer->ending ? &holdings.ended : &holdings.running);
        holdings.descriptors += 2 + g_hash_table_size(producer->modules);
    }
    return holdings;
}

static int admit(struct roster *roster, struct greeting *greeting, struct producer **out,
                 struct error *err) {
    struct holdings holdings = holdings_of(roster, greeting->uid);
    if (holdings.running >= QUOTA_PROCESSES)
        return error_set(err, -EUSERS, "its user has %d processes recording already",
                         QUOTA_PROCESSES);
    if (holdings.ended >= 2 * QUOTA_PROCESSES)
        return error_set(err, -EUSERS, "its user has %d ended processes waiting to be stored",
                         2 * QUOTA_PROCESSES);
    if (holdings.descriptors >= roster->descriptor_quota)
        return error_set(err, -EMFILE,
                         "its user's processes hold %lld descriptors, half of the daemon's limit "
                         "(ulimit -n)",
                         (long long)holdings.descriptors);
    if (!greeting_can_be_watched(greeting))
        return error_set(err, -ESRCH,
                         "it is outside the daemon's pid namespace, which needs Linux 6.5; run the "
                         "daemon in the host's");
    /* First of all, since until then a kill would lose a program that is dead already. */
    descriptor_store_hold_arena(greeting);
    int result = producer_new(out, greeting, roster->database, roster->clock, err);
    if (!*out) {
        descriptor_store_release(greeting->hello.arena_id);
        return result;
    }
    map_remove(roster->missing, greeting->hello.arena_id);
    struct name_share *share = &(*out)->drain->sites.share;
    *share = name_quota_join(roster->names, greeting->uid);
    if ((*out)->id)
        name_share_resume(share, roster->database, (*out)->id);
    meter_start(&(*out)->meter, producer_pending_losses(*out), clock_now());
    end_replaced_image(roster, *out);
    g_ptr_array_add(roster->producers, *out);
    map_set(roster->by_arena, greeting->hello.arena_id, *out);
    atomic_store(&(*out)->view->header->daemon_id, roster->daemon_id);
    watch_death(roster, *out);
    producer_check_death(*out);
    return 0;
}

/* A server may give up root after it has joined. While it lives, its pid is no other's. */
static bool is_from(const struct greeting *greeting, const struct producer *producer) {
    return producer->pid == greeting->pid &&
           (producer->uid == greeting->uid || producer->uid == 0 ||
            (producer->pid != 0 && !producer_is_dead(producer)));
}

static void add_module(struct producer *producer, struct greeting *greeting) {
    int fd = greeting->module_fd;
    producer_add_module(producer, greeting);
    if (greeting->module_fd < 0)
        descriptor_store_hold_module(greeting->hello.arena_id, greeting->hello.module, fd);
}

/* Returns NULL if it is not let in. A program that is over a quota tries again by itself. */
static struct producer *admit_or_refuse(struct roster *roster, struct greeting *greeting) {
    struct arena_identity identity;
    struct producer *producer = NULL;
    struct error err;
    if (arena_read_identity(greeting->arena_fd, &identity, &err) < 0 ||
        arena_check_identity(&identity, &err) < 0) {
        refuse_unreadable(roster, greeting, err.text);
    } else if (admit(roster, greeting, &producer, &err) < 0) {
        refuse(roster, greeting, err.text);
        note_missing(roster, greeting->pid, greeting->uid, &identity, err.text);
    }
    return producer;
}

static void hear_of_failure(struct roster *roster, const struct greeting *greeting) {
    const char *cause = greeting->hello.flags & HELLO_COULD_NOT_SEND
                            ? "it could not send its events, since the daemon was stalled and too "
                              "many programs were waiting for it"
                            : "it could not start recording, for lack of a descriptor or of "
                              "memory, or because of a sandbox";
    refuse(roster, greeting, cause);
    note_missing(roster, greeting->pid, greeting->uid, &greeting->identity, cause);
}

/* Returns whether the sender is being recorded. */
static bool take_in(void *data, struct greeting *greeting) {
    struct roster *roster = data;
    struct producer *producer = map_get(roster->by_arena, greeting->hello.arena_id);
    if (producer && !is_from(greeting, producer)) {
        refuse(roster, greeting, "its arena's id is another process's");
        return false;
    }
    if (!producer && greeting->hello.flags & HELLO_HAS_IDENTITY)
        hear_of_failure(roster, greeting);
    else if (!producer && greeting->arena_fd >= 0)
        producer = admit_or_refuse(roster, greeting);
    if (!producer)
        return false;
    if (greeting->module_fd >= 0 &&
        holdings_of(roster, producer->uid).descriptors >= roster->descriptor_quota)
        refuse(roster, greeting,
               "its user holds half of the daemon's descriptors, so a module stays unnamed");
    else if (greeting->module_fd >= 0)
        add_module(producer, greeting);
    producer->wants_commit = true;
    roster->on_change(roster);
    return true;
}

static void greet(void *data, struct greeting *greeting) {
    take_in(data, greeting);
}

struct listener_handler roster_handler(struct roster *roster) {
    return (struct listener_handler){greet, refuse_unreadable, roster};
}
