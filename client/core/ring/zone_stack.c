#include "client/core/ring/zone_stack.h"

#include "client/core/process/thread_storage.h"
#include "client/core/ring/pending_spans.h"

#include <sched.h>
#include <string.h>

/* Returns false after a bounded wait, since the holder may be preempted or stopped. */
static bool zone_stack_lock(struct zone_stack *stack) {
    struct thread *self = thread_self();
    enum { SPINS = 2000, SLEEPS = 2000 };
    self->locking = stack;
    for (int tries = 0;; tries++) {
        struct thread *nobody = NULL;
        if (atomic_compare_exchange_strong(&stack->holder, &nobody, self))
            return true;
        if (tries == (LOAD(&self->ring->reserved) ? SPINS : SPINS + SLEEPS))
            return false;
        if (tries >= SPINS)
            system_sleep_us(100);
    }
}

void zone_stack_unlock(void) {
    struct thread *self = thread_self();
    struct zone_stack *stack = self->locking;
    if (stack && LOAD(&stack->holder) == self)
        atomic_store_explicit(&stack->holder, NULL, memory_order_release);
}

struct zone_stack *zone_stack_new(struct process *process) {
    struct zone_stack *stack = pool_take(&process->stacks);
    if (stack && !stack->zones) {
        stack->zones = stack->first_zones;
        stack->zones[0].stack_pointer = UINTPTR_MAX;
        stack->capacity = STACK_FIRST_CAPACITY;
        stack->last_handle = handle_prefix(process, stack->pooled.number);
        atomic_store(&stack->top, stack->zones);
    }
    return stack;
}

/* The old array stays mapped, since another thread may be reading it. Capacity grows fourfold, so
 * the old arrays add up to little. */
bool zone_stack_grow(struct ring *ring, struct zone_stack *stack, uint32_t capacity) {
    if (capacity <= stack->capacity)
        return true;
    struct open_zone *zones = system_map_private(capacity * sizeof(*zones));
    if (!zones)
        return false;
    memset(zones, 0, capacity * sizeof(*zones));
    zone_stack_lock(stack);
    uint32_t depth = stack_depth(stack);
    memcpy(zones, stack->zones, (depth + 1) * sizeof(*zones));
    ring_begin_fragile(ring);
    stack->zones = stack->fast_end = zones;
    stack->capacity = capacity;
    STORE(&stack->top, zones + depth);
    ring_end_fragile(ring);
    zone_stack_unlock();
    return true;
}

static bool write_begin(struct ring *ring, uint32_t site, uint64_t start, bool start_in_ns) {
    if (!start_in_ns)
        return ring_write_begin(ring, site, start);
    return ring_write_event(
        ring, &(struct ring_event){.type = RECORD_BEGIN_AT, .site = site, .a = start});
}

/* Makes room for one more zone. At ARENA_MAX_DEPTH, which zones that are never ended will reach, it
 * abandons all open zones so that recording can go on. */
static void make_way(struct ring *ring, const struct zone_opening *opening) {
    struct zone_stack *stack = ring->stack;
    uint32_t capacity =
        stack->capacity * 4 < ARENA_MAX_DEPTH ? stack->capacity * 4 : ARENA_MAX_DEPTH;
    if (stack_depth(stack) + 1 < stack->capacity ||
        (capacity > stack->capacity && zone_stack_grow(ring, stack, capacity)))
        return;
    uint64_t ticks = opening->start_in_ns ? process_ticks(ring->process) : opening->start;
    zone_stack_abandon_to(ring, 0, ticks);
    if (!opening->lacks_room)
        ring_write_event(ring, &(struct ring_event){.type = RECORD_MISTAKE,
                                                    .flags = RECORD_TOO_DEEP,
                                                    .site = opening->site,
                                                    .ticks = ticks});
}

void zone_stack_open(struct ring *ring, const struct zone_opening *opening) {
    make_way(ring, opening);
    struct zone_stack *stack = ring->stack;
    bool written = !opening->switched_off && !opening->lacks_room &&
                   write_begin(ring, opening->site, opening->start, opening->start_in_ns);
    bool dropped = !written && !opening->switched_off;
    struct open_zone *zone = LOAD(&stack->top) + 1;
    zone_stack_push(stack, zone, opening->key | (written ? 0 : KEY_UNWRITTEN),
                    opening->lasting_site, opening->start, opening->stack_pointer);
    STORE(&zone->flags,
          (dropped ? ZONE_DROPPED : 0) | (opening->start_in_ns ? ZONE_START_IN_NS : 0));
    stack->n_unwritten += !written;
    stack->n_dropped += dropped;
    if (dropped)
        ring_count_loss(ring, ARENA_LOST_ZONES);
}

/* Writes the begins that found no room earlier, for zones that are still open. Otherwise one
 * dropped begin of a main loop would drop every zone inside it. */
bool zone_stack_write_dropped(struct ring *ring, struct zone_stack *stack) {
    if (stack->n_dropped && !ring_make_room(ring, RECORD_EVENT_WORDS + 1))
        return false;
    struct open_zone *top = LOAD(&stack->top), *zone = top + 1;
    for (uint32_t unseen = stack->n_dropped; unseen > 0;)
        unseen -= LOAD(&(--zone)->flags) & ZONE_DROPPED;
    for (; zone <= top; zone++) {
        if (!(LOAD(&zone->flags) & ZONE_DROPPED))
            continue;
        if (!ring_make_room(ring, RECORD_EVENT_WORDS + 1))
            return false;
        uint32_t flags = atomic_fetch_and(&zone->flags, ~(uint32_t)ZONE_DROPPED);
        /* A thread that ended it saw it dropped, and wrote no duration. */
        if (!(flags & ZONE_MOVED)) {
            write_begin(ring, zone->site, zone->start, flags & ZONE_START_IN_NS);
            atomic_fetch_and(&zone->key, ~KEY_UNWRITTEN);
            atomic_fetch_sub(&ring->shared->lost[ARENA_LOST_ZONES], 1);
            stack->n_unwritten--;
        }
        /* Last, since the room that write_begin() needs grows as this falls. */
        stack->n_dropped--;
    }
    return true;
}

bool zone_stack_write_depth(struct ring *ring) {
    struct zone_stack *stack = ring->stack;
    stack->n_unwritten = stack->n_dropped = 0;
    for (struct open_zone *zone = LOAD(&stack->top); zone > stack->zones; zone--) {
        stack->n_unwritten += (LOAD(&zone->key) & KEY_UNWRITTEN) != 0;
        stack->n_dropped += LOAD(&zone->flags) & ZONE_DROPPED;
    }
    struct ring_event event = {.type = RECORD_DEPTH,
                               .ticks = process_ticks(ring->process),
                               .a = stack_depth(stack) - stack->n_unwritten};
    bool needless = ring->fiber && !ring->fiber_written;
    ring->depth_in_doubt = !needless && !ring_write_event(ring, &event);
    return !ring->depth_in_doubt;
}

struct open_zone *zone_stack_find(struct zone_stack *stack, uint64_t key) {
    struct open_zone *zone = atomic_load_explicit(&stack->top, memory_order_acquire);
    for (; zone > stack->zones; zone--)
        if ((LOAD(&zone->key) & ~KEY_UNWRITTEN) == key)
            return zone;
    return NULL;
}

uint32_t zone_stack_written_below(const struct zone_stack *stack, const struct open_zone *zone) {
    uint32_t depth = 0;
    for (const struct open_zone *below = stack->zones + 1; below < zone; below++)
        depth += !(LOAD(&below->key) & KEY_UNWRITTEN);
    return depth;
}

/* RECORD_ABANDON has no room for a flag, so an abandon that is no mistake is a RECORD_DEPTH. */
static bool write_allowed_abandon(struct ring *ring, uint64_t ticks) {
    uint32_t depth = stack_depth(ring->stack) - ring->stack->n_unwritten;
    return ring_write_event(
        ring, &(struct ring_event){.type = RECORD_DEPTH, .flags = 1, .ticks = ticks, .a = depth});
}

/* The zone is popped before its end is written. If longjmp() interrupts that, the daemon has one
 * zone too many open, which a RECORD_DEPTH can repair. One too few could not be repaired. */
static void close_top(struct ring *ring, enum record_kind kind, uint64_t time, bool may_end_late) {
    struct zone_stack *stack = ring->stack;
    struct open_zone *zone = LOAD(&stack->top);
    uint64_t key = LOAD(&zone->key);
    uint32_t flags = LOAD(&zone->flags);
    STORE(&stack->top, zone - 1);
    if (flags & ZONE_MOVED) {
        atomic_fetch_sub(&stack->n_moved, 1);
        kind = RECORD_MOVED;
    } else if (kind == RECORD_ABANDON && key & KEY_HANDLE) {
        pending_spans_add(
            ring, key & ~KEY_UNWRITTEN,
            &(struct pending_span){.site = key & KEY_UNWRITTEN ? PENDING_UNWRITTEN : zone->site,
                                   .start_in_ns = flags & ZONE_START_IN_NS,
                                   .may_end_late = may_end_late,
                                   .start = zone->start,
                                   .abandoned_ticks = time});
    }
    if (key & KEY_UNWRITTEN) {
        stack->n_unwritten--;
        stack->n_dropped -= flags & ZONE_DROPPED;
    } else if (!ring->fiber || ring->fiber_written) {
        if (kind != RECORD_ABANDON || !may_end_late || !write_allowed_abandon(ring, time))
            ring_write_end(ring, kind, time);
    }
}

/* See call_stack_pointer(). The program did not write such a zone, so it makes no mistake with it.
 */
static bool is_patched_call(const struct open_zone *zone) {
    return zone->stack_pointer % 2 && zone->stack_pointer != UINTPTR_MAX;
}

static void abandon_to(struct ring *ring, uint32_t depth, uint64_t ticks, bool may_end_late) {
    struct zone_stack *stack = ring->stack;
    if (stack_depth(stack) <= depth)
        return;
    zone_stack_lock(stack);
    while (stack_depth(stack) > depth)
        close_top(ring, RECORD_ABANDON, ticks, may_end_late || is_patched_call(LOAD(&stack->top)));
    zone_stack_unlock();
}

void zone_stack_abandon_to(struct ring *ring, uint32_t depth, uint64_t ticks) {
    abandon_to(ring, depth, ticks, false);
}

void zone_stack_leave(struct ring *ring, const struct open_zone *zone, uint64_t ticks) {
    abandon_to(ring, (uint32_t)(zone - ring->stack->zones) - 1, ticks, true);
}

void zone_stack_close_alone(struct ring *ring, struct open_zone *zone, uint64_t ticks) {
    abandon_to(ring, (uint32_t)(zone - ring->stack->zones), ticks, true);
    close_top(ring, RECORD_END, ticks, false);
}

void zone_stack_close(struct ring *ring, struct open_zone *zone, enum record_kind kind,
                      uint64_t time) {
    struct zone_stack *stack = ring->stack;
    /* If the caller gave the time, inner zones are abandoned at the last time that is known. */
    uint64_t ticks = kind == RECORD_END_AT ? 0 : time;
    zone_stack_abandon_to(ring, (uint32_t)(zone - stack->zones), ticks);
    close_top(ring, kind, time, false);
}

void zone_stack_close_moved(struct ring *ring, uint64_t ticks) {
    while (LOAD(&LOAD(&ring->stack->top)->flags) & ZONE_MOVED)
        close_top(ring, RECORD_MOVED, ticks, false);
    /* A zone that another thread has ended stays in this stack while newer zones are open above it.
     * When MAX_BURIED such zones have piled up, abandon the newer zones to clear them. Their late
     * ends still give their true durations. */
    enum { MAX_BURIED = 256 };
    struct zone_stack *stack = ring->stack;
    if (LOAD(&stack->n_moved) < MAX_BURIED)
        return;
    uint32_t depth = stack_depth(stack);
    for (struct open_zone *zone = LOAD(&stack->top); LOAD(&zone->key) & KEY_HANDLE; zone--)
        if (LOAD(&zone->flags) & ZONE_MOVED)
            depth = (uint32_t)(zone - stack->zones) - 1;
    zone_stack_abandon_to(ring, depth, ticks);
}

/* Marks the zone as ended in its owner's stack, and closes the owner's fast path. */
static bool zone_stack_take(struct zone_stack *stack, uint64_t handle, struct ring_event *event) {
    struct open_zone *zone = zone_stack_lock(stack) ? zone_stack_find(stack, handle) : NULL;
    uint32_t flags = zone ? atomic_fetch_or(&zone->flags, ZONE_MOVED) : ZONE_MOVED;
    if (!(flags & ZONE_MOVED)) {
        event->site = flags & ZONE_DROPPED ? PENDING_UNWRITTEN : zone->site;
        event->flags =
            RECORD_LATE_STILL_OPEN | (flags & ZONE_START_IN_NS ? RECORD_LATE_START_IN_NS : 0);
        event->a = zone->start;
        event->b = (uint64_t)zone_stack_written_below(stack, zone) << 32 | stack->track;
        atomic_fetch_add(&stack->n_moved, 1);
        struct ring *owner = atomic_load(&stack->ring);
        if (owner)
            atomic_store(&owner->fast_limit, NULL);
    }
    zone_stack_unlock();
    return !(flags & ZONE_MOVED);
}

bool zone_stack_end_elsewhere(struct process *process, uint64_t handle, struct ring_event *event) {
    struct zone_stack *owner = pool_at(&process->stacks, handle_stack(handle));
    if (!owner || !atomic_load(&owner->top) || !zone_stack_take(owner, handle, event)) {
        struct pending_span pending;
        if (!pending_spans_take(process, handle, &pending))
            return false;
        event->site = pending.site;
        event->flags = (pending.start_in_ns ? RECORD_LATE_START_IN_NS : 0) |
                       (pending.may_end_late ? RECORD_LATE_ALLOWED : 0);
        event->a = pending.start;
        event->b = pending.abandoned_ticks;
    }
    return true;
}
