#include "client/core/ring/reservation.h"

#include "client/core/connect/modules.h"
#include "client/core/process/names.h"
#include "client/core/process/stack_table.h"
#include "client/core/ring/fiber.h"
#include "client/core/ring/pending_spans.h"
#include "client/core/ring/zone_stack.h"
#include "client/core/unwind/rule_cache.h"

#include <errno.h>

enum { RESERVED_DEPTH = 1024, RESERVED_FIBER_STACKS = 32 };

/* Makes resident the stacks that fibers will use next. The pool is last in, first out, so those are
 * the stacks that this function takes and gives back. */
static void stock_fiber_stacks(struct process *process, struct residency *residency) {
    struct zone_stack *stacks[RESERVED_FIBER_STACKS];
    size_t count = 0;
    while (count < RESERVED_FIBER_STACKS && (stacks[count] = zone_stack_new(process)))
        count++;
    while (count-- > 0) {
        residency_add(residency, stacks[count], sizeof(*stacks[count]));
        pool_give(&process->stacks, &stacks[count]->pooled);
    }
}

int reservation_make(struct ring *ring, size_t bytes) {
    struct process *process = ring->process;
    if (!zone_stack_grow(ring, ring->thread_stack, RESERVED_DEPTH) || !names_reserve(process) ||
        !pending_spans_reserve(process, bytes) || !fiber_reserve(process) ||
        !modules_reserve(process) || !stack_table_reserve(process) ||
        !rule_cache_reserve(&process->tables))
        return -ENOMEM;
    int error = ring_reserve(ring, bytes);
    if (error)
        return error;

    struct residency residency = residency_for_ring();
    residency_add(&residency, process->header, sizeof(*process->header));
    residency_add(&residency, process, process->mapped_bytes);
    ring_make_resident(ring, &residency);

    residency = residency_for_tables();
    tables_make_resident(&process->tables, &residency);
    names_make_resident(process, &residency);
    stock_fiber_stacks(process, &residency);
    return 0;
}
