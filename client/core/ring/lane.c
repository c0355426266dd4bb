#include "client/core/ring/lane.h"

#include "client/core/connect/contact.h"
#include "client/core/connect/hello.h"
#include "client/core/ring/blocks.h"
#include "client/core/system/settings.h"

#include <errno.h>

enum { WAIT_LIMIT_MS = 10000, WAIT_STEP_US = 100 };

static uint64_t lane_place(const struct lane *lane) {
    return LOAD(lane->head) / ARENA_BLOCK_BYTES;
}

static uint64_t lane_blocks_held(const struct lane *lane) {
    return lane->block ? lane_place(lane) - (LOAD(&lane->oldest) >> BLOCK_BITS) + 1 : 0;
}

static void lane_add_spare(struct lane *lane, int block) {
    STORE(&lane->process->block_successors[block], lane->first_spare);
    atomic_signal_fence(memory_order_seq_cst);
    lane->first_spare = (uint32_t)block;
    atomic_signal_fence(memory_order_seq_cst);
    lane->n_spares++;
}

void lane_return_spares(struct lane *lane, uint32_t kept) {
    while (lane->n_spares > kept) {
        uint32_t block = lane->first_spare;
        lane->n_spares--;
        atomic_signal_fence(memory_order_seq_cst);
        lane->first_spare = LOAD(&lane->process->block_successors[block]);
        atomic_signal_fence(memory_order_seq_cst);
        block_return(lane->process, block);
    }
}

static int find_others_block(struct lane *lane) {
    struct process *process = lane->process;
    uint32_t commit = atomic_load(&process->header->commits) + 1;
    /* A commit may have come since the lane last looked at its own. */
    int block = block_take_committed(process, lane, lane->pooled.number);
    if (block == NO_BLOCK)
        block = block_take_returned(process);
    if (block != NO_BLOCK || lane->starved_at_commit == commit)
        return block;
    block = block_take_neighbours(process, 4);
    if (block == NO_BLOCK)
        block = block_take_new(process, lane_blocks_held(lane));
    if (block == NO_BLOCK)
        block = block_take_neighbours(process, UINT32_MAX);
    if (block == NO_BLOCK)
        lane->starved_at_commit = commit;
    return block;
}

static bool lane_find_spare(struct lane *lane) {
    int block = block_take_committed(lane->process, lane, lane->pooled.number);
    if (block == NO_BLOCK && !LOAD(&lane->reserved))
        block = find_others_block(lane);
    if (block == NO_BLOCK)
        return false;
    lane_add_spare(lane, block);
    return true;
}

void lane_finish_move(struct lane *lane) {
    struct process *process = lane->process;
    const struct lane_move *move = &lane->move;
    if (!lane->moving)
        return;
    lane->first_spare = move->next_spare;
    lane->n_spares = move->n_spares;
    if (move->position == 0) {
        STORE(&lane->shared->first_block, move->to);
        atomic_store(&lane->oldest, move->to);
    } else if (LOAD(lane->head) < move->position) {
        /* Once the head has passed it, the old block may be another lane's. */
        *move->link = record_word(RECORD_LINK, move->to);
        STORE(&process->block_successors[move->from], move->to);
    }
    lane->block_number = move->to;
    lane->block = block_at(process, move->to);
    lane->head_bias = move->position - (uintptr_t)lane->block;
    lane_publish(lane, lane->block);
    atomic_signal_fence(memory_order_seq_cst);
    lane->moving = false;
    atomic_fetch_add_explicit(&process->blocks_begun, 1, memory_order_relaxed);
}

static void lane_move_to_spare(struct lane *lane) {
    lane->move = (struct lane_move){
        .link = lane->next,
        .position = lane->block ? (lane_place(lane) + 1) * ARENA_BLOCK_BYTES : 0,
        .from = lane->block_number,
        .to = lane->first_spare,
        .next_spare = LOAD(&lane->process->block_successors[lane->first_spare]),
        .n_spares = lane->n_spares - 1,
    };
    atomic_signal_fence(memory_order_seq_cst);
    lane->moving = true;
    atomic_signal_fence(memory_order_seq_cst);
    lane_finish_move(lane);
}

static size_t lane_words_left(const struct lane *lane) {
    return lane->block ? (size_t)(lane->block + ARENA_BLOCK_WORDS - lane->next) : 0;
}

static uint32_t lane_spares_needed(const struct lane *lane) {
    enum { LINK_AND_CLOSING_WORDS = 4 };
    uint32_t ends =
        stack_depth(lane->stack) - lane->stack->n_unwritten + STACK_SLACK + LINK_AND_CLOSING_WORDS;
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
    if (LOAD(&lane->reserved))
        return true;
    struct process *process = lane->process;
    uint64_t backlog = LOAD(lane->head) - LOAD(&lane->shared->tail);
    if (backlog > 0 && (backlog >= arena_commit_bytes(process->block_capacity) / 4 ||
                        LOAD(&process->lanes.used) > process->block_capacity / 32))
        contact_wake(process);
    return true;
}

/* A commit is no progress, since it may free nothing. Another lane's new block is, unless this one
 * is so deep that it needs several at once. */
static bool lane_wait_for_room(struct lane *lane, size_t words) {
    struct process *process = lane->process;
    uint64_t begun = LOAD(&process->blocks_begun);
    uint32_t needed = lane_spares_needed(lane), spares = lane->n_spares;
    if (lane->gave_up || LOAD(&process->stalled_at_block) == begun + 1 ||
        needed + 2 > process->block_capacity || system_thread_is_real_time())
        return false;
    for (uint64_t since_ms = system_coarse_ms(); contact_current() == process;) {
        system_sleep_us(WAIT_STEP_US);
        if (lane_try_room(lane, words))
            return true;
        contact_wake(process);
        contact_check(process);
        uint64_t latest = LOAD(&process->blocks_begun);
        if (lane->n_spares != spares || (latest != begun && spares >= needed))
            since_ms = system_coarse_ms();
        begun = latest;
        spares = lane->n_spares;
        if (system_coarse_ms() - since_ms > WAIT_LIMIT_MS) {
            STORE(&process->stalled_at_block, begun + 1);
            lane->gave_up = true;
            break;
        }
    }
    return false;
}

bool lane_make_room(struct lane *lane, size_t words) {
    if (LIKELY(lane_try_room(lane, words))) {
        lane->gave_up = false;
        return true;
    }
    if (LOAD(&lane->reserved)) {
        if (!lane->real_time)
            contact_check_if_silent(lane->process);
        return false;
    }
    contact_wake(lane->process);
    contact_check(lane->process);
    return settings.waits_when_full && lane_wait_for_room(lane, words);
}

bool lane_is_starved(const struct lane *lane) {
    const struct process *process = lane->process;
    return lane->starved_at_commit == LOAD(&process->header->commits) + 1 && !lane->n_spares &&
           lane_words_left(lane) <= RECORD_EVENT_WORDS + LANE_KEPT_WORDS &&
           !(uint32_t)LOAD(&process->returned_blocks) && !LOAD(&process->header->wants_wake);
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
    /* The program's own clock_gettime() may have a zone, whose loss would lead here without end. */
    uint64_t ticks = lane->base_ticks;
    if (!lane->dating_loss) {
        lane->dating_loss = true;
        ticks = process_ticks(lane->process);
        lane->dating_loss = false;
    }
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
    uint32_t spares_needed = lane_spares_needed(lane);
    /* Once ends have eaten into the block's kept words, the rest of them may need a spare. */
    if (!LOAD(&lane->reserved) && lane_words_left(lane) >= LANE_KEPT_WORDS)
        lane_return_spares(lane, spares_needed);
    if (owes || lane->n_spares < spares_needed) {
        STORE(&lane->fast_limit, NULL);
        return;
    }
    uint32_t end = stack_depth(stack) + STACK_SLACK;
    stack->fast_end = stack->zones + (end < stack->capacity ? end : stack->capacity);
    /* Pairs with zone_stack_take(), which counts and then closes: one of the two sees the other. */
    atomic_store(&lane->fast_limit,
                 lane->process->uses_counter ? lane_block_limit(lane) : LANE_SHORTCUT_ONLY);
    if (atomic_load(&stack->n_moved))
        STORE(&lane->fast_limit, NULL);
}

bool lane_turn_block(struct lane *lane) {
    uint64_t *limit = LOAD(&lane->fast_limit);
    if (!limit || limit == LANE_SHORTCUT_ONLY || lane->next < limit ||
        !lane_try_room(lane, RECORD_EVENT_WORDS + 1))
        return false;
    /* It fails if another thread has closed the fast path meanwhile, which must stay so. */
    return atomic_compare_exchange_strong(&lane->fast_limit, &limit, lane_block_limit(lane));
}

int lane_reserve(struct lane *lane, size_t bytes) {
    struct process *process = lane->process;
    enum { USABLE_BYTES = (ARENA_BLOCK_WORDS - LANE_KEPT_WORDS - 2 * RECORD_EVENT_WORDS) * 8 };
    uint64_t wanted = bytes / USABLE_BYTES + 3;
    if (wanted > process->block_capacity)
        return -ENOMEM;
    /* First, so that neighbours take none of the blocks that are counted. */
    bool was_reserved = atomic_exchange(&lane->reserved, true);
    uint32_t spares_before = lane->n_spares;
    while (lane_blocks_held(lane) + lane->n_spares < wanted) {
        int block = block_take_returned(process);
        if (block == NO_BLOCK)
            block = block_take_new(process, 0);
        if (block == NO_BLOCK)
            block = block_take_neighbours(process, UINT32_MAX);
        if (block == NO_BLOCK) {
            lane_return_spares(lane, spares_before);
            atomic_store(&lane->reserved, was_reserved);
            return -ENOMEM;
        }
        lane_add_spare(lane, block);
    }
    lane->real_time = system_thread_is_real_time();
    uint32_t smallest = LOAD(&process->header->reserved_blocks);
    while ((smallest == 0 || wanted < smallest) &&
           !atomic_compare_exchange_weak(&process->header->reserved_blocks, &smallest, wanted))
        continue;
    hello_notify(process, 0, -1);
    return 0;
}

/* A neighbour may have been taking the oldest block as the lane was reserved, so a successor may be
 * no block at all. */
static void make_chain_resident(struct process *process, uint32_t block, uint64_t count,
                                struct residency *residency) {
    for (; count > 0 && block < atomic_load(&process->blocks_used); count--) {
        residency_add(residency, block_at(process, block), ARENA_BLOCK_BYTES);
        block = LOAD(&process->block_successors[block]);
    }
}

void lane_make_resident(struct lane *lane, struct residency *residency) {
    struct process *process = lane->process;
    struct zone_stack *stack = lane->thread_stack;
    residency_add(residency, lane, sizeof(*lane));
    residency_add(residency, lane->shared, sizeof(*lane->shared));
    residency_add(residency, stack, sizeof(*stack));
    residency_add(residency, stack->zones, stack->capacity * sizeof(*stack->zones));
    make_chain_resident(process, lane->first_spare, lane->n_spares, residency);
    make_chain_resident(process, LOAD(&lane->oldest) & ((1 << BLOCK_BITS) - 1),
                        lane_blocks_held(lane), residency);
}
