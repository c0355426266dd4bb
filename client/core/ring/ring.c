#include "client/core/ring/ring.h"

#include "client/core/connect/connection.h"
#include "client/core/connect/hello.h"
#include "client/core/ring/blocks.h"
#include "client/core/ring/budget.h"
#include "client/core/system/settings.h"

#include <errno.h>

enum { WAIT_LIMIT_MS = 10000, WAIT_STEP_US = 100, MAX_WAIT_STEPS = 9000 };

static uint64_t ring_place(const struct ring *ring) {
    return LOAD(ring->head) / ARENA_BLOCK_BYTES;
}

static uint64_t ring_blocks_held(const struct ring *ring) {
    return ring->block ? ring_place(ring) - (LOAD(&ring->oldest) >> BLOCK_BITS) + 1 : 0;
}

static void ring_add_spare(struct ring *ring, int block) {
    STORE(&ring->process->block_successors[block], ring->first_spare);
    atomic_signal_fence(memory_order_seq_cst);
    ring->first_spare = (uint32_t)block;
    atomic_signal_fence(memory_order_seq_cst);
    ring->n_spares++;
}

void ring_return_spares(struct ring *ring, uint32_t kept) {
    while (ring->n_spares > kept) {
        uint32_t block = ring->first_spare;
        ring->n_spares--;
        atomic_signal_fence(memory_order_seq_cst);
        ring->first_spare = LOAD(&ring->process->block_successors[block]);
        atomic_signal_fence(memory_order_seq_cst);
        block_return(ring->process, block);
    }
}

static int find_others_block(struct ring *ring) {
    struct process *process = ring->process;
    uint32_t commit = atomic_load(&process->header->commits) + 1;
    /* The daemon may have committed one of this ring's own blocks since the caller looked. */
    int block = block_take_committed(process, ring, ring->pooled.number);
    if (block == NO_BLOCK)
        block = block_take_returned(process);
    if (block != NO_BLOCK || ring->starved_at_commit == commit)
        return block;
    block = block_take_neighbours(process, 4);
    if (block == NO_BLOCK)
        block = block_take_new(process, ring_blocks_held(ring));
    if (block == NO_BLOCK)
        block = block_take_neighbours(process, UINT32_MAX);
    if (block == NO_BLOCK)
        ring->starved_at_commit = commit;
    return block;
}

static bool ring_find_spare(struct ring *ring) {
    int block = block_take_committed(ring->process, ring, ring->pooled.number);
    if (block == NO_BLOCK && !LOAD(&ring->reserved))
        block = find_others_block(ring);
    if (block == NO_BLOCK)
        return false;
    ring_add_spare(ring, block);
    return true;
}

void ring_finish_move(struct ring *ring) {
    struct process *process = ring->process;
    const struct ring_move *move = &ring->move;
    if (!ring->moving)
        return;
    ring->first_spare = move->next_spare;
    ring->n_spares = move->n_spares;
    if (move->position == 0) {
        STORE(&ring->shared->first_block, move->to);
        atomic_store(&ring->oldest, move->to);
    } else if (LOAD(ring->head) < move->position) {
        /* Write the link before moving the head: after that, another ring may take the old
         * block. */
        *move->link = record_word(RECORD_LINK, move->to);
        STORE(&process->block_successors[move->from], move->to);
    }
    ring->block_number = move->to;
    ring->block = block_at(process, move->to);
    ring->head_bias = move->position - (uintptr_t)ring->block;
    ring_publish(ring, ring->block);
    atomic_signal_fence(memory_order_seq_cst);
    ring->moving = false;
    atomic_fetch_add_explicit(&process->blocks_begun, 1, memory_order_relaxed);
}

static void ring_move_to_spare(struct ring *ring) {
    if (ring->block)
        budget_count_block(ring);
    ring->block_base_ticks = ring->base_ticks;
    ring->move = (struct ring_move){
        .link = ring->next,
        .position = ring->block ? (ring_place(ring) + 1) * ARENA_BLOCK_BYTES : 0,
        .from = ring->block_number,
        .to = ring->first_spare,
        .next_spare = LOAD(&ring->process->block_successors[ring->first_spare]),
        .n_spares = ring->n_spares - 1,
    };
    atomic_signal_fence(memory_order_seq_cst);
    ring->moving = true;
    atomic_signal_fence(memory_order_seq_cst);
    ring_finish_move(ring);
}

static size_t ring_words_left(const struct ring *ring) {
    return ring->block ? (size_t)(ring->block + ARENA_BLOCK_WORDS - ring->next) : 0;
}

static uint32_t ring_spares_needed(const struct ring *ring) {
    enum { LINK_AND_CLOSING_WORDS = 4 };
    /* A switched-off zone counts, since the fast path may put a written one in its place. */
    uint32_t ends =
        stack_depth(ring->stack) - ring->stack->n_dropped + STACK_SLACK + LINK_AND_CLOSING_WORDS;
    if (ring->fiber)
        ends += stack_depth(ring->thread_stack);
    return ends <= RING_KEPT_WORDS ? 0 : ends / (ARENA_BLOCK_WORDS - 1) + 1;
}

static bool ring_try_room(struct ring *ring, size_t words) {
    bool fits = ring_words_left(ring) >= words + RING_KEPT_WORDS;
    for (uint32_t needed = ring_spares_needed(ring) + !fits; ring->n_spares < needed;)
        if (!ring_find_spare(ring))
            return false;
    if (fits)
        return true;
    ring_move_to_spare(ring);
    if (LOAD(&ring->reserved))
        return true;
    struct process *process = ring->process;
    uint64_t backlog = LOAD(ring->head) - LOAD(&ring->shared->tail);
    if (backlog > 0 && (backlog >= arena_commit_bytes(process->block_capacity) / 4 ||
                        LOAD(&process->rings.used) > process->block_capacity / 32))
        connection_wake(process);
    return true;
}

/* A process wakes once a step, however many of its threads wait. Thousands that each woke so often
 * would leave the daemon no CPU to make room with. */
static void sleep_in_turn(struct process *process) {
    uint32_t steps = atomic_fetch_add(&process->n_waiting, 1) + 1;
    system_sleep_us(WAIT_STEP_US * (long)(steps < MAX_WAIT_STEPS ? steps : MAX_WAIT_STEPS));
    atomic_fetch_sub(&process->n_waiting, 1);
}

/* Gives up after WAIT_LIMIT_MS without progress. A commit alone is not progress, since it may free
 * no block. A new block in another ring is progress, unless this ring still needs several spare
 * blocks for the ends of its open zones. */
static bool ring_wait_for_room(struct ring *ring, size_t words) {
    struct process *process = ring->process;
    uint64_t begun = LOAD(&process->blocks_begun);
    uint32_t needed = ring_spares_needed(ring), spares = ring->n_spares;
    if (ring->gave_up || LOAD(&process->stalled_at_block) == begun + 1 ||
        needed + 2 > process->block_capacity || system_thread_is_real_time())
        return false;
    uint64_t counted_ns = clock_ns(CLOCK_MONOTONIC);
    for (uint64_t since_ms = system_coarse_ms(); connection_current() == process;) {
        sleep_in_turn(process);
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        atomic_fetch_add(&process->header->ring_wait_ns, now_ns - counted_ns);
        counted_ns = now_ns;
        if (ring_try_room(ring, words))
            return true;
        connection_wake(process);
        connection_check(process);
        uint64_t latest = LOAD(&process->blocks_begun);
        if (ring->n_spares != spares || (latest != begun && spares >= needed))
            since_ms = system_coarse_ms();
        begun = latest;
        spares = ring->n_spares;
        if (system_coarse_ms() - since_ms > WAIT_LIMIT_MS) {
            STORE(&process->stalled_at_block, begun + 1);
            ring->gave_up = true;
            break;
        }
    }
    return false;
}

bool ring_make_room(struct ring *ring, size_t words) {
    if (LIKELY(ring_try_room(ring, words))) {
        ring->gave_up = false;
        return true;
    }
    if (LOAD(&ring->reserved)) {
        if (!ring->real_time)
            connection_check_if_silent(ring->process);
        return false;
    }
    connection_wake(ring->process);
    connection_check(ring->process);
    return settings.waits_when_full && ring_wait_for_room(ring, words);
}

bool ring_is_starved(const struct ring *ring) {
    const struct process *process = ring->process;
    return ring->starved_at_commit == LOAD(&process->header->commits) + 1 && !ring->n_spares &&
           ring_words_left(ring) <= RECORD_EVENT_WORDS + RING_KEPT_WORDS &&
           !(uint32_t)LOAD(&process->returned_blocks) && !LOAD(&process->header->wants_wake);
}

void ring_write_end(struct ring *ring, enum record_kind kind, uint64_t time) {
    if (!ring_try_room(ring, 1) && ring_words_left(ring) == 1)
        ring_move_to_spare(ring);
    *ring->next = record_word(kind, time);
    ring_publish(ring, ring->next + 1);
}

static void ring_renew_base(struct ring *ring, uint64_t ticks) {
    if (ticks - ring->base_ticks < ring->base_span)
        return;
    *ring->next = record_word(RECORD_BASE, ticks);
    ring_publish(ring, ring->next + 1);
    ring->base_ticks = ticks;
}

bool ring_write_begin(struct ring *ring, uint32_t site, uint64_t ticks) {
    if (!ring_make_room(ring, 2))
        return false;
    ring_renew_base(ring, ticks);
    *ring->next = record_begin(site, ticks - ring->base_ticks);
    ring_publish(ring, ring->next + 1);
    return true;
}

bool ring_write_event(struct ring *ring, const struct ring_event *event) {
    size_t words = ring_event_words(event);
    if (!ring_make_room(ring, words + 1))
        return false;
    /* A span's note has the span's start, which may be long ago. */
    if (event->ticks && event->type != RECORD_SPAN_NOTE)
        ring_renew_base(ring, event->ticks);
    uint64_t *next = ring->next;
    next[0] = record_event(event->type, event->flags, event->site, event->text_bytes);
    next[1] = event->ticks;
    next[2] = event->a;
    next[3] = event->b;
    if (event->text_bytes)
        memcpy(next + RECORD_EVENT_WORDS, event->text, event->text_bytes);
    ring_publish(ring, next + words);
    return true;
}

void ring_count_loss(struct ring *ring, enum arena_loss kind) {
    /* The program may replace clock_gettime() with one that has a zone. Losing that zone would call
     * this function again, so dating_loss stops the recursion. */
    uint64_t ticks = ring->base_ticks;
    if (!ring->dating_loss) {
        ring->dating_loss = true;
        ticks = process_ticks(ring->process);
        ring->dating_loss = false;
    }
    if (!LOAD(&ring->has_losses))
        STORE(&ring->shared->loss_ticks[0], ticks);
    STORE(&ring->shared->loss_ticks[1], ticks);
    atomic_fetch_add(&ring->shared->lost[kind], 1);
    STORE(&ring->has_losses, true);
}

bool ring_write_losses(struct ring *ring) {
    uint64_t counts[ARENA_LOSS_KINDS];
    if (!ring_make_room(ring, RECORD_EVENT_WORDS + ARENA_LOSS_KINDS + 1))
        return false;
    struct ring_event event = {
        .type = RECORD_LOSS,
        .ticks = process_ticks(ring->process),
        .a = LOAD(&ring->shared->loss_ticks[0]),
        .b = LOAD(&ring->shared->loss_ticks[1]),
        .text = counts,
        .text_bytes = sizeof(counts),
    };
    atomic_store(&ring->has_losses, false);
    for (int kind = 0; kind < ARENA_LOSS_KINDS; kind++) {
        counts[kind] = atomic_load(&ring->shared->lost[kind]) - ring->losses_written[kind];
        ring->losses_written[kind] += counts[kind];
    }
    return ring_write_event(ring, &event);
}

void ring_settle(struct ring *ring) {
    struct zone_stack *stack = ring->stack;
    bool owes = !ring->thread_written || !ring->name_written || ring->depth_in_doubt ||
                (ring->fiber && !ring->fiber_written) || stack->n_dropped ||
                LOAD(&ring->has_losses) || LOAD(&stack->n_moved);
    uint32_t spares_needed = ring_spares_needed(ring);
    /* Keep the spares if ends have begun to use the block's last RING_KEPT_WORDS, since the
     * remaining ends may need another block. */
    if (!LOAD(&ring->reserved) && ring_words_left(ring) >= RING_KEPT_WORDS)
        ring_return_spares(ring, spares_needed);
    if (owes || ring->n_spares < spares_needed) {
        STORE(&ring->fast_limit, NULL);
        return;
    }
    uint32_t end = stack_depth(stack) + STACK_SLACK;
    stack->fast_end = stack->zones + (end < stack->capacity ? end : stack->capacity);
    /* Pairs with zone_stack_take(), which raises n_moved and then clears fast_limit. Either this
     * thread sees n_moved, or that thread clears the limit stored here. */
    atomic_store(&ring->fast_limit,
                 ring->process->uses_counter ? ring_block_limit(ring) : RING_RETRY_ONLY);
    if (atomic_load(&stack->n_moved))
        STORE(&ring->fast_limit, NULL);
}

bool ring_turn_block(struct ring *ring) {
    uint64_t *limit = LOAD(&ring->fast_limit);
    if (!limit || limit == RING_RETRY_ONLY || ring->next < limit ||
        !ring_try_room(ring, RECORD_EVENT_WORDS + 1))
        return false;
    /* The exchange fails if another thread has cleared fast_limit meanwhile, and then the fast path
     * must stay closed. */
    return atomic_compare_exchange_strong(&ring->fast_limit, &limit, ring_block_limit(ring));
}

int ring_reserve(struct ring *ring, size_t bytes) {
    struct process *process = ring->process;
    enum { USABLE_BYTES = (ARENA_BLOCK_WORDS - RING_KEPT_WORDS - 2 * RECORD_EVENT_WORDS) * 8 };
    uint64_t wanted = bytes / USABLE_BYTES + 3;
    if (wanted > process->block_capacity)
        return -ENOMEM;
    /* Set first, so that other threads stop taking the blocks that the loop below counts. */
    bool was_reserved = atomic_exchange(&ring->reserved, true);
    uint32_t spares_before = ring->n_spares;
    while (ring_blocks_held(ring) + ring->n_spares < wanted) {
        int block = block_take_returned(process);
        if (block == NO_BLOCK)
            block = block_take_new(process, 0);
        if (block == NO_BLOCK)
            block = block_take_neighbours(process, UINT32_MAX);
        if (block == NO_BLOCK) {
            ring_return_spares(ring, spares_before);
            atomic_store(&ring->reserved, was_reserved);
            return -ENOMEM;
        }
        ring_add_spare(ring, block);
    }
    ring->real_time = system_thread_is_real_time();
    uint32_t smallest = LOAD(&process->header->reserved_blocks);
    while ((smallest == 0 || wanted < smallest) &&
           !atomic_compare_exchange_weak(&process->header->reserved_blocks, &smallest, wanted))
        continue;
    hello_notify(process, 0, -1);
    return 0;
}

/* Another thread may have been taking the oldest block just as this ring was reserved, so a
 * successor may not be a valid block. */
static void make_chain_resident(struct process *process, uint32_t block, uint64_t count,
                                struct residency *residency) {
    for (; count > 0 && block < atomic_load(&process->blocks_used); count--) {
        residency_add(residency, block_at(process, block), ARENA_BLOCK_BYTES);
        block = LOAD(&process->block_successors[block]);
    }
}

void ring_make_resident(struct ring *ring, struct residency *residency) {
    struct process *process = ring->process;
    struct zone_stack *stack = ring->thread_stack;
    residency_add(residency, ring, sizeof(*ring));
    residency_add(residency, ring->shared, sizeof(*ring->shared));
    residency_add(residency, stack, sizeof(*stack));
    residency_add(residency, stack->zones, stack->capacity * sizeof(*stack->zones));
    make_chain_resident(process, ring->first_spare, ring->n_spares, residency);
    make_chain_resident(process, LOAD(&ring->oldest) & ((1 << BLOCK_BITS) - 1),
                        ring_blocks_held(ring), residency);
}
