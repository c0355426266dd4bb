#include "collect/fatal_signal.h"

#include "base/procfs.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CODE_FIELD = 52, FIRST_FIELD_AFTER_NAME = 3, REAPING_MS = 2 };

/* struct pidfd_info of Linux 6.15, which older headers lack. */
struct exit_info {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t exit_code;
};
#define GET_EXIT_INFO _IOWR(0xff, 11, struct exit_info)
enum { HAS_EXIT_CODE = 1 << 3 };

/* It reads as 0 without the right to trace the process. */
static int status_of_zombie(pid_t pid, int pidfd) {
    g_autofree char *stat = procfs_read((uint32_t)pid, "stat", NULL);
    /* If it has been reaped by now, the file may have been another process's. */
    if (syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) != 0 && errno != EPERM)
        return 0;
    const char *at = strrchr(stat, ')');
    for (int field = FIRST_FIELD_AFTER_NAME; at && field <= EXIT_CODE_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? (int)strtol(at, NULL, 10) : 0;
}

static int status_once_reaped(int pidfd, bool may_wait) {
    poll(&(struct pollfd){.fd = pidfd}, 1, may_wait ? REAPING_MS : 0);
    struct exit_info info = {.mask = HAS_EXIT_CODE};
    return ioctl(pidfd, GET_EXIT_INFO, &info) == 0 && info.mask & HAS_EXIT_CODE ? info.exit_code
                                                                                : 0;
}

int fatal_signal_of(pid_t pid, int pidfd, bool may_wait) {
    if (pidfd < 0)
        return 0;
    int status = status_of_zombie(pid, pidfd);
    if (!status)
        status = status_once_reaped(pidfd, may_wait);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}
