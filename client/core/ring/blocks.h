/* blocks.h: where a ring gets its next block. Each function that takes one returns its number, or
 * NO_BLOCK. Any thread may call them, and none waits. */
#pragma once

#include "client/core/process/ring_state.h"

enum { NO_BLOCK = -1, BLOCK_BITS = 20 };

uint64_t *block_at(const struct process *process, uint32_t block);
/* The oldest block of @from, ring @number, if the daemon has committed it. */
int block_take_committed(const struct process *process, struct ring *from, uint32_t number);
/* The same, from any of the next @tries rings. */
int block_take_neighbours(struct process *process, uint32_t tries);
/* A block that was never used, for a ring that holds @held blocks. A reservation passes 0. */
int block_take_new(struct process *process, uint64_t held);
int block_take_returned(struct process *process);
/* For a block that is in no ring's chain. */
void block_return(struct process *process, uint32_t block);
