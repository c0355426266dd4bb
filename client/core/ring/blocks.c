#include "client/core/ring/blocks.h"

#include <errno.h>
#include <sys/mman.h>

uint64_t *block_at(const struct process *process, uint32_t block) {
    return region_at(process, &process->blocks, (uint64_t)block * ARENA_BLOCK_BYTES);
}

/* The daemon writes the tail's cache line, so the tail is read only when the cached
 * committed_places does not cover @place. */
static bool is_committed(const struct process *process, struct ring *ring, uint32_t number,
                         uint64_t place) {
    if (place < atomic_load_explicit(&ring->committed_places, memory_order_acquire))
        return true;
    struct arena_ring *shared =
        region_at(process, &process->shared_rings, number * sizeof(struct arena_ring));
    if (!shared)
        return false;
    /* Acquire pairs with the daemon's release of tail: the block was copied out before reuse. */
    uint64_t tail = atomic_load_explicit(&shared->tail, memory_order_acquire);
    uint64_t head = atomic_load_explicit(&shared->head, memory_order_acquire);
    uint64_t places = (tail < head ? tail : head) / ARENA_BLOCK_BYTES;
    if (place < places)
        atomic_store_explicit(&ring->committed_places, places, memory_order_release);
    return place < places;
}

/* Any thread may take a committed block, so a thread that sleeps after a burst does not keep its
 * blocks from the others. */
int block_take_committed(const struct process *process, struct ring *from, uint32_t number) {
    uint64_t oldest = atomic_load(&from->oldest), place = oldest >> BLOCK_BITS;
    if (!is_committed(process, from, number, place))
        return NO_BLOCK;
    uint32_t block = oldest & ((1 << BLOCK_BITS) - 1);
    uint64_t next = (place + 1) << BLOCK_BITS | LOAD(&process->block_successors[block]);
    return atomic_compare_exchange_strong(&from->oldest, &oldest, next) ? (int)block : NO_BLOCK;
}

int block_take_neighbours(struct process *process, uint32_t tries) {
    uint32_t n_rings = atomic_load(&process->rings.used), first = LOAD(&process->next_victim);
    for (uint32_t i = 0; i < tries && i < n_rings; i++) {
        uint32_t number = (first + i) % n_rings;
        struct ring *victim = pool_at(&process->rings, number);
        int block =
            LOAD(&victim->reserved) ? NO_BLOCK : block_take_committed(process, victim, number);
        if (block != NO_BLOCK) {
            STORE(&process->next_victim, number);
            return block;
        }
    }
    STORE(&process->next_victim, first + tries);
    return NO_BLOCK;
}

/* A ring stops growing once it holds three times as many blocks as are unused, so that a busy
 * thread leaves some for new threads. */
int block_take_new(struct process *process, uint64_t held) {
    uint32_t block = atomic_load(&process->blocks_used);
    do {
        if (held >= 3 * (uint64_t)(process->block_capacity - block) || !block_at(process, block))
            return NO_BLOCK;
    } while (!atomic_compare_exchange_weak(&process->blocks_used, &block, block + 1));
    /* One call is cheaper than four faults, and fails where a fault would raise SIGBUS. */
    bool populated = madvise(block_at(process, block), ARENA_BLOCK_BYTES, MADV_POPULATE_WRITE) == 0;
    return populated || (errno != ENOMEM && errno != EFAULT) ? (int)block : NO_BLOCK;
}

int block_take_returned(struct process *process) {
    for (uint64_t list = atomic_load(&process->returned_blocks); (uint32_t)list;) {
        uint32_t block = (uint32_t)list - 1, rest = LOAD(&process->block_successors[block]);
        if (atomic_compare_exchange_weak(&process->returned_blocks, &list, list_with(list, rest)))
            return (int)block;
    }
    return NO_BLOCK;
}

void block_return(struct process *process, uint32_t block) {
    uint64_t list = atomic_load(&process->returned_blocks);
    do
        STORE(&process->block_successors[block], (uint32_t)list);
    while (!atomic_compare_exchange_weak(&process->returned_blocks, &list,
                                         list_with(list, block + 1)));
}
