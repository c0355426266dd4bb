/* thread_storage.h: finding the calling thread's struct thread.
 *
 * The quickest way, initial-exec TLS, makes dlopen() fail when the loader has no static TLS left.
 * So the client asks through a TLS descriptor, for which the loader uses static TLS if it has some
 * to spare, and otherwise allocates for each thread. In the first case the variable is at a fixed
 * offset from the thread pointer, and the fast path uses that offset as initial-exec code would. In
 * the second case, and in a copy of the client that follows another, every event is a request. */
#pragma once

#include "client/core/process/ring_state.h"

/* What belongs to a thread whether or not it is being recorded. */
struct thread {
    struct ring *ring;           /* never NULL: thread_no_ring, which is always busy, stands in */
    volatile uintptr_t starting; /* like ring.busy, but set while the thread is getting a ring */
    struct zone_stack *locking;
    int64_t countdown; /* if positive, events to ignore before looking for a daemon again */
    uint8_t stride_bits;
    uint8_t exit_rounds;
    bool ended;
    uint32_t looked_ms;
    uint32_t pushed; /* zones without a handle, recorded or not */
    uint32_t reserve_kib;
    char name[64];
};

/* The stand-in for a thread that has no ring. */
extern struct ring thread_no_ring __attribute__((visibility("hidden")));

/* 0 unless there is a fixed offset. */
extern intptr_t thread_offset __attribute__((visibility("hidden")));

/* Sets thread_offset, before the first event is recorded. */
void thread_storage_prepare(void);
/* Without a fixed offset, libc allocates at a thread's first call. */
struct thread *thread_storage_look_up(void);
void thread_forget_ring(void);

/* Only valid if thread_offset is set. */
static inline struct thread *thread_at_offset(void) {
    return (struct thread *)((char *)__builtin_thread_pointer() + thread_offset);
}

static inline struct thread *thread_self(void) {
    return LIKELY(thread_offset) ? thread_at_offset() : thread_storage_look_up();
}
