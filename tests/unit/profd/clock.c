#include "ring/clock.h"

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

/* A counter of 4 GHz, on a machine that has been up for 1,000 s. */
#define TICKS(ms) ((uint64_t)(ms)*4000000)
#define NS(ms) ((int64_t)(ms)*1000000)
enum { UP = 1000000, HOUR = 3600000 };

static struct clock *clock_that_has_run(void) {
    return clock_new_between((struct clock_sample){TICKS(UP - 1000), NS(UP - 1000)},
                             (struct clock_sample){TICKS(UP), NS(UP)});
}

static void assert_converts(const struct clock *clock, int64_t counted_ms, int64_t ms) {
    cr_assert_eq(clock_convert(clock, ARENA_CLOCK_COUNTER, TICKS(counted_ms)), NS(ms));
    cr_assert_not(clock_segment_at(clock, ARENA_CLOCK_COUNTER, TICKS(counted_ms)).is_estimate);
}

Test(clock, ticks_on_both_sides_of_a_sleep_are_right_if_the_counter_runs_on) {
    CLEANUP(clock_free) struct clock *clock = clock_that_has_run();
    clock_steer_by(clock, (struct clock_sample){TICKS(UP + HOUR + 500), NS(UP + 500), NS(HOUR)});
    assert_converts(clock, UP - 100, UP - 100);
    assert_converts(clock, UP + 300, UP + 300);
    assert_converts(clock, UP + HOUR + 301, UP + 301);
    assert_converts(clock, UP + HOUR + 900, UP + 900);
}

Test(clock, ticks_on_both_sides_of_a_sleep_are_right_if_the_counter_restarts) {
    CLEANUP(clock_free) struct clock *clock = clock_that_has_run();
    clock_steer_by(clock, (struct clock_sample){TICKS(700), NS(UP + 500), NS(HOUR)});
    assert_converts(clock, UP - 100, UP - 100);
    assert_converts(clock, UP + 300, UP + 300);
    assert_converts(clock, 501, UP + 301);
    struct clock_segment after = clock_segment_at(clock, ARENA_CLOCK_COUNTER, 0);
    cr_assert_lt(after.first_ticks + after.length, TICKS(UP), "it covers ticks from before");
    clock_steer_by(clock, (struct clock_sample){TICKS(2 * UP), NS(3 * UP - 200), NS(HOUR)});
    assert_converts(clock, UP + 300, 2 * UP + 100);
}

Test(clock, a_sleep_that_cannot_be_placed_makes_only_its_surroundings_an_estimate) {
    CLEANUP(clock_free) struct clock *clock = clock_that_has_run();
    clock_steer_by(clock, (struct clock_sample){TICKS(UP + 60000), NS(UP + 59000), NS(1000)});
    assert_converts(clock, UP - 1, UP - 1);
    cr_assert(clock_segment_at(clock, ARENA_CLOCK_COUNTER, TICKS(UP + 1)).is_estimate);
    assert_converts(clock, UP + 60001, UP + 59001);
}

Test(clock, a_clock_that_ntp_slows_is_followed_without_a_step) {
    CLEANUP(clock_free) struct clock *clock = clock_that_has_run();
    int64_t last = 0, ms = 0;
    for (int i = 0; i < 60000; i++) {
        ms += i == 0 ? 10000 : 1;
        clock_steer_by(clock, (struct clock_sample){TICKS(UP + ms), NS(UP) + NS(ms) / 20 * 19});
        struct clock_segment segment = clock_segment_at(clock, ARENA_CLOCK_COUNTER, TICKS(UP + ms));
        cr_assert(!segment.is_estimate && clock_segment_convert(&segment, TICKS(UP + ms)) > last);
        last = clock_segment_convert(&segment, TICKS(UP + ms));
    }
    cr_assert_lt(llabs(last - (NS(UP) + NS(ms) / 20 * 19)), NS(2));
}
