#include "client/lane.h"

#include "client/contact.h"
#include "client/settings.h"

#include <errno.h>
#include <sys/mman.h>

enum { BLOCK_BITS = 20, NO_BLOCK = -1, WAIT_LIMIT_MS = 10000, WAIT_STEP_US = 100 };

static uint64_t *block_at(const struct process *process, uint32_t block) {
    return region_at(process, &process->blocks, (uint64_t)block * ARENA_BLOCK_BYTES);
}

static uint64_t lane_place(const struct lane *lane) {
    return LOAD(lane->head) / ARENA_BLOCK_BYTES;
}

static uint64_t lane_blocks_held(const struct lane *lane) {
    return lane->block ? lane_place(lane) - (LOAD(&lane->oldest) >> BLOCK_BITS) + 1 : 0;
}

/* Any thread may take a committed block, so one that fell asleep after a burst hoards nothing. */
static int take_committed_block(const struct process *process, struct lane *from, uint32_t number) {
    struct arena_lane *shared =
        region_at(process, &process->shared_lanes, number * sizeof(struct arena_lane));
    uint64_t oldest = atomic_load(&from->oldest), place = oldest >> BLOCK_BITS;
    /* Acquire pairs with the daemon's release of tail: the block was copied out before reuse. */
    if (!shared ||
        atomic_load_explicit(&shared->tail, memory_order_acquire) / ARENA_BLOCK_BYTES <= place ||
        atomic_load_explicit(&shared->head, memory_order_acquire) / ARENA_BLOCK_BYTES <= place)
        return NO_BLOCK;
    uint32_t block = oldest & ((1 << BLOCK_BITS) - 1);
    uint64_t next = (place + 1) << BLOCK_BITS | LOAD(&process->block_successors[block]);
    return atomic_compare_exchange_strong(&from->oldest, &oldest, next) ? (int)block : NO_BLOCK;
}

static int take_neighbours_block(struct process *process, uint32_t tries) {
    uint32_t n_lanes = atomic_load(&process->lanes.used), first = LOAD(&process->next_victim);
    for (uint32_t i = 0; i < tries && i < n_lanes; i++) {
        uint32_t number = (first + i) % n_lanes;
        struct lane *victim = pool_at(&process->lanes, number);
        int block =
            LOAD(&victim->reserved) ? NO_BLOCK : take_committed_block(process, victim, number);
        if (block != NO_BLOCK) {
            STORE(&process->next_victim, number);
            return block;
        }
    }
    STORE(&process->next_victim, first + tries);
    return NO_BLOCK;
}

/* A lane stops growing at three times what is left, so a busy thread cannot starve new ones. */
static int take_new_block(struct process *process, uint64_t held) {
    uint32_t block = atomic_load(&process->blocks_used);
    do {
        if (held >= 3 * (uint64_t)(process->block_capacity - block) || !block_at(process, block))
            return NO_BLOCK;
    } while (!atomic_compare_exchange_weak(&process->blocks_used, &block, block + 1));
    /* One call is cheaper than four faults, and fails where a fault would raise SIGBUS. */
    bool populated = madvise(block_at(process, block), ARENA_BLOCK_BYTES, MADV_POPULATE_WRITE) == 0;
    return populated || (errno != ENOMEM && errno != EFAULT) ? (int)block : NO_BLOCK;
}

static void lane_add_spare(struct lane *lane, int block) {
    STORE(&lane->process->block_successors[block], lane->first_spare);
    lane->first_spare = (uint32_t)block;
    lane->n_spares++;
}

static bool lane_find_spare(struct lane *lane) {
    struct process *process = lane->process;
    uint32_t commit = atomic_load(&process->header->commits) + 1;
    int block = take_committed_block(process, lane, lane->pooled.number);
    if (block == NO_BLOCK && !LOAD(&lane->reserved) && lane->starved_at_commit != commit) {
        block = take_neighbours_block(process, 4);
        if (block == NO_BLOCK)
            block = take_new_block(process, lane_blocks_held(lane));
        if (block == NO_BLOCK)
            block = take_neighbours_block(process, UINT32_MAX);
        if (block == NO_BLOCK)
            lane->starved_at_commit = commit;
    }
    if (block == NO_BLOCK)
        return false;
    lane_add_spare(lane, block);
    return true;
}

static void lane_move_to_spare(struct lane *lane) {
    struct process *process = lane->process;
    lane->switching = true;
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t block = lane->first_spare;
    lane->first_spare = LOAD(&process->block_successors[block]);
    lane->n_spares--;
    uint64_t position = 0;
    if (lane->block) {
        *lane->next = record_word(RECORD_LINK, block);
        STORE(&process->block_successors[lane->block_number], block);
        position = (lane_place(lane) + 1) * ARENA_BLOCK_BYTES;
    } else {
        STORE(&lane->shared->first_block, block);
        atomic_store(&lane->oldest, block);
    }
    lane->block_number = block;
    lane->block = block_at(process, block);
    lane->head_bias = position - (uintptr_t)lane->block;
    lane_publish(lane, lane->block);
    atomic_signal_fence(memory_order_seq_cst);
    lane->switching = false;
}

static size_t lane_words_left(const struct lane *lane) {
    return lane->block ? (size_t)(lane->block + ARENA_BLOCK_WORDS - lane->next) : 0;
}

static uint32_t lane_spares_needed(const struct lane *lane) {
    enum { LINK_AND_CLOSING_WORDS = 4 };
    uint32_t ends = stack_depth(lane->stack) + STACK_SLACK + LINK_AND_CLOSING_WORDS;
    if (lane->fiber)
        ends += stack_depth(lane->thread_stack);
    return ends <= LANE_KEPT_WORDS ? 0 : ends / (ARENA_BLOCK_WORDS - 1) + 1;
}

static bool lane_try_room(struct lane *lane, size_t words) {
    bool fits = lane_words_left(lane) >= words + LANE_KEPT_WORDS;
    for (uint32_t needed = lane_spares_needed(lane) + !fits; lane->n_spares < needed;)
        if (!lane_find_spare(lane))
            return false;
    if (fits)
        return true;
    lane_move_to_spare(lane);
    struct process *process = lane->process;
    uint64_t backlog = LOAD(lane->head) - LOAD(&lane->shared->tail);
    if (!LOAD(&lane->reserved) && backlog > 0 &&
        (backlog >= arena_commit_bytes(process->block_capacity) / 4 ||
         LOAD(&process->lanes.used) > process->block_capacity / 32))
        contact_wake(process);
    return true;
}

static bool lane_wait_for_room(struct lane *lane, size_t words) {
    struct process *process = lane->process;
    uint32_t commit = LOAD(&process->header->commits) + 1;
    if (LOAD(&process->stalled_at_commit) == commit || system_thread_is_real_time())
        return false;
    for (uint64_t since_ms = system_coarse_ms(); contact_current() == process;) {
        system_sleep_us(WAIT_STEP_US);
        if (lane_try_room(lane, words))
            return true;
        contact_wake(process);
        contact_check(process);
        uint32_t latest = LOAD(&process->header->commits) + 1;
        if (latest != commit) {
            commit = latest;
            since_ms = system_coarse_ms();
        } else if (system_coarse_ms() - since_ms > WAIT_LIMIT_MS) {
            STORE(&process->stalled_at_commit, commit);
            break;
        }
    }
    return false;
}

bool lane_make_room(struct lane *lane, size_t words) {
    if (LIKELY(lane_try_room(lane, words)))
        return true;
    bool reserved = LOAD(&lane->reserved);
    if (!reserved)
        contact_wake(lane->process);
    contact_check(lane->process);
    return settings.waits_when_full && !reserved && lane_wait_for_room(lane, words);
}

void lane_write_end(struct lane *lane, enum record_kind kind, uint64_t time) {
    if (!lane_try_room(lane, 1) && lane_words_left(lane) == 1)
        lane_move_to_spare(lane);
    *lane->next = record_word(kind, time);
    lane_publish(lane, lane->next + 1);
}

static void lane_renew_base(struct lane *lane, uint64_t ticks) {
    if (ticks - lane->base_ticks < lane->base_span)
        return;
    *lane->next = record_word(RECORD_BASE, ticks);
    lane_publish(lane, lane->next + 1);
    lane->base_ticks = ticks;
}

bool lane_write_begin(struct lane *lane, uint32_t site, uint64_t ticks) {
    if (!lane_make_room(lane, 2))
        return false;
    lane_renew_base(lane, ticks);
    *lane->next = record_begin(site, ticks - lane->base_ticks);
    lane_publish(lane, lane->next + 1);
    return true;
}

bool lane_write_event(struct lane *lane, const struct lane_event *event) {
    size_t words = RECORD_EVENT_WORDS + (event->text_bytes + 7) / 8;
    if (!lane_make_room(lane, words + 1))
        return false;
    if (event->ticks)
        lane_renew_base(lane, event->ticks);
    uint64_t *next = lane->next;
    next[0] = record_event(event->type, event->flags, event->site, event->text_bytes);
    next[1] = event->ticks;
    next[2] = event->a;
    next[3] = event->b;
    if (event->text_bytes)
        memcpy(next + RECORD_EVENT_WORDS, event->text, event->text_bytes);
    lane_publish(lane, next + words);
    return true;
}

void lane_count_loss(struct lane *lane, enum arena_loss kind) {
    uint64_t ticks = process_ticks(lane->process);
    if (!LOAD(&lane->has_losses))
        STORE(&lane->shared->loss_ticks[0], ticks);
    STORE(&lane->shared->loss_ticks[1], ticks);
    atomic_fetch_add(&lane->shared->lost[kind], 1);
    STORE(&lane->has_losses, true);
}

bool lane_write_losses(struct lane *lane) {
    uint64_t counts[ARENA_LOSS_KINDS];
    if (!lane_make_room(lane, RECORD_EVENT_WORDS + ARENA_LOSS_KINDS + 1))
        return false;
    struct lane_event event = {
        .type = RECORD_LOSS,
        .ticks = process_ticks(lane->process),
        .a = LOAD(&lane->shared->loss_ticks[0]),
        .b = LOAD(&lane->shared->loss_ticks[1]),
        .text = counts,
        .text_bytes = sizeof(counts),
    };
    atomic_store(&lane->has_losses, false);
    for (int kind = 0; kind < ARENA_LOSS_KINDS; kind++) {
        counts[kind] = atomic_load(&lane->shared->lost[kind]) - lane->losses_written[kind];
        lane->losses_written[kind] += counts[kind];
    }
    return lane_write_event(lane, &event);
}

void lane_settle(struct lane *lane) {
    struct zone_stack *stack = lane->stack;
    bool owes = !lane->thread_written || !lane->name_written || lane->depth_in_doubt ||
                (lane->fiber && !lane->fiber_written) || stack->n_dropped ||
                LOAD(&lane->has_losses) || LOAD(&stack->n_moved);
    if (owes || !lane->process->uses_counter || lane->n_spares < lane_spares_needed(lane)) {
        STORE(&lane->fast_limit, NULL);
        return;
    }
    uint32_t end = stack_depth(stack) + STACK_SLACK;
    stack->fast_end = stack->zones + (end < stack->capacity ? end : stack->capacity);
    /* Pairs with zone_stack_take(), which counts and then closes: one of the two sees the other. */
    atomic_store(&lane->fast_limit,
                 lane->block + ARENA_BLOCK_WORDS - LANE_KEPT_WORDS - RECORD_EVENT_WORDS);
    if (atomic_load(&stack->n_moved))
        STORE(&lane->fast_limit, NULL);
}

int lane_reserve(struct lane *lane, size_t bytes) {
    struct process *process = lane->process;
    uint64_t wanted = bytes / ARENA_BLOCK_BYTES + 3;
    uint64_t held = lane_blocks_held(lane) + lane->n_spares;
    if (wanted > process->block_capacity)
        return -ENOMEM;
    for (; held < wanted; held++) {
        int block = take_new_block(process, 0);
        if (block == NO_BLOCK)
            block = take_neighbours_block(process, UINT32_MAX);
        if (block == NO_BLOCK)
            return -ENOMEM;
        memset(block_at(process, (uint32_t)block), 0, ARENA_BLOCK_BYTES);
        lane_add_spare(lane, block);
    }
    atomic_store(&lane->reserved, true);
    uint32_t smallest = LOAD(&process->header->reserved_blocks);
    while ((smallest == 0 || wanted < smallest) &&
           !atomic_compare_exchange_weak(&process->header->reserved_blocks, &smallest, wanted))
        continue;
    contact_send(process, 0, -1);
    return 0;
}
