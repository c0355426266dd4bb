#include "collect/clock.h"

#include "base/cleanup.h"
#include "proto/arena.h"
#include "proto/ticks.h"
#include "trace/event.h"

#include <criterion/criterion.h>

DEFINE_CLEANUP(struct clock *, clock_free)

enum { READINGS = 40 };

Test(clock, ticks_convert_in_order_and_steering_never_changes_those_that_are_past) {
    CLEANUP(clock_free) struct clock *clock = clock_new();
    uint64_t ticks[READINGS];
    int64_t first_answers[READINGS];
    for (int i = 0; i < READINGS; i++) {
        ticks[i] = ticks_counter_ordered();
        first_answers[i] = clock_convert(clock, ARENA_CLOCK_COUNTER, ticks[i]);
        g_usleep(5000);
        clock_steer(clock);
    }
    cr_assert_neq(clock_segment_at(clock, ARENA_CLOCK_COUNTER, ticks[0]).ticks,
                  clock_segment_at(clock, ARENA_CLOCK_COUNTER, ticks[READINGS - 1]).ticks);
    for (int i = 0; i < READINGS; i++) {
        cr_assert_eq(clock_convert(clock, ARENA_CLOCK_COUNTER, ticks[i]), first_answers[i]);
        cr_assert(i == 0 || first_answers[i] > first_answers[i - 1]);
    }
}

Test(clock, the_counter_agrees_with_the_kernels_clock_to_two_milliseconds) {
    CLEANUP(clock_free) struct clock *clock = clock_new();
    g_usleep(50000);
    clock_steer(clock);
    int64_t before = clock_now();
    int64_t converted = clock_convert(clock, ARENA_CLOCK_COUNTER, ticks_counter_ordered());
    cr_assert(converted >= before - 2000000 && converted <= clock_now() + 2000000);
}

Test(clock, any_ticks_give_a_time_in_range_and_the_fallback_clock_is_taken_as_it_is) {
    CLEANUP(clock_free) struct clock *clock = clock_new();
    for (int bit = 0; bit < 64; bit++) {
        uint64_t ticks = UINT64_MAX >> bit;
        int64_t time = clock_convert(clock, ARENA_CLOCK_COUNTER, ticks);
        cr_assert(time >= 0 && time <= TRACE_MAX_TIME);
        if (ticks < TRACE_MAX_TIME)
            cr_assert_eq(clock_convert(clock, ARENA_CLOCK_MONOTONIC, ticks), (int64_t)ticks);
    }
}
