/* In a file of its own, so that a static program that takes no call stacks does not link the
 * unwinder. */
#include "client/core/api/submit.h"
#include "client/core/process/stack_table.h"
#include "client/core/process/thread_storage.h"
#include "client/core/unwind/unwinder.h"
#include "client/support/sanitizers.h"

#include <errno.h>

/* For a copy of the client that follows another, and so has no process of its own. */
static struct tables own_tables;

static struct process *known_process(void) {
    return thread_offset ? thread_at_offset()->ring->process : NULL;
}

static inline __attribute__((always_inline)) profd_stack take(int depth, const void *from) {
    if (depth <= 0 || (!known_process() && !profd_recording()))
        return 0;
    struct process *process = known_process();
    struct walked_stack stack;
    int saved_errno = errno;
    sanitizers_pause();
    struct rule_cache cache = rule_cache_in(process ? &process->tables : &own_tables);
    if (cache.first)
        unwinder_walk(cache, (uintptr_t)from,
                      depth < RECORD_STACK_FRAMES ? (uint32_t)depth : RECORD_STACK_FRAMES, &stack);
    sanitizers_resume();
    errno = saved_errno;
    if (!cache.first || !stack.count)
        return 0;
    profd_stack known = process ? stack_table_find(process, stack.hash) : 0;
    return known ? known
                 : (profd_stack)SUBMIT(.operation = REQUEST_STACK, .flags = stack.is_cut,
                                       .a = stack.hash, .text = stack.addresses,
                                       .text_length = stack.count);
}

profd_stack profd_stack_take(int depth, const void *from) {
    return take(depth, from ? from : __builtin_return_address(0));
}

void profd_zone_stack(profd_zone zone, int depth) {
    profd_stack stack = zone ? take(depth, __builtin_return_address(0)) : 0;
    if (stack)
        SUBMIT(.operation = REQUEST_NOTE, .type = RECORD_ZONE_STACK, .a = stack, .b = zone);
}
