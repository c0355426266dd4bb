#include "client/core/process/stack_table.h"

#include "proto/record.h"

/* Stacks go into a small table until that is full, so that most programs never map the large one.
 */
enum { FIRST_STACKS = 1 << 10, MAX_STACKS = 1 << 20, SLOTS_PER_STACK = 2 };
/* The last numbers are for stacks that are cut short, so that they still name a line. */
enum { MAX_WHOLE_STACKS = MAX_STACKS / 8 * 7, SHORT_STACK_FRAMES = 4 };

static size_t slots_of(enum table which) {
    return (size_t)SLOTS_PER_STACK * (which == TABLE_FIRST_STACKS ? FIRST_STACKS : MAX_STACKS);
}

static _Atomic uint64_t *map_table(struct process *process, enum table which) {
    return tables_get(&process->tables, which, slots_of(which) * sizeof(uint64_t));
}

bool stack_table_reserve(struct process *process) {
    return map_table(process, TABLE_FIRST_STACKS);
}

/* A hash's low bits are weak. */
static uint64_t home_of(uint64_t hash) {
    return hash ^ hash >> 32;
}

/* A slot holds the hash's upper bits and the number. */
static uint32_t find_in(struct process *process, enum table which, uint64_t hash) {
    _Atomic uint64_t *slots = tables_find(&process->tables, which);
    for (uint64_t at = home_of(hash), slot; slots && (slot = LOAD(&slots[at % slots_of(which)]));
         at++)
        if ((slot ^ hash) >> RECORD_STACK_BITS == 0)
            return slot & RECORD_STACK_MASK;
    return 0;
}

uint32_t stack_table_find(struct process *process, uint64_t hash) {
    uint32_t number = find_in(process, TABLE_FIRST_STACKS, hash);
    return number ? number : find_in(process, TABLE_LATER_STACKS, hash);
}

uint32_t stack_table_room(const struct process *process) {
    uint32_t count = LOAD(&process->stacks_written);
    return count < MAX_WHOLE_STACKS ? RECORD_STACK_FRAMES
           : count < MAX_STACKS     ? SHORT_STACK_FRAMES
                                    : 0;
}

/* The count outlives a fork and an arena. A number that the program kept from before is then
 * unknown, instead of being another stack's. */
uint32_t stack_table_new_number(void) {
    static _Atomic uint32_t count;
    return atomic_fetch_add(&count, 1) % RECORD_STACK_MASK + 1;
}

/* Two threads may both add the same stack, under two numbers. Readers merge equal stacks. */
void stack_table_add(struct process *process, uint64_t hash, uint32_t number) {
    enum table which = atomic_fetch_add(&process->stacks_written, 1) < FIRST_STACKS
                           ? TABLE_FIRST_STACKS
                           : TABLE_LATER_STACKS;
    _Atomic uint64_t *slots = map_table(process, which);
    uint64_t slot = (hash & ~(uint64_t)RECORD_STACK_MASK) | number;
    for (uint64_t at = home_of(hash); slots; at++)
        if (atomic_compare_exchange_strong(&slots[at % slots_of(which)], &(uint64_t){0}, slot))
            return;
}
