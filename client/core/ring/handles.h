/* handles.h: what a profd_zone or a profd_span holds. */
#pragma once

#include "client/core/process/ring_state.h"

/* A handle is KEY_HANDLE | epoch : 5 | stack : 17 | serial : 40. The epoch marks a handle that was
 * inherited through fork(). */
enum { HANDLE_SERIAL_BITS = 40, HANDLE_STACK_BITS = 17, HANDLE_SPAN_STACK = (1 << 17) - 1 };

static inline uint64_t handle_prefix(const struct process *process, uint32_t stack) {
    uint64_t epoch = process->epoch >> GENERATION_EPOCH_SHIFT & 31;
    return KEY_HANDLE | (epoch << HANDLE_STACK_BITS | stack) << HANDLE_SERIAL_BITS;
}

static inline uint32_t handle_stack(uint64_t handle) {
    return handle >> HANDLE_SERIAL_BITS & HANDLE_SPAN_STACK;
}

static inline bool handle_is_ours(const struct process *process, uint64_t handle) {
    return (handle ^ handle_prefix(process, handle_stack(handle))) >> HANDLE_SERIAL_BITS == 0;
}

static inline bool handle_is_our_span(const struct process *process, uint64_t handle) {
    return (handle ^ handle_prefix(process, HANDLE_SPAN_STACK)) >> HANDLE_SERIAL_BITS == 0;
}

/* A span's id in the ring is its handle's serial. */
static inline uint64_t handle_serial(uint64_t handle) {
    return handle & ((UINT64_C(1) << HANDLE_SERIAL_BITS) - 1);
}

static inline uint64_t handle_new_span(struct process *process) {
    return handle_prefix(process, HANDLE_SPAN_STACK) |
           handle_serial(atomic_fetch_add(&process->spans_begun, 1) + 1);
}
