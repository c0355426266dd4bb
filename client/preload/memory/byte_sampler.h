/* byte_sampler.h: picks blocks by a Poisson process over the bytes that a thread allocates. A block
 * is picked with the chance 1 - exp(-size / interval), whatever came before it, so no pattern of
 * allocations can bias the estimates. An empty block counts as one byte. */
#pragma once

#include "preload.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Until the next sample. It stays 0 until byte_sampler_restart() is first called. */
extern __attribute__((visibility("hidden"))) THREAD_LOCAL uint64_t byte_sampler_bytes_left;

static inline bool byte_sampler_is_due(size_t size) {
    size += !size;
    if (__builtin_expect(size >= byte_sampler_bytes_left, 0))
        return true;
    byte_sampler_bytes_left -= size;
    return false;
}

/* Call it for a block that is due. Returns whether that is picked, which a thread's first need not
 * be. The mean interval is 2^@interval_bits. */
bool byte_sampler_restart(size_t size, unsigned interval_bits);
