/* stack_table.h: the numbers of the call stacks that a process has written, by their hashes. A
 * stack's frames are not kept: two stacks are taken to be equal if 40 bits of their hashes are, and
 * the other bits lead to the same slot. Any thread may use it. */
#pragma once

#include "client/core/process/process.h"

/* Maps the table for the first stacks. */
bool stack_table_reserve(struct process *process);
/* Returns 0 for a stack that has no number yet. */
uint32_t stack_table_find(struct process *process, uint64_t hash);
/* How many frames of a new stack there is room for. That falls to a few, and then to none. */
uint32_t stack_table_room(const struct process *process);
uint32_t stack_table_new_number(void);
void stack_table_add(struct process *process, uint64_t hash, uint32_t number);
