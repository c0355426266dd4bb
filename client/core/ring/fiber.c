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

/* A new fiber takes an unused slot, or else that of one with no zone open. */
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

enum fiber_outcome fiber_enter(struct lane *lane, uint64_t id, bool is_timeline, uint32_t site,
                               uint64_t ticks) {
    const struct fiber *present = lane->fiber;
    if (!is_timeline)
        lane->interrupted.exists = false;
    else if (present && !present->is_timeline)
        lane->interrupted = (struct interrupted_fiber){LOAD(&present->id), present->site, true};
    if (present)
        fiber_leave(lane, ticks);
    struct fiber *fiber;
    enum fiber_outcome outcome = claim(lane->process, is_timeline ? id ^ TIMELINE_IDS : id, &fiber);
    if (outcome != FIBER_ENTERED)
        return outcome;
    if (!fiber->stack && !(fiber->stack = zone_stack_new(lane->process))) {
        atomic_store(&fiber->running, false);
        return FIBER_TABLE_FULL;
    }
    fiber->site = site;
    fiber->is_timeline = is_timeline;
    fiber->stack->track = fiber->track;
    lane_begin_fragile(lane);
    atomic_store(&fiber->stack->lane, lane);
    lane->stack = fiber->stack;
    lane->fiber = fiber;
    lane->fiber_ticks = ticks;
    lane->fiber_written = false;
    lane_end_fragile(lane);
    return FIBER_ENTERED;
}

bool fiber_write_enter(struct lane *lane) {
    struct fiber *fiber = lane->fiber;
    uint64_t slot = (uint64_t)(fiber - table_of(lane->process));
    uint32_t tid = (uint32_t)LOAD(&fiber->id);
    uint64_t depth = stack_depth(fiber->stack) - fiber->stack->n_unwritten;
    if (!lane_make_room(lane, RECORD_EVENT_WORDS + 2))
        return false;
    lane_begin_fragile(lane);
    lane->fiber_written = lane_write_event(
        lane, &(struct lane_event){.type = RECORD_FIBER_ENTER,
                                   .site = fiber->site,
                                   .ticks = lane->fiber_ticks,
                                   .a = (uint64_t)fiber->turn << 32 | fiber->track,
                                   .b = depth << 32 | slot,
                                   .text = &tid,
                                   .text_bytes = fiber->is_timeline ? sizeof(tid) : 0});
    fiber->turn += lane->fiber_written;
    lane_end_fragile(lane);
    return lane->fiber_written;
}

/* A dropped begin was counted as lost on this lane, so no other lane may write it later. */
static void give_up_dropped(struct zone_stack *stack) {
    for (struct open_zone *zone = LOAD(&stack->top); stack->n_dropped > 0; zone--)
        stack->n_dropped -= atomic_fetch_and(&zone->flags, ~(uint32_t)ZONE_DROPPED) & ZONE_DROPPED;
}

void fiber_leave(struct lane *lane, uint64_t ticks) {
    struct fiber *fiber = lane->fiber;
    lane_begin_fragile(lane);
    if (lane->fiber_written)
        lane_write_end(lane, RECORD_FIBER_LEAVE, ticks);
    else
        lane_count_loss(lane, ARENA_LOST_OTHER);
    give_up_dropped(fiber->stack);
    atomic_store(&fiber->stack->lane, NULL);
    if (stack_depth(fiber->stack) == 0) {
        pool_give(&lane->process->stacks, &fiber->stack->pooled);
        fiber->stack = NULL;
    }
    lane->stack = lane->thread_stack;
    lane->fiber = NULL;
    atomic_store(&fiber->running, false);
    lane_end_fragile(lane);
}
