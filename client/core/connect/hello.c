#include "client/core/connect/hello.h"

#include "client/core/system/settings.h"
#include "client/core/system/system.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

/* WAIT_LIMIT_MS is shorter than the time for which the daemon keeps a silent connection open. */
enum { WAIT_LIMIT_MS = 9000, WAIT_STEP_US = 1000, USUAL_DESCRIPTOR_LIMIT = 1024 };
enum { FIRST_RETRY_MS = 50, LONGEST_RETRY_MS = 16000 };
/* Stored in place of the daemon's id when a module could not be sent. No daemon has an even id, so
 * the next check sees a new daemon, and sends all modules again. */
enum { DAEMON_LACKS_MODULES = 2 };

static bool wait_a_little(uint64_t since_ms) {
    if (system_coarse_ms() - since_ms > WAIT_LIMIT_MS)
        return false;
    system_sleep_us(WAIT_STEP_US);
    return true;
}

int hello_connect(const struct sockaddr_un *address, bool may_wait) {
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return access(address->sun_path, F_OK) == 0 ? -EMFILE : -ENOENT;
    uint64_t since_ms = may_wait ? system_coarse_ms() : 0;
    while (syscall(SYS_connect, fd, address, sizeof(*address)) != 0) {
        bool is_full = errno == EAGAIN;
        if (!is_full || !may_wait || !wait_a_little(since_ms)) {
            system_close(fd);
            return is_full ? -EAGAIN : -ENOENT;
        }
    }
    return fd;
}

int hello_find_daemon(struct sockaddr_un *address, bool may_wait) {
    struct folder_search search = {daemon_folders.chosen, daemon_folders.users};
    int fd = -ENOENT;
    while (fd == -ENOENT && folder_search_next(&search))
        if (folder_search_is_safe(&search) &&
            folder_address(address, search.folder, FOLDER_PRODUCERS))
            fd = hello_connect(address, may_wait);
    return fd;
}

static int send_message(int socket, const struct msghdr *message) {
    if (syscall(SYS_sendmsg, socket, message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
        return 0;
    return errno == ETOOMANYREFS ? -EAGAIN : -EPIPE;
}

/* Linux counts the descriptors that wait in a user's sockets, and a process cannot send more once
 * that count passes its RLIMIT_NOFILE. So send under a lowered limit, which leaves the last quarter
 * to the user's other programs. The limit is lowered only if the process has one thread, and with
 * signals blocked, so that the program cannot notice. */
static int send_descriptors(int socket, const struct msghdr *message) {
    struct rlimit limit;
    sigset_t all, before;
    sigfillset(&all);
    if (!__libc_single_threaded || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        sigprocmask(SIG_BLOCK, &all, &before) != 0)
        return send_message(socket, message);
    rlim_t usual =
        limit.rlim_cur < USUAL_DESCRIPTOR_LIMIT ? limit.rlim_cur : USUAL_DESCRIPTOR_LIMIT;
    bool lowered = setrlimit(RLIMIT_NOFILE, &(struct rlimit){usual / 4 * 3, limit.rlim_max}) == 0;
    int result = send_message(socket, message);
    if (lowered)
        setrlimit(RLIMIT_NOFILE, &limit);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return result;
}

/* Either descriptor may be -1. Returns -EAGAIN if the user has too many descriptors waiting for the
 * daemon already; the socket can then still take hello_send_identity(). */
static int send_hello(int socket, struct hello hello, int arena_fd, int module_fd, bool may_wait) {
    int fds[2];
    size_t n_fds = 0;
    if (arena_fd >= 0) {
        hello.flags |= HELLO_HAS_ARENA;
        fds[n_fds++] = arena_fd;
    }
    if (module_fd >= 0) {
        hello.flags |= HELLO_HAS_MODULE;
        fds[n_fds++] = module_fd;
    }
    struct iovec body = {&hello, sizeof(hello)};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    if (n_fds == 0)
        return send_message(socket, &message);
    union {
        char bytes[CMSG_SPACE(sizeof(fds))];
        struct cmsghdr header;
    } control = {0};
    control.header = (struct cmsghdr){CMSG_LEN(n_fds * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(control.bytes + CMSG_LEN(0), fds, n_fds * sizeof(int));
    message.msg_control = control.bytes;
    message.msg_controllen = CMSG_SPACE(n_fds * sizeof(int));
    uint64_t since_ms = may_wait ? system_coarse_ms() : 0;
    int result;
    while ((result = send_descriptors(socket, &message)) == -EAGAIN && may_wait &&
           wait_a_little(since_ms))
        continue;
    return result;
}

bool hello_send_identity(int socket, const struct arena_identity *identity, uint32_t reason) {
    struct hello hello = {HELLO_MAGIC, HELLO_VERSION, identity->id, reason};
    struct iovec parts[] = {{&hello, sizeof(hello)}, {(void *)identity, sizeof(*identity)}};
    return send_message(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}) == 0;
}

uint64_t hello_socket_identity(const struct process *process) {
    struct stat status;
    if (stat(process->connection.address.sun_path, &status) != 0)
        return 0;
    return (status.st_ino << 32) + (uint64_t)status.st_ctim.tv_sec * 1000000000 +
           (uint64_t)status.st_ctim.tv_nsec;
}

bool hello_may_wait(void) {
    return settings.waits_when_full && !system_thread_is_real_time();
}

/* Each attempt takes a place in a stalled daemon's queue, so the delay doubles. */
static void put_off_retry(struct connection *connection) {
    uint64_t retry_ms = LOAD(&connection->retry_ms);
    retry_ms = retry_ms == 0                 ? FIRST_RETRY_MS
               : retry_ms < LONGEST_RETRY_MS ? 2 * retry_ms
                                             : retry_ms;
    STORE(&connection->retry_ms, retry_ms);
    STORE(&connection->retry_at_ms, system_coarse_ms() + retry_ms);
}

int hello_say(struct process *process, int socket, uint64_t identity,
              struct hello_options options) {
    struct connection *connection = &process->connection;
    bool is_unknown = identity != LOAD(&connection->socket_identity);
    bool has_arena = (is_unknown || options.repeats_arena) && process_holds_memfd(process);
    struct hello hello = {HELLO_MAGIC, HELLO_VERSION, process->header->identity.id, 0,
                          options.module};
    int result = socket < 0 ? socket
                            : send_hello(socket, hello, has_arena ? process->memfd : -1,
                                         options.module_fd, options.may_wait);
    if (result == -EAGAIN && socket >= 0 && is_unknown)
        hello_send_identity(socket, &process->header->identity, HELLO_COULD_NOT_SEND);
    system_close(socket);
    if (result == -EAGAIN) {
        put_off_retry(connection);
    } else if (result == 0 && has_arena) {
        STORE(&connection->socket_identity, identity);
        STORE(&connection->retry_ms, 0);
    }
    if (result < 0 && options.module_fd >= 0)
        STORE(&connection->daemon_id, DAEMON_LACKS_MODULES);
    return result;
}

int hello_connect_and_say(struct process *process, struct hello_options options) {
    /* Do not wait again if the last attempt found the daemon's queue full. */
    options.may_wait &= !LOAD(&process->connection.retry_ms);
    uint64_t identity = hello_socket_identity(process);
    return hello_say(process, hello_connect(&process->connection.address, options.may_wait),
                     identity, options);
}

bool hello_notify(struct process *process, uint32_t module, int module_fd) {
    struct hello_options options = {
        .module = module, .module_fd = module_fd, .may_wait = module_fd >= 0 && hello_may_wait()};
    return hello_connect_and_say(process, options) == 0;
}
