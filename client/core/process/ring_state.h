/* ring_state.h: the private state of one thread's ring and of the zones open on it. It is apart
 * from ring.h because modules below ring.c read it too. */
#pragma once

#include "client/core/process/process.h"
#include "proto/record.h"

enum {
    /* Kept for ends at the end of each block; a deeper stack keeps spare blocks too. */
    RING_KEPT_WORDS = 96,
    STACK_SLACK = 32, /* zones that may open before the room is counted again */
    STACK_FIRST_CAPACITY = 60,
};

/* An open zone's key is its handle, its function's address, or KEY_PUSHED. */
#define KEY_PUSHED UINT64_C(1)
#define KEY_HANDLE (UINT64_C(1) << 62)
/* No begin is in the ring. The bit keeps the key from matching on the fast path. */
#define KEY_UNWRITTEN (UINT64_C(1) << 63)

enum open_zone_flags {
    /* The ring was full; the begin is written late if room appears while the zone is open. */
    ZONE_DROPPED = 1,
    ZONE_START_IN_NS = 2,
    ZONE_MOVED = 4,        /* another thread has ended it */
    ZONE_ABOVE_CALLER = 8, /* a patched call on a signal stack that lies above the thread's own */
};

struct open_zone {
    _Atomic uint64_t key;
    uint64_t start;
    uintptr_t stack_pointer; /* of a function; UINTPTR_MAX for other zones */
    uint32_t site;
    _Atomic uint32_t flags;
};

/* The open zones of one thread or fiber. Other threads touch it only to end a zone, and hold its
 * lock to do so. */
struct zone_stack {
    struct pooled pooled;
    struct open_zone *_Atomic top; /* zones[0] is a sentinel: no zone is open */
    struct open_zone *fast_end;
    uint64_t last_handle;
    struct open_zone *zones;
    uint32_t capacity;
    uint32_t track;
    uint32_t n_unwritten, n_dropped;
    _Atomic uint32_t n_moved;
    struct thread *_Atomic holder; /* of the lock */
    struct ring *_Atomic ring;
    struct open_zone first_zones[STACK_FIRST_CAPACITY];
};

/* A move to the next block is saved here before it starts. If a signal handler leaves by longjmp()
 * in the middle of the move, the next event can finish it. */
struct ring_move {
    uint64_t *link;
    uint64_t position;
    uint32_t from, to, next_spare, n_spares;
};

/* A value of fast_limit for a process whose clock is not the counter. The public calls, which read
 * only the counter, see a full block, but fast_retry() may write. */
#define RING_RETRY_ONLY ((uint64_t *)8)

/* The fiber that a thread was in when it entered a timeline, and goes back to afterwards. */
struct interrupted_fiber {
    uint64_t id;
    uint32_t site;
    bool exists;
};

struct ring {
    alignas(64) struct pooled pooled;
    /* The stack pointer of the call that is writing, or 0. While it is set, a signal handler must
     * not write to the ring. */
    volatile uintptr_t busy;
    uint64_t *next;
    uint64_t *_Atomic fast_limit; /* NULL sends every event down the slow path */
    _Atomic uint64_t *head;
    uintptr_t head_bias; /* added to a pointer into the block, it gives a position in the ring */
    const _Atomic uint64_t *generation;
    struct zone_stack *stack;
    uint64_t base_ticks, base_span;

    struct process *process;
    /* Hooks of untraced functions, until one must take the slow path, and at the last that did. */
    int32_t skips_left, skips_given;
    /* While the ring is busy: a function whose zone may be about to open, though it has been
     * dropped since its state was read. A thread can be preempted there for milliseconds. */
    _Atomic uintptr_t entering;
    uint32_t slow_enters, slow_skips; /* hooks on the slow path whose cost is not counted yet */
    uint32_t unwound_stubs;           /* likewise, return stubs that exceptions have passed */
    struct budget *budget;            /* NULL until a block with functions is full */
    uint64_t block_base_ticks;
    bool is_over_budget;
    struct arena_ring *shared;
    uint64_t *block;
    uint32_t block_number;
    _Atomic uint64_t oldest;           /* place in the chain : 44 | block : 20 */
    _Atomic uint64_t committed_places; /* a cached lower bound, from the tail */
    uint32_t first_spare, n_spares;
    uint32_t starved_at_commit; /* header->commits + 1 when a search for a block last failed */
    struct ring_move move;
    bool moving;
    atomic_bool reserved;
    bool real_time;           /* the thread's policy when it reserved the ring */
    bool gave_up;             /* a wait timed out, so do not wait again until room has appeared */
    volatile uint8_t fragile; /* inside a change that cannot be resumed after longjmp() */

    struct zone_stack *thread_stack;
    struct fiber *fiber;
    struct interrupted_fiber interrupted;
    uint64_t thread_ticks, fiber_ticks;
    _Atomic pid_t tid;         /* 0 between threads */
    _Atomic pid_t watched_tid; /* tid, or 0 if tgkill() cannot be asked whether the thread lives */
    _Atomic uint32_t track;
    bool thread_written, fiber_written, name_written, depth_in_doubt;
    atomic_bool has_losses;
    volatile bool dating_loss;
    uint64_t losses_written[ARENA_LOSS_KINDS];
    char kernel_name[16];
};

struct ring_event {
    enum record_type type;
    uint32_t flags, site;
    uint64_t ticks, a, b;
    const void *text;
    size_t text_bytes;
};

static inline size_t ring_event_words(const struct ring_event *event) {
    return RECORD_EVENT_WORDS + (event->text_bytes + 7) / 8;
}

static inline void ring_publish(struct ring *ring, uint64_t *next) {
    /* A signal handler may leave by longjmp() here, and later events carry on from next. */
    atomic_signal_fence(memory_order_seq_cst);
    ring->next = next;
    /* Release pairs with the daemon's acquire of head: if it sees the position, it sees the
     * records. */
    atomic_store_explicit(ring->head, (uintptr_t)next + ring->head_bias, memory_order_release);
}

/* Brackets a change that cannot be resumed. If a signal handler leaves by longjmp() before the
 * matching end, the thread gives up this ring and takes another. */
static inline void ring_begin_fragile(struct ring *ring) {
    ring->fragile++;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void ring_end_fragile(struct ring *ring) {
    atomic_signal_fence(memory_order_seq_cst);
    ring->fragile--;
}

/* Below this, the block has room for any event without text. */
static inline uint64_t *ring_block_limit(const struct ring *ring) {
    return ring->block + ARENA_BLOCK_WORDS - RING_KEPT_WORDS - RECORD_EVENT_WORDS;
}

/* Call this before the function's state is read. */
static inline void ring_set_entering(struct ring *ring, uintptr_t function) {
    STORE(&ring->entering, function);
    atomic_signal_fence(memory_order_seq_cst);
}

static inline uint32_t stack_depth(const struct zone_stack *stack) {
    return (uint32_t)(LOAD(&stack->top) - stack->zones);
}
