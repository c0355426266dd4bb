/* thread.h: how a thread gets its lane, enters it for each event, and gives it back. */
#pragma once

#include "client/core/process/thread_storage.h"
#include "client/core/ring/lane.h"

/* In a busy mark: the writer may call libc, and so a hook of the program's that has zones. */
enum { MARK_SLOW = 1 };
enum { HOUSEKEEPING_MS = 100 };

/* The fast path's two looks at the thread. thread_free_lane() is NULL if the lane is busy, and
 * thread_is_idle() is true while there is no daemon and it is not yet time to look for one. */
#if defined(__x86_64__)
static inline struct lane *thread_free_lane(void) {
    /* An offset of 0 needs no test. It leads to libc's thread control block, which begins with its
     * own address and then another pointer, and so reads as a thread whose lane is busy. */
    static_assert(offsetof(struct thread, lane) == 0 && offsetof(struct lane, busy) == 8, "moved");
    struct lane *lane;
    __asm__ volatile("mov %%fs:(%1), %0" : "=r"(lane) : "r"(thread_offset) : "memory");
    return UNLIKELY(lane->busy) ? NULL : lane;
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
static inline struct lane *thread_free_lane(void) {
    if (UNLIKELY(!thread_offset))
        return NULL;
    struct lane *lane = thread_at_offset()->lane;
    return UNLIKELY(lane->busy) ? NULL : lane;
}

static inline bool thread_is_idle(void) {
    return LIKELY(thread_offset) && --thread_at_offset()->countdown >= 0;
}
#endif

/* Returns the lane, marked busy, if the fast path is open. */
static inline __attribute__((always_inline)) struct lane *thread_enter_fast(void) {
    struct lane *lane = thread_free_lane();
    if (UNLIKELY(!lane))
        return NULL;
    lane->busy = STACK_POINTER();
    atomic_signal_fence(memory_order_seq_cst);
    if (LIKELY((uintptr_t)lane->next < (uintptr_t)LOAD(&lane->fast_limit)))
        return lane;
    lane->busy = 0;
    return NULL;
}

static inline void thread_leave_fast(struct lane *lane) {
    atomic_signal_fence(memory_order_seq_cst);
    lane->busy = 0;
}

/* Starts the countdown again, if nothing can have changed since the thread last looked. */
bool thread_stays_idle(void);
bool thread_prepare(void);
/* Returns the lane, marked busy, or NULL; then the event is counted as a @loss if that is not -1.
 */
struct lane *thread_enter(uintptr_t stack_pointer, int loss);
void thread_leave(struct lane *lane);
/* Writes what found no room earlier. Returns false while some of it still finds none. */
bool thread_catch_up(struct lane *lane);
int thread_reserve(struct lane *lane);
/* Records the kernel's names of the threads that are still running. */
void thread_name_all(struct lane *lane);
