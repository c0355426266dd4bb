#include "client/core/api/submit.h"

#include "client/core/api/fast_retry.h"
#include "client/core/api/instances.h"
#include "client/core/api/operations.h"
#include "client/core/connect/connection.h"
#include "client/core/ring/thread.h"
#include "client/core/system/settings.h"
#include "client/support/sanitizers.h"

#include <errno.h>
#include <limits.h>

enum role { ROLE_UNDECIDED, ROLE_DECIDING, ROLE_LEADER, ROLE_FOLLOWER, ROLE_SWITCHED_OFF };

static _Atomic enum role role;
static request_handler leader;

static enum role take_role(void) {
    leader = instances_elect(request_submit);
    if (leader)
        return ROLE_FOLLOWER;
    thread_storage_prepare();
    settings_read();
    return settings.enabled && connection_prepare() && thread_prepare() ? ROLE_LEADER
                                                                        : ROLE_SWITCHED_OFF;
}

/* An event may arrive before the client's constructor has run, from an earlier constructor or from
 * inside malloc(). */
static enum role decide_role(void) {
    enum role seen = atomic_load_explicit(&role, memory_order_acquire);
    if (UNLIKELY(seen == ROLE_UNDECIDED) &&
        atomic_compare_exchange_strong(&role, &seen, ROLE_DECIDING))
        atomic_store(&role, seen = take_role());
    return seen;
}

__attribute__((constructor(101))) static void client_start(void) {
    int saved_errno = errno;
    sanitizers_pause();
    decide_role();
    instances_pin_leader();
    sanitizers_resume();
    errno = saved_errno;
}

__attribute__((destructor(101))) static void client_finish(void) {
    int saved_errno = errno;
    struct process *process = atomic_load(&role) == ROLE_LEADER ? connection_current() : NULL;
    if (process) {
        sanitizers_pause();
        struct ring *ring = thread_self()->ring->process ? thread_enter(STACK_POINTER(), -1) : NULL;
        if (ring) {
            operation_finish(ring);
            thread_leave(ring);
        }
        connection_say_goodbye(process);
        sanitizers_resume();
    }
    errno = saved_errno;
}

/* Updates the part of the thread's state that is kept even with no daemon. Returns the answer to
 * give if the request is not recorded. */
static uint64_t apply_to_thread(const struct request *request) {
    struct thread *self = thread_self();
    switch (request->operation) {
    case REQUEST_PUSH:
        return self->pushed++;
    case REQUEST_POP:
        return self->pushed ? --self->pushed : UINT64_MAX;
    case REQUEST_THREAD_NAME: {
        size_t length = request->name ? strnlen(request->name, sizeof(self->name) - 1) : 0;
        if (length)
            memcpy(self->name, request->name, length);
        self->name[length] = '\0';
        return 0;
    }
    case REQUEST_RESERVE:
        self->reserve_kib = request->a >> 10 < UINT32_MAX ? (request->a >> 10) + 1 : UINT32_MAX;
        return (uint64_t)-ENOTCONN;
    default:
        return 0;
    }
}

static __attribute__((noinline)) uint64_t submit_slowly(const struct request *request) {
    sanitizers_pause();
    enum role now = decide_role();
    uint64_t answer = now == ROLE_FOLLOWER ? leader(request) : apply_to_thread(request);
    if (now == ROLE_SWITCHED_OFF)
        thread_self()->countdown = INT_MAX;
    if (now == ROLE_LEADER && request->operation < REQUEST_OPERATIONS) {
        if (request->operation == REQUEST_RESERVE || request->operation == REQUEST_ABANDON_EVENT)
            connection_join(true);
        if (request->operation == REQUEST_ABANDON_EVENT)
            thread_abandon_event();
        struct ring *ring = thread_enter(request->stack_pointer, operation_loss_kind(request));
        if (ring) {
            answer = operation_run(ring, request, answer);
            thread_leave(ring);
        }
    }
    sanitizers_resume();
    return answer;
}

uint64_t request_submit(const struct request *request) {
    int saved_errno = errno;
    uint64_t answer;
    /* A follower must not touch its own thread storage, which libc may have to allocate. */
    bool has_storage = LIKELY(thread_offset) || LOAD(&role) == ROLE_LEADER;
    if (!has_storage || !fast_retry(request, &answer))
        answer = submit_slowly(request);
    errno = saved_errno;
    return answer;
}
