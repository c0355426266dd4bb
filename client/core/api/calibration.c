#include "client/core/api/calibration.h"

#include "client/core/api/fast.h"

enum { ROUNDS = 4, ZONES_PER_ROUND = 48, KEY = 16 };

/* These two are not inlined, since a program's calls are not. */
static __attribute__((noinline)) void begin(struct ring *ring, uint64_t state) {
    ring->busy = STACK_POINTER();
    if (state & SITE_STATE_OFF)
        skip_enter_fast(ring, state, KEY, 0);
    else
        begin_fast(ring, FAST_ANY_CLOCK, state, KEY, 0);
    thread_leave_fast(ring);
}

static __attribute__((noinline)) void end(struct ring *ring) {
    ring->busy = STACK_POINTER();
    exit_function_fast(ring, FAST_ANY_CLOCK, true, KEY, 0, false);
    thread_leave_fast(ring);
}

/* The best round, since the first is cold and any may be interrupted. */
static uint32_t measure_ps(struct ring *ring, uint64_t state) {
    uint64_t best = UINT32_MAX, *words = ring->next;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_ns(CLOCK_MONOTONIC);
        for (int zone = 0; zone < ZONES_PER_ROUND; zone++) {
            begin(ring, state);
            end(ring);
            ring->next = words;
        }
        uint64_t ps = (clock_ns(CLOCK_MONOTONIC) - start) * 1000 / ZONES_PER_ROUND;
        best = ps < best ? ps : best;
    }
    return best ? (uint32_t)best : 1;
}

void calibration_run(struct process *process) {
    _Atomic uint64_t head, generation = process->epoch;
    uint64_t words[2];
    struct zone_stack stack = {0};
    stack.top = stack.zones = stack.first_zones;
    stack.fast_end = stack.zones + 2;
    struct ring ring = {.next = words,
                        .head = &head,
                        .generation = &generation,
                        .stack = &stack,
                        .base_span = UINT64_MAX,
                        .process = process,
                        .skips_left = INT32_MAX};
    /* A skipped call is an enter and an exit, and each is counted. */
    STORE(&process->skip_cost_ps, measure_ps(&ring, SITE_STATE_OFF) / 2);
    STORE(&process->header->zone_cost_ps, measure_ps(&ring, process->epoch | ARENA_SITE_FIRST));
}
