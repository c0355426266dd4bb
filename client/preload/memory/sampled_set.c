/* An address goes into the first level whose bucket for it has room. Each level is eight times the
 * size of the last, and is mapped when it is first needed. */
#include "sampled_set.h"

#include "mapping.h"

enum { LEVELS = 4, GROWTH_BITS = 3, BUCKET_SLOTS = 8 };

/* A bucket is one cache line. */
typedef _Atomic uintptr_t bucket[BUCKET_SLOTS];

_Atomic uint32_t sampled_set_counts[1 << SAMPLED_SET_FIRST_BITS];
static bucket *_Atomic levels[LEVELS];

static unsigned bits_of(int level) {
    return SAMPLED_SET_FIRST_BITS + GROWTH_BITS * (unsigned)level;
}

static bucket *map_level(int level) {
    bucket *known = atomic_load(&levels[level]);
    if (known)
        return known;
    int saved_errno = errno;
    size_t bytes = sizeof(bucket) << bits_of(level);
    bucket *mapped = mapping_new_private(bytes);
    if (mapped && !atomic_compare_exchange_strong(&levels[level], &known, mapped))
        munmap(mapped, bytes);
    errno = saved_errno;
    return known ? known : mapped;
}

static _Atomic uint32_t *count_of(uintptr_t address) {
    return &sampled_set_counts[sampled_set_bucket(address, SAMPLED_SET_FIRST_BITS)];
}

bool sampled_set_add(uintptr_t address) {
    bucket *buckets;
    for (int level = 0; level < LEVELS && (buckets = map_level(level)); level++) {
        _Atomic uintptr_t *slots = buckets[sampled_set_bucket(address, bits_of(level))];
        for (int i = 0; i < BUCKET_SLOTS; i++)
            if (!slots[i] && atomic_compare_exchange_strong(&slots[i], &(uintptr_t){0}, address)) {
                atomic_fetch_add(count_of(address), 1);
                return true;
            }
    }
    return false;
}

bool sampled_set_remove(uintptr_t address) {
    bucket *buckets;
    for (int level = 0; level < LEVELS && (buckets = atomic_load(&levels[level])); level++) {
        _Atomic uintptr_t *slots = buckets[sampled_set_bucket(address, bits_of(level))];
        for (int i = 0; i < BUCKET_SLOTS; i++)
            if (atomic_load_explicit(&slots[i], memory_order_relaxed) == address) {
                atomic_store(&slots[i], 0);
                atomic_fetch_sub(count_of(address), 1);
                return true;
            }
    }
    return false;
}
