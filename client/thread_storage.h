/* thread_storage.h: finding the calling thread's struct thread.
 *
 * The quickest way, initial-exec TLS, makes dlopen() fail when the loader has no static TLS left.
 * So the client asks through a TLS descriptor, for which the loader uses static TLS if it has some
 * to spare, and otherwise allocates for each thread. In the first case the variable is at a fixed
 * offset from the thread pointer, and the fast path uses that offset as initial-exec code would. In
 * the second case, and in a copy of the client that follows another, every event is a request. */
#pragma once

#include "client/system.h"

struct thread;

/* 0 unless there is a fixed offset. */
extern intptr_t thread_offset __attribute__((visibility("hidden")));

/* Sets thread_offset, before the first event is recorded. */
void thread_storage_prepare(void);
/* Without a fixed offset, libc allocates at a thread's first call. */
struct thread *thread_storage_look_up(void);

/* Only valid if thread_offset is set. */
static inline struct thread *thread_at_offset(void) {
    return (struct thread *)((char *)__builtin_thread_pointer() + thread_offset);
}

static inline struct thread *thread_self(void) {
    return LIKELY(thread_offset) ? thread_at_offset() : thread_storage_look_up();
}
