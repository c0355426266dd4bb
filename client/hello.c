#include "client/hello.h"

#include "client/settings.h"
#include "client/system.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>

/* The wait is shorter than the daemon's patience with a connection that says nothing. */
enum { WAIT_LIMIT_MS = 9000, WAIT_STEP_US = 1000, USUAL_DESCRIPTOR_LIMIT = 1024 };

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

/* Linux counts the descriptors that wait in a user's sockets, and lets no process send more once
 * they pass its RLIMIT_NOFILE. Sending under a lower limit therefore leaves the last quarter to the
 * user's other programs. The limit is lowered only where no code of the program can notice. */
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

int hello_send(int socket, struct hello hello, int arena_fd, int module_fd, bool may_wait) {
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
