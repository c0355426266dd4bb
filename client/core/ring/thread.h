/* thread.h: how a thread gets its ring, enters it for each event, and gives it back. */
#pragma once

#include "client/core/process/thread_storage.h"
#include "client/core/ring/ring.h"

/* A bit in ring->busy: the writer is on the slow path. The slow path calls libc, which may call
 * back into code of the program's that has zones. */
enum { BUSY_IN_SLOW_PATH = 1 };
enum { HOUSEKEEPING_MS = 100 };

/* The fast path's two checks on the thread. thread_free_ring() returns NULL if the ring is busy.
 * thread_is_idle() is true while there is no daemon and it is not yet time to look for one. */
#if defined(__x86_64__)
static inline struct ring *thread_free_ring(void) {
    /* An offset of 0 needs no test. It leads to libc's thread control block, which begins with its
     * own address and then another pointer, and so reads as a thread whose ring is busy. */
    static_assert(offsetof(struct thread, ring) == 0 && offsetof(struct ring, busy) == 8, "moved");
    struct ring *ring;
    __asm__ volatile("mov %%fs:(%1), %0" : "=r"(ring) : "r"(thread_offset) : "memory");
    return UNLIKELY(ring->busy) ? NULL : ring;
}

static inline bool thread_is_idle(void) {
    bool is_idle = false;
    if (LIKELY(thread_offset))
        __asm__ volatile("subq $1, %%fs:%c2(%1)"
                         : "=@ccge"(is_idle)
                         : "r"(thread_offset), "i"(offsetof(struct thread, countdown))
                         : "memory");
    return is_idle;
}
#else
static inline struct ring *thread_free_ring(void) {
    if (UNLIKELY(!thread_offset))
        return NULL;
    struct ring *ring = thread_at_offset()->ring;
    return UNLIKELY(ring->busy) ? NULL : ring;
}

static inline bool thread_is_idle(void) {
    return LIKELY(thread_offset) && --thread_at_offset()->countdown >= 0;
}
#endif

/* Returns the ring, marked busy, if the fast path is open. */
static inline __attribute__((always_inline)) struct ring *thread_enter_fast(void) {
    struct ring *ring = thread_free_ring();
    if (UNLIKELY(!ring))
        return NULL;
    ring->busy = STACK_POINTER();
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY((uintptr_t)ring->next < (uintptr_t)LOAD(&ring->fast_limit)))
        return ring;
    ring->busy = 0;
    return NULL;
}

static inline void thread_leave_fast(struct ring *ring) {
    atomic_signal_fence(memory_order_seq_cst);
    ring->busy = 0;
}

/* Starts the countdown again, if nothing can have changed since the thread last looked. */
bool thread_stays_idle(void);
bool thread_prepare(void);
/* Returns the ring, marked busy. If there is none to be had, returns NULL and counts one lost event
 * of the kind @loss, unless @loss is -1. */
struct ring *thread_enter(uintptr_t stack_pointer, int loss);
void thread_leave(struct ring *ring);
/* Frees the ring from an event that will never finish, wherever that is on the stack. */
void thread_abandon_event(void);
/* Writes the records that found no room earlier. Returns false if one still finds none. */
bool thread_catch_up(struct ring *ring);
int thread_reserve(struct ring *ring);
/* Records the kernel's names of the threads that are still running. */
void thread_name_all(struct ring *ring);
