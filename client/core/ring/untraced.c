#include "client/core/ring/untraced.h"

#include "client/core/connect/functions.h"
#include "client/core/ring/budget.h"
#include "client/core/ring/thread.h"

static bool write_change(struct ring *ring, uint32_t id, enum record_tracing change) {
    return thread_catch_up(ring) &&
           ring_write_event(ring, &(struct ring_event){.type = RECORD_TRACING,
                                                       .flags = change,
                                                       .site = id,
                                                       .ticks = process_ticks(ring->process)});
}

void untraced_note_rule(struct ring *ring, uint32_t id, bool off) {
    if (id < ARENA_SITE_FIRST)
        return;
    enum site_use use = off ? SITE_WAS_OFF : SITE_WAS_ON;
    enum site_use earlier = functions_note_use(ring->process, id, use);
    enum record_tracing change = !off                     ? RECORD_SWITCHED_ON
                                 : earlier == SITE_UNUSED ? RECORD_NEVER_ON
                                                          : RECORD_SWITCHED_OFF;
    /* The daemon merges equal sites, so after a new rule even a first use may end a gap. */
    bool is_news = off || earlier != SITE_UNUSED || LOAD(ring->generation) & GENERATION_RULES_MASK;
    /* With no room in the ring, a later use tries again. */
    if (earlier != use && is_news && !write_change(ring, id, change))
        functions_note_use(ring->process, id, earlier);
}

void untraced_keep_budget(struct ring *ring) {
    for (uint32_t id; ring->is_over_budget && (id = budget_next_to_drop(ring));) {
        struct address_slot *slot = functions_droppable(ring->process, id);
        /* The record comes first: a function is never dropped without one. */
        if (!state_is_dropped(LOAD(&slot->state)) && write_change(ring, id, RECORD_DROPPED))
            atomic_store(&slot->state, SITE_STATE_OFF | id);
    }
}

/* Counts the zones that it looks at in @work. */
static bool is_open_on(struct zone_stack *stack, uintptr_t address, int32_t *work) {
    /* Another thread may be moving its zones to a larger array, so the walk ends at zones[0], which
     * alone has no key. */
    const struct open_zone *zone = atomic_load_explicit(&stack->top, memory_order_acquire);
    for (uint64_t key; zone && (key = LOAD(&zone->key)); zone--, ++*work)
        if (key == address ||
            (key == (address | KEY_UNWRITTEN) && LOAD(&zone->flags) & ZONE_DROPPED))
            return true;
    return false;
}

static bool is_open_anywhere(struct ring *ring, uintptr_t address, int32_t *work) {
    struct pool *stacks = &ring->process->stacks;
    struct pool *rings = &ring->process->rings;
    bool is_open = is_open_on(ring->stack, address, work);
    /* The rings come first: a thread that has left its hook has the zone on its stack. */
    for (uint32_t number = 0; !is_open && number < atomic_load(&rings->used); number++, ++*work) {
        const struct ring *other = pool_at(rings, number);
        is_open = other != ring && atomic_load(&other->entering) == address && other->busy;
    }
    for (uint32_t number = 0; !is_open && number < atomic_load(&stacks->used); number++, ++*work)
        is_open = is_open_on(pool_at(stacks, number), address, work);
    return is_open;
}

/* The editor makes system calls, so a reserved ring leaves that to another thread. */
static bool is_ready_for_silence(struct ring *ring, const struct address_slot *slot,
                                 uintptr_t address, int32_t *work) {
    uint64_t state = LOAD(&slot->state);
    return state_is_dropped(state) && !state_is_silent(state) &&
           !(LOAD(&ring->reserved) && LOAD(&functions_hook_editor)) &&
           !is_open_anywhere(ring, address, work);
}

static void silence(struct address_slot *slot, uintptr_t address) {
    const profd_hook_editor *editor = atomic_load(&functions_hook_editor);
    if (!(atomic_fetch_or(&slot->state, STATE_SILENT) & STATE_SILENT) && editor)
        editor->leave_out((const void *)address);
}

void untraced_note_skip(struct ring *ring, struct address_slot *slot, uintptr_t address) {
    enum { SKIPS_PER_ZONE_SEEN = 8 };
    ring->slow_skips++;
    if (--ring->skips_left > 0)
        return;
    struct process *process = ring->process;
    uint64_t cost_ps =
        (uint64_t)ring->skips_given * LOAD(&process->skip_cost_ps) +
        (uint64_t)ring->slow_skips * SLOW_HOOK_ZONES * LOAD(&process->header->zone_cost_ps);
    atomic_fetch_add(&process->header->extra_cost_ns, cost_ps / 1000);
    ring->slow_skips = 0;
    int32_t work = 0;
    if (is_ready_for_silence(ring, slot, address, &work))
        silence(slot, address);
    ring->skips_left = ring->skips_given = SKIPS_PER_LOOK + work * SKIPS_PER_ZONE_SEEN;
}
