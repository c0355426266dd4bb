/* time_namespace.h: a time namespace shifts CLOCK_MONOTONIC. Code that reads that clock subtracts
 * the shift, so that every stored time is the host's. It allocates nothing. */
#pragma once

#include "proto/own_proc.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline int64_t time_namespace_read_number(const char **at) {
    *at += strspn(*at, " ");
    bool negative = **at == '-';
    int64_t number = 0;
    for (*at += negative; **at >= '0' && **at <= '9'; ++*at)
        number = number * 10 + (**at - '0');
    return negative ? -number : number;
}

/* The kernel lists the offsets that this process's children will have. After unshare() those are
 * not the process's own, so check that the two namespaces are the same. */
static inline bool time_namespace_is_childrens(void) {
    struct stat ours, theirs;
    char path[OWN_PROC_PATH_BYTES];
    return stat(own_proc_path(path, "ns/time"), &ours) != 0 ||
           stat(own_proc_path(path, "ns/time_for_children"), &theirs) != 0 ||
           ours.st_ino == theirs.st_ino;
}

/* By how much this process's CLOCK_MONOTONIC is ahead of the host's. */
static inline int64_t time_namespace_offset_ns(void) {
    char text[128] = "", path[OWN_PROC_PATH_BYTES];
    long fd =
        syscall(SYS_openat, AT_FDCWD, own_proc_path(path, "timens_offsets"), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    syscall(SYS_read, fd, text, sizeof(text) - 1);
    syscall(SYS_close, fd);
    /* The first line is "monotonic SECONDS NANOSECONDS". */
    const char *at = text + strcspn(text, " ");
    int64_t offset = time_namespace_read_number(&at) * 1000000000;
    offset += time_namespace_read_number(&at);
    return offset && time_namespace_is_childrens() ? offset : 0;
}
