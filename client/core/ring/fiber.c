#include "client/core/ring/fiber.h"

#include "client/core/ring/zone_stack.h"

enum { PROBES = 64 };

/* Keeps timelines' ids apart from fibers', which are small numbers or addresses. */
#define TIMELINE_IDS (UINT64_C(0xa5) << 56)

struct fiber {
    _Atomic uint64_t id;
    atomic_bool used, running;
    bool is_timeline;
    uint32_t track, turn, site;
    struct zone_stack *stack; /* kept only while zones are open */
};

static struct fiber *table_of(struct process *process) {
    return tables_get(&process->tables, TABLE_FIBERS, ARENA_MAX_FIBERS * sizeof(struct fiber));
}

bool fiber_reserve(struct process *process) {
    return table_of(process);
}

static struct fiber *probe(struct fiber *table, uint64_t id, uint64_t attempt) {
    return &table[((id * UINT64_C(0x9e3779b97f4a7c15) >> 40) + attempt) % ARENA_MAX_FIBERS];
}

/* A new fiber takes an unused slot, or else the slot of a fiber that has no zone open. */
static struct fiber *claim_slot(struct process *process, struct fiber *table, uint64_t id) {
    for (int attempt = 0; attempt < 2 * PROBES; attempt++) {
        struct fiber *fiber = probe(table, id, attempt % PROBES);
        if ((attempt < PROBES && LOAD(&fiber->used)) || atomic_exchange(&fiber->running, true))
            continue;
        if (!fiber->stack) {
            STORE(&fiber->id, id);
            STORE(&fiber->used, true);
            fiber->track = atomic_fetch_add(&process->tracks_used, 1) + 1;
            return fiber;
        }
        atomic_store(&fiber->running, false);
    }
    return NULL;
}

static enum fiber_outcome claim(struct process *process, uint64_t id, struct fiber **out) {
    struct fiber *table = table_of(process);
    for (int attempt = 0; table && attempt < PROBES; attempt++) {
        struct fiber *fiber = probe(table, id, attempt);
        if (!LOAD(&fiber->used) || LOAD(&fiber->id) != id)
            continue;
        if (atomic_exchange(&fiber->running, true))
            return FIBER_RUNS_ELSEWHERE;
        *out = fiber;
        if (LOAD(&fiber->id) == id)
            return FIBER_ENTERED;
        atomic_store(&fiber->running, false);
    }
    *out = table ? claim_slot(process, table, id) : NULL;
    return *out ? FIBER_ENTERED : FIBER_TABLE_FULL;
}

enum fiber_outcome fiber_enter(struct ring *ring, uint64_t id, bool is_timeline, uint32_t site,
                               uint64_t ticks) {
    const struct fiber *present = ring->fiber;
    if (!is_timeline)
        ring->interrupted.exists = false;
    else if (present && !present->is_timeline)
        ring->interrupted = (struct interrupted_fiber){LOAD(&present->id), present->site, true};
    if (present)
        fiber_leave(ring, ticks);
    struct fiber *fiber;
    enum fiber_outcome outcome = claim(ring->process, is_timeline ? id ^ TIMELINE_IDS : id, &fiber);
    if (outcome != FIBER_ENTERED)
        return outcome;
    if (!fiber->stack && !(fiber->stack = zone_stack_new(ring->process))) {
        atomic_store(&fiber->running, false);
        return FIBER_TABLE_FULL;
    }
    fiber->site = site;
    fiber->is_timeline = is_timeline;
    fiber->stack->track = fiber->track;
    ring_begin_fragile(ring);
    atomic_store(&fiber->stack->ring, ring);
    ring->stack = fiber->stack;
    ring->fiber = fiber;
    ring->fiber_ticks = ticks;
    ring->fiber_written = false;
    ring_end_fragile(ring);
    return FIBER_ENTERED;
}

bool fiber_write_enter(struct ring *ring) {
    struct fiber *fiber = ring->fiber;
    uint64_t slot = (uint64_t)(fiber - table_of(ring->process));
    uint32_t tid = (uint32_t)LOAD(&fiber->id);
    uint64_t depth = stack_depth(fiber->stack) - fiber->stack->n_unwritten;
    if (!ring_make_room(ring, RECORD_EVENT_WORDS + 2))
        return false;
    ring_begin_fragile(ring);
    ring->fiber_written = ring_write_event(
        ring, &(struct ring_event){.type = RECORD_FIBER_ENTER,
                                   .site = fiber->site,
                                   .ticks = ring->fiber_ticks,
                                   .a = (uint64_t)fiber->turn << 32 | fiber->track,
                                   .b = depth << 32 | slot,
                                   .text = &tid,
                                   .text_bytes = fiber->is_timeline ? sizeof(tid) : 0});
    fiber->turn += ring->fiber_written;
    ring_end_fragile(ring);
    return ring->fiber_written;
}

/* A dropped begin was counted as lost on this ring. The fiber may next run on another ring, which
 * must not write that begin late. */
static void give_up_dropped(struct zone_stack *stack) {
    for (struct open_zone *zone = LOAD(&stack->top); stack->n_dropped > 0; zone--)
        stack->n_dropped -= atomic_fetch_and(&zone->flags, ~(uint32_t)ZONE_DROPPED) & ZONE_DROPPED;
}

void fiber_leave(struct ring *ring, uint64_t ticks) {
    struct fiber *fiber = ring->fiber;
    ring_begin_fragile(ring);
    if (ring->fiber_written)
        ring_write_end(ring, RECORD_FIBER_LEAVE, ticks);
    else
        ring_count_loss(ring, ARENA_LOST_OTHER);
    give_up_dropped(fiber->stack);
    atomic_store(&fiber->stack->ring, NULL);
    if (stack_depth(fiber->stack) == 0) {
        pool_give(&ring->process->stacks, &fiber->stack->pooled);
        fiber->stack = NULL;
    }
    ring->stack = ring->thread_stack;
    ring->fiber = NULL;
    atomic_store(&fiber->running, false);
    ring_end_fragile(ring);
}
