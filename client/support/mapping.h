/* mapping.h: mapping memory that mlockall(MCL_FUTURE) does not lock, so that the program keeps all
 * of its RLIMIT_MEMLOCK. Inline, because the Tracy library uses it too. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

/* The kernel has no call that tells this, but it refuses to drop a page that is locked. */
static inline bool mapping_would_be_locked(void) {
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return errno == EAGAIN;
    bool is_locked = madvise(page, 1, MADV_DONTNEED) != 0 && errno == EINVAL;
    munmap(page, 1);
    return is_locked;
}

/* Readable and writable; NULL on failure. */
static inline void *mapping_new(size_t bytes, int flags, int fd, off_t offset) {
    /* A locked mapping is charged in full, so map one page, unlock it, and then grow it. */
    bool is_locked = mapping_would_be_locked();
    void *first = mmap(NULL, is_locked ? 1 : bytes, PROT_READ | PROT_WRITE, flags, fd, offset);
    if (first == MAP_FAILED || !is_locked)
        return first == MAP_FAILED ? NULL : first;
    munlock(first, 1);
    void *whole = mremap(first, 1, bytes, MREMAP_MAYMOVE);
    if (whole == MAP_FAILED)
        munmap(first, 1);
    return whole == MAP_FAILED ? NULL : whole;
}

static inline void *mapping_new_private(size_t bytes) {
    return mapping_new(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
