/* heap_spill.h: bounds the memory of a heap tracker, by moving its blocks to a temporary file
 * whenever they are many. A block comes back for the next event at its address, so `live_bytes`
 * stays exact. The tracker's sink must have no block_ended. */
#pragma once

#include "analysis/heap_tracker.h"

/* All zeroes at first. */
struct heap_spill {
    struct database *file;
    size_t n_blocks;          /* in the file */
    uint64_t highest_address; /* that has been in it */
    unsigned n_events;
};

void heap_spill_clear(struct heap_spill *spill);
/* heap_tracker_apply(), which returns the pool. If the file fails, so does the item's store. */
const struct heap_pool *heap_spill_apply(struct heap_spill *spill, struct heap_tracker *heap,
                                         const struct item *item);
/* Of the live blocks, in the tracker and in the file. */
size_t heap_spill_count(const struct heap_spill *spill, const struct heap_tracker *heap);
/* Gives the tracker all its blocks back. Returns false if the file has failed. */
bool heap_spill_restore(struct heap_spill *spill, struct heap_tracker *heap);
