/* Preloaded into profd, it takes away SO_PEERPIDFD, which Linux has only since 6.5. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PEER_PIDFD = 77 };

int getsockopt(int fd, int level, int optname, void *optval, socklen_t *optlen) {
    if (level != SOL_SOCKET || optname != PEER_PIDFD)
        return (int)syscall(SYS_getsockopt, fd, level, optname, optval, optlen);
    errno = ENOPROTOOPT;
    return -1;
}
