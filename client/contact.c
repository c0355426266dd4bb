#include "client/contact.h"

#include "client/lane.h"
#include "client/modules.h"
#include "client/settings.h"
#include "client/thread.h"
#include "proto/hello.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { RETRY_MS = 1000, CHECK_MS = 50, FIRST_PATIENCE_MS = 2000, BUSY_DAEMON_TRIES = 10000 };

/* Wiped by fork(), which is how a child finds that it has not joined. */
static struct anchor {
    struct process *_Atomic process;
    _Atomic uint64_t next_try_ms;
    _Atomic pid_t pid;
} * anchor;

static void forget_parent(void) {
    int saved_errno = errno;
    /* The child has joined already if an earlier handler wrote an event. */
    if (LOAD(&anchor->pid) != getpid()) {
        atomic_store(&anchor->process, NULL);
        atomic_store(&anchor->next_try_ms, 0);
        atomic_store(&anchor->pid, 0);
        thread_forget_lane();
        process_succeed(NULL);
    }
    errno = saved_errno;
}

bool contact_prepare(void) {
    anchor = system_map_private(sizeof(*anchor));
    /* Emulators ignore MADV_WIPEONFORK, and a sandbox may forbid it at any time; there plain fork()
     * at least is caught. */
    return anchor && pthread_atfork(NULL, NULL, forget_parent) == 0;
}

struct process *contact_current(void) {
    return atomic_load_explicit(&anchor->process, memory_order_acquire);
}

static int connect_to(struct sockaddr_un *address, bool may_wait) {
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    for (int tries = 0; syscall(SYS_connect, fd, address, sizeof(*address)) != 0; tries++) {
        if (errno != EAGAIN || !may_wait || tries == BUSY_DAEMON_TRIES) {
            system_close(fd);
            return -1;
        }
        system_sleep_us(1000);
    }
    return fd;
}

static int connect_in(const char *folder, struct sockaddr_un *address, bool may_wait) {
    return folder_address(address, folder, FOLDER_PRODUCERS) ? connect_to(address, may_wait) : -1;
}

static int find_daemon(struct sockaddr_un *address, bool may_wait) {
    if (settings.folder[0])
        return connect_in(settings.folder, address, may_wait);
    int fd = folder_is_private(settings.user_folder)
                 ? connect_in(settings.user_folder, address, may_wait)
                 : -1;
    return fd >= 0 ? fd : connect_in(FOLDER_SYSTEM, address, may_wait);
}

/* Closes @socket. */
static bool send_hello(struct process *process, int socket, uint32_t module, int module_fd) {
    if (socket < 0)
        return false;
    struct hello hello = {HELLO_MAGIC, HELLO_VERSION, process->header->identity.id, 0, module};
    int fds[2];
    size_t n_fds = 0;
    if (process_holds_memfd(process)) {
        hello.flags |= HELLO_HAS_ARENA;
        fds[n_fds++] = process->memfd;
    }
    if (module_fd >= 0) {
        hello.flags |= HELLO_HAS_MODULE;
        fds[n_fds++] = module_fd;
    }
    union {
        char bytes[CMSG_SPACE(sizeof(fds))];
        struct cmsghdr header;
    } control = {0};
    control.header = (struct cmsghdr){CMSG_LEN(n_fds * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(control.bytes + CMSG_LEN(0), fds, n_fds * sizeof(int));
    struct iovec body = {&hello, sizeof(hello)};
    struct msghdr message = {
        .msg_iov = &body,
        .msg_iovlen = 1,
        .msg_control = control.bytes,
        .msg_controllen = n_fds ? CMSG_SPACE(n_fds * sizeof(int)) : 0,
    };
    bool sent = syscall(SYS_sendmsg, socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
    system_close(socket);
    return sent;
}

bool contact_send(struct process *process, uint32_t module, int module_fd) {
    return send_hello(process, connect_to(&process->contact.address, false), module, module_fd);
}

/* A new daemon binds a new socket. Returns 0 if there is none. */
static uint64_t socket_identity(const struct process *process) {
    struct stat status;
    if (stat(process->contact.address.sun_path, &status) != 0)
        return 0;
    return (status.st_ino << 32) + (uint64_t)status.st_ctim.tv_sec * 1000000000 +
           (uint64_t)status.st_ctim.tv_nsec;
}

struct process *contact_join(bool now) {
    struct process *joined = contact_current();
    uint64_t next_try_ms = LOAD(&anchor->next_try_ms), now_ms = joined ? 0 : system_coarse_ms();
    if (joined || next_try_ms == UINT64_MAX || (!now && now_ms < next_try_ms))
        return joined;

    /* Threads that start together each make an arena and one wins, so none waits or loses. */
    struct sockaddr_un address;
    int socket = find_daemon(&address, settings.waits_when_full && !system_thread_is_real_time());
    struct process *mine = socket < 0 || contact_current()
                               ? NULL
                               : process_new(sizeof(struct lane), sizeof(struct zone_stack));
    if (!mine) {
        system_close(socket);
        STORE(&anchor->next_try_ms, now_ms + RETRY_MS);
        return contact_current();
    }
    mine->contact.address = address;
    STORE(&mine->contact.next_check_ms, now_ms + CHECK_MS);
    STORE(&mine->contact.beat_seen_ms, now_ms);
    STORE(&mine->contact.patience_ms, FIRST_PATIENCE_MS);
    if (!atomic_compare_exchange_strong(&anchor->process, &joined, mine)) {
        system_close(socket);
        process_free(mine);
        return joined;
    }
    STORE(&anchor->pid, mine->header->identity.pid > 0 ? mine->header->identity.pid : 0);
    /* Until this is set, a thread that exits the process sends the hello itself. */
    uint64_t identity = socket_identity(mine);
    bool sent = send_hello(mine, socket, 0, -1);
    if (sent)
        STORE(&mine->contact.socket_identity, identity);
    process_succeed(mine);
    if (sent && !system_can_spare_descriptor(mine->memfd))
        process_succeed(NULL);
    return mine;
}

/* The old arena stays mapped, since other threads may be writing to it. */
static void leave(struct process *process, uint64_t next_try_ms) {
    if (contact_current() != process)
        return;
    STORE(&anchor->next_try_ms, next_try_ms);
    process_succeed(NULL);
    struct process *expected = process;
    atomic_compare_exchange_strong(&anchor->process, &expected, NULL);
    for (uint32_t number = 0; number < atomic_load(&process->lanes.used); number++) {
        struct lane *lane = pool_at(&process->lanes, number);
        STORE(&lane->fast_limit, NULL);
    }
}

static bool another_daemon_answers(const struct process *process) {
    struct sockaddr_un address;
    int socket = settings.folder[0] ? -1 : find_daemon(&address, false);
    system_close(socket);
    return socket >= 0 && strcmp(address.sun_path, process->contact.address.sun_path) != 0;
}

static void rejoin(struct process *process, uint64_t now_ms) {
    struct contact *contact = &process->contact;
    uint64_t identity = socket_identity(process), patience_ms = LOAD(&contact->patience_ms);
    bool replaced = identity && identity != LOAD(&contact->socket_identity);
    if (!replaced && now_ms - LOAD(&contact->beat_seen_ms) < patience_ms)
        return;
    if (replaced && !process_holds_memfd(process)) {
        leave(process, 0);
    } else if (contact_send(process, 0, -1)) {
        /* A stopped daemon leaves descriptors in flight, which count against the program's limit,
         * so it is asked ever more rarely. */
        STORE(&contact->socket_identity, identity);
        STORE(&contact->beat_seen_ms, now_ms);
        STORE(&contact->patience_ms, replaced ? FIRST_PATIENCE_MS : patience_ms * 2);
    } else if (!replaced) {
        STORE(&contact->beat_seen_ms, now_ms);
        if (another_daemon_answers(process))
            leave(process, 0);
    }
}

static void greet_new_daemon(struct process *process) {
    uint64_t daemon_id = LOAD(&process->header->daemon_id);
    if (atomic_exchange(&process->contact.daemon_id, daemon_id) != daemon_id)
        modules_send_all(process);
}

void contact_check(struct process *process) {
    struct contact *contact = &process->contact;
    uint64_t now_ms = system_coarse_ms(), due_ms = LOAD(&contact->next_check_ms);
    if (now_ms < due_ms ||
        !atomic_compare_exchange_strong(&contact->next_check_ms, &due_ms, now_ms + CHECK_MS))
        return;
    uint32_t verdict = LOAD(&process->header->verdict);
    if (verdict != ARENA_ACCEPTED) {
        leave(process, verdict == ARENA_START_OVER ? 0 : UINT64_MAX);
        process_discard_rings(process);
        return;
    }
    uint32_t heartbeat = LOAD(&process->header->heartbeat);
    bool beating = atomic_exchange(&contact->heartbeat, heartbeat) != heartbeat;
    if (beating) {
        STORE(&contact->beat_seen_ms, now_ms);
        STORE(&contact->patience_ms, FIRST_PATIENCE_MS);
        greet_new_daemon(process);
    }
    /* A beat proves little to a process that last looked long ago. */
    if (!beating || now_ms > due_ms + RETRY_MS)
        rejoin(process, now_ms);
}

void contact_check_if_silent(struct process *process) {
    struct contact *contact = &process->contact;
    uint32_t heartbeat = LOAD(&process->header->heartbeat);
    uint64_t now_ms = system_coarse_ms();
    if (heartbeat != LOAD(&contact->heartbeat_when_full)) {
        STORE(&contact->full_since_ms, now_ms);
        STORE(&contact->heartbeat_when_full, heartbeat);
    }
    uint64_t since_ms = 0;
    atomic_compare_exchange_strong(&contact->full_since_ms, &since_ms, now_ms);
    if (since_ms && now_ms > since_ms + FIRST_PATIENCE_MS)
        contact_check(process);
}

void contact_wake(struct process *process) {
    if (LOAD(&process->header->wants_wake) && atomic_exchange(&process->header->wants_wake, 0))
        contact_send(process, 0, -1);
}

void contact_say_goodbye(struct process *process) {
    atomic_store(&process->header->exited, 1);
    uint64_t identity = socket_identity(process);
    if (identity && identity != LOAD(&process->contact.socket_identity)) {
        contact_send(process, 0, -1);
        modules_send_all(process);
    } else if (LOAD(&process->contact.daemon_id)) {
        greet_new_daemon(process);
    }
}
