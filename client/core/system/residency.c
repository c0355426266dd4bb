#include "client/core/system/residency.h"

#include "client/core/system/system.h"
#include "client/support/mapping.h"
#include "proto/own_proc.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool may_exceed_the_limit(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, data) == 0 && data[0].effective & 1U << CAP_IPC_LOCK;
}

/* UINT64_MAX if it cannot be read. */
static __attribute__((noinline)) uint64_t bytes_locked(void) {
    char status[2048], path[OWN_PROC_PATH_BYTES];
    system_read_file(own_proc_path(path, "status"), status, sizeof(status));
    const char *line = strstr(status, "\nVmLck:");
    return line ? system_parse_number(line + strcspn(line, "0123456789")) << 10 : UINT64_MAX;
}

struct residency residency_for_ring(void) {
    struct rlimit limit;
    if (!mapping_would_be_locked() || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return (struct residency){0};
    if (limit.rlim_cur == RLIM_INFINITY || may_exceed_the_limit())
        return (struct residency){SIZE_MAX};
    uint64_t locked = bytes_locked();
    return (struct residency){locked < limit.rlim_cur ? (limit.rlim_cur - locked) / 2 : 0};
}

struct residency residency_for_tables(void) {
    enum { GENEROUS_BYTES = 16 << 20 };
    struct residency residency = residency_for_ring();
    return residency.lockable_bytes >= GENEROUS_BYTES ? residency : (struct residency){0};
}

void residency_add(struct residency *residency, void *memory, size_t bytes) {
    size_t page = getauxval(AT_PAGESZ);
    char *start = (char *)memory - (uintptr_t)memory % page;
    bytes = ((size_t)((char *)memory - start) + bytes + page - 1) / page * page;
    /* Before Linux 5.14 there is no MADV_POPULATE_WRITE, so touch each page with a write that
     * changes nothing. */
    if (madvise(start, bytes, MADV_POPULATE_WRITE) != 0 && errno == EINVAL)
        for (size_t at = 0; at < bytes; at += page)
            __atomic_fetch_add((volatile char *)start + at, 0, __ATOMIC_RELAXED);
    if (bytes <= residency->lockable_bytes && mlock(start, bytes) == 0)
        residency->lockable_bytes -= bytes;
}
