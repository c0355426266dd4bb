#include "client/core/connect/connection.h"

#include "client/core/connect/hello.h"
#include "client/core/connect/modules.h"
#include "client/core/process/thread_storage.h"
#include "client/core/system/settings.h"

#include <errno.h>
#include <pthread.h>

enum { RETRY_MS = 1000, CHECK_MS = 50, FIRST_PATIENCE_MS = 2000 };
enum failure { NO_FAILURE, FAILURE_UNTOLD, FAILURE_TOLD };

/* This memory is wiped by fork(), so a child sees that it has not joined a daemon. */
static struct anchor {
    struct process *_Atomic process;
    _Atomic uint64_t next_try_ms;
    _Atomic pid_t pid;
    /* Whether joining a listening daemon failed, and whether it has been told. */
    _Atomic enum failure failure;
} * anchor;

static void forget_parent(void) {
    int saved_errno = errno;
    /* The child has already joined a daemon if an earlier atfork handler wrote an event. */
    if (LOAD(&anchor->pid) != getpid()) {
        atomic_store(&anchor->process, NULL);
        atomic_store(&anchor->next_try_ms, 0);
        atomic_store(&anchor->pid, 0);
        atomic_store(&anchor->failure, NO_FAILURE);
        thread_forget_ring();
        process_succeed(NULL);
    }
    errno = saved_errno;
}

bool connection_prepare(void) {
    anchor = system_map_private(sizeof(*anchor));
    /* Emulators ignore MADV_WIPEONFORK, and a sandbox may forbid it at any time. The atfork handler
     * then still catches a plain fork(). */
    return anchor && pthread_atfork(NULL, NULL, forget_parent) == 0;
}

struct process *connection_current(void) {
    return atomic_load_explicit(&anchor->process, memory_order_acquire);
}

/* Not inlined, so that this function's arena_identity and process_new()'s are not on the stack
 * together. */
static __attribute__((noinline)) void tell_of_failure(const struct sockaddr_un *address) {
    if (LOAD(&anchor->failure) != FAILURE_UNTOLD)
        return;
    int socket = hello_connect(address, false);
    if (socket < 0)
        return;
    struct arena_identity identity = {0};
    process_describe_without_arena(&identity);
    if (atomic_exchange(&anchor->failure, FAILURE_TOLD) == FAILURE_UNTOLD)
        hello_send_identity(socket, &identity, HELLO_COULD_NOT_START);
    system_close(socket);
}

struct process *connection_join(bool now) {
    struct process *joined = connection_current();
    uint64_t next_try_ms = LOAD(&anchor->next_try_ms), now_ms = joined ? 0 : system_coarse_ms();
    if (joined || next_try_ms == UINT64_MAX || (!now && now_ms < next_try_ms))
        return joined;

    /* Threads that start together each make an arena, and the first to publish its arena wins. So
     * no thread waits for another or loses events. If the daemon's queue is full, the arena keeps
     * the events until a later hello gets through. */
    struct sockaddr_un address;
    int socket = hello_find_daemon(&address, hello_may_wait());
    struct process *mine = (socket < 0 && socket != -EAGAIN) || connection_current()
                               ? NULL
                               : process_new(sizeof(struct ring), sizeof(struct zone_stack));
    if (!mine) {
        system_close(socket);
        STORE(&anchor->next_try_ms, now_ms + RETRY_MS);
        if (socket != -ENOENT && !connection_current()) {
            atomic_compare_exchange_strong(&anchor->failure, &(enum failure){NO_FAILURE},
                                           FAILURE_UNTOLD);
            tell_of_failure(&address);
        }
        return connection_current();
    }
    mine->connection.address = address;
    STORE(&mine->connection.next_check_ms, now_ms + CHECK_MS);
    STORE(&mine->connection.beat_seen_ms, now_ms);
    STORE(&mine->connection.patience_ms, FIRST_PATIENCE_MS);
    if (!atomic_compare_exchange_strong(&anchor->process, &joined, mine)) {
        system_close(socket);
        process_free(mine);
        return joined;
    }
    STORE(&anchor->pid, mine->header->identity.pid > 0 ? mine->header->identity.pid : 0);
    /* If another thread exits the process before this hello is sent, that thread sends the
     * arena. */
    struct hello_options options = {
        .module_fd = -1, .repeats_arena = true, .may_wait = hello_may_wait()};
    bool sent = hello_say(mine, socket, hello_socket_identity(mine), options) == 0;
    process_succeed(mine);
    if (sent && !system_can_spare_descriptor(mine->memfd))
        process_succeed(NULL);
    tell_of_failure(&address);
    return mine;
}

/* Stops recording into this arena. It stays mapped, since other threads may still be writing to
 * it. */
static void leave(struct process *process, uint64_t next_try_ms) {
    if (connection_current() != process)
        return;
    STORE(&anchor->next_try_ms, next_try_ms);
    process_succeed(NULL);
    struct process *expected = process;
    atomic_compare_exchange_strong(&anchor->process, &expected, NULL);
    for (uint32_t number = 0; number < atomic_load(&process->rings.used); number++) {
        struct ring *ring = pool_at(&process->rings, number);
        STORE(&ring->fast_limit, NULL);
    }
}

static bool another_daemon_answers(const struct process *process) {
    struct sockaddr_un address;
    int socket = daemon_folders.chosen[0] ? -1 : hello_find_daemon(&address, false);
    system_close(socket);
    return socket >= 0 && strcmp(address.sun_path, process->connection.address.sun_path) != 0;
}

static void rejoin(struct process *process, uint64_t now_ms) {
    struct connection *connection = &process->connection;
    uint64_t identity = hello_socket_identity(process),
             patience_ms = LOAD(&connection->patience_ms);
    bool replaced = identity && identity != LOAD(&connection->socket_identity);
    if (now_ms < LOAD(&connection->retry_at_ms) ||
        (!replaced && now_ms - LOAD(&connection->beat_seen_ms) < patience_ms))
        return;
    if (replaced && !process_holds_memfd(process)) {
        leave(process, 0);
        return;
    }
    /* A daemon that refused the arena may have room for it by now. */
    struct hello_options options = {.module_fd = -1,
                                    .repeats_arena = !LOAD(&process->header->daemon_id)};
    if (hello_connect_and_say(process, options) == 0) {
        STORE(&connection->beat_seen_ms, now_ms);
        STORE(&connection->patience_ms, replaced ? FIRST_PATIENCE_MS : patience_ms * 2);
    } else if (!replaced) {
        STORE(&connection->beat_seen_ms, now_ms);
        if (another_daemon_answers(process))
            leave(process, 0);
    }
}

static void greet_new_daemon(struct process *process) {
    uint64_t daemon_id = LOAD(&process->header->daemon_id);
    if (atomic_exchange(&process->connection.daemon_id, daemon_id) != daemon_id)
        modules_send_all(process);
}

void connection_check(struct process *process) {
    struct connection *connection = &process->connection;
    uint64_t now_ms = system_coarse_ms(), due_ms = LOAD(&connection->next_check_ms);
    if (now_ms < due_ms ||
        !atomic_compare_exchange_strong(&connection->next_check_ms, &due_ms, now_ms + CHECK_MS))
        return;
    uint32_t status = LOAD(&process->header->status);
    if (status != ARENA_ACCEPTED) {
        leave(process, status == ARENA_START_OVER ? 0 : UINT64_MAX);
        process_discard_rings(process);
        return;
    }
    uint32_t heartbeat = LOAD(&process->header->heartbeat);
    bool beating = atomic_exchange(&connection->heartbeat, heartbeat) != heartbeat;
    if (beating) {
        STORE(&connection->beat_seen_ms, now_ms);
        STORE(&connection->patience_ms, FIRST_PATIENCE_MS);
        STORE(&connection->retry_ms, 0);
        greet_new_daemon(process);
    }
    /* If the last check was long ago, the heartbeat may have come from a daemon that has died
     * since. */
    if (!beating || now_ms > due_ms + RETRY_MS)
        rejoin(process, now_ms);
}

void connection_check_if_silent(struct process *process) {
    struct connection *connection = &process->connection;
    uint32_t heartbeat = LOAD(&process->header->heartbeat);
    uint64_t now_ms = system_coarse_ms();
    if (heartbeat != LOAD(&connection->heartbeat_when_full)) {
        STORE(&connection->full_since_ms, now_ms);
        STORE(&connection->heartbeat_when_full, heartbeat);
    }
    uint64_t since_ms = 0;
    atomic_compare_exchange_strong(&connection->full_since_ms, &since_ms, now_ms);
    if (since_ms && now_ms > since_ms + FIRST_PATIENCE_MS)
        connection_check(process);
}

void connection_wake(struct process *process) {
    if (LOAD(&process->header->wants_wake) && atomic_exchange(&process->header->wants_wake, 0))
        hello_notify(process, 0, -1);
}

void connection_say_goodbye(struct process *process) {
    STORE(&process->header->exited_ticks, process_ticks(process));
    atomic_store(&process->header->exited, 1);
    uint64_t identity = hello_socket_identity(process);
    if (identity && identity != LOAD(&process->connection.socket_identity)) {
        if (hello_connect_and_say(process, (struct hello_options){
                                               .module_fd = -1, .may_wait = hello_may_wait()}) == 0)
            modules_send_all(process);
    } else if (LOAD(&process->connection.daemon_id)) {
        greet_new_daemon(process);
    }
}
