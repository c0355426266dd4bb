/* sampled_set.h: the addresses of the live blocks that were sampled, so that only their frees are
 * recorded. It takes no lock. Only the thread that owns a block adds or removes its address. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SAMPLED_SET_FIRST_BITS = 12 };

/* How many addresses hash to each of the first level's buckets. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t sampled_set_counts[];

static inline size_t sampled_set_bucket(uintptr_t address, unsigned bits) {
    return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

static inline bool sampled_set_may_have(uintptr_t address) {
    return atomic_load_explicit(
        &sampled_set_counts[sampled_set_bucket(address, SAMPLED_SET_FIRST_BITS)],
        memory_order_relaxed);
}

/* Returns false if there is no room. */
bool sampled_set_add(uintptr_t address);
/* Returns whether it was there. */
bool sampled_set_remove(uintptr_t address);
