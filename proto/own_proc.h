/* own_proc.h: this process's files in /proc. Once the main thread has exited, most files in
 * /proc/self are empty or gone, so these paths go through the calling thread. It allocates
 * nothing. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OWN_PROC_PATH_BYTES = 64 };

/* Fills and returns @path. @name has under 24 characters. It may change errno. */
static inline const char *own_proc_path(char path[OWN_PROC_PATH_BYTES], const char *name) {
    char link[32] = ""; /* PID/task/TID */
    long program = syscall(SYS_openat, AT_FDCWD, "/proc/self/exe", O_PATH | O_CLOEXEC);
    if (program >= 0)
        syscall(SYS_close, program);
    else if (errno == ENOENT && syscall(SYS_gettid) != getpid())
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", link, sizeof(link) - 1);
    /* /proc/TID has a few files that /proc/thread-self lacks. */
    const char *thread = strrchr(link, '/');
    stpcpy(stpcpy(stpcpy(stpcpy(path, "/proc"), thread ? thread : "/self"), "/"), name);
    return path;
}
