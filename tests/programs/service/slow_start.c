/* Preloaded into a program, it holds up the making of its arena until there is a file named go, and
 * lets only its first connection through, so that nothing depends on a later hello. */
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int memfd_create(const char *name, unsigned flags) {
    while (access("go", F_OK) != 0)
        usleep(1000);
    return (int)syscall(SYS_memfd_create, name, flags);
}

int socket(int domain, int type, int protocol) {
    static bool has_connected;
    int fd = has_connected ? -1 : (int)syscall(SYS_socket, domain, type, protocol);
    has_connected = true;
    return fd;
}
