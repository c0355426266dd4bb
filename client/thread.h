/* thread.h: what belongs to a thread whether or not it is being recorded, and how it gets, keeps
 * up and gives back its lane. */
#pragma once

#include "client/lane.h"
#include "client/request.h"

/* In a busy mark: the writer may call libc, and so a hook of the program's that has zones. */
enum { MARK_SLOW = 1 };
enum { HOUSEKEEPING_MS = 100 };

struct thread {
    struct lane *lane; /* never NULL: a thread without one has a stand-in that is always busy */
    volatile uintptr_t starting; /* as a lane's busy mark, while it is getting one */
    struct zone_stack *locking;
    int countdown; /* events to ignore before looking for a daemon again */
    uint8_t stride_bits;
    uint8_t exit_rounds;
    bool ended;
    uint32_t looked_ms;
    uint32_t pushed; /* zones without a handle, recorded or not */
    uint32_t reserve_kib;
    char name[64];
};

/* Initial-exec, because the other models may call malloc() on first use. */
extern _Thread_local struct thread thread __attribute__((tls_model("initial-exec")));

/* Returns the lane, marked busy, if the fast path is open. */
static inline __attribute__((always_inline)) struct lane *thread_enter_fast(void) {
    struct lane *lane = thread.lane;
    if (UNLIKELY(lane->busy))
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

/* True while there is no daemon and it is not yet time to look for one. */
static inline bool thread_is_idle(void) {
    return thread.countdown > 0 && (thread.countdown--, true);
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
void thread_forget_lane(void);
/* Records the kernel's names of the threads that are still running. */
void thread_name_all(struct lane *lane);
