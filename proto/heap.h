/* heap.h: what libprofd-memory.so, profctl and the questions agree on. */
#pragma once

#include "proto/quantity.h"

/* A process whose allocator is not seen whole allocates one empty block in this pool. A live block
 * is known to a scan of any later range, which a message would not be. */
#define HEAP_UNSEEN_POOL "(unseen allocator)"

#define HEAP_INTERVAL_VARIABLE "PROFD_ALLOC_INTERVAL"
#define HEAP_USUAL_INTERVAL "512K"
#define HEAP_INTERVAL_EXPECTED "a power of two from 1K to 1G"

/* Returns the log2 of the mean number of bytes between samples, or 0 if @text is not valid. */
static inline unsigned heap_interval_bits(const char *text) {
    uint64_t bytes;
    if (!quantity_parse_size(text, strlen(text), &bytes) || bytes < 1 << 10 || bytes > 1 << 30 ||
        bytes & (bytes - 1))
        return 0;
    return (unsigned)__builtin_ctzll(bytes);
}
