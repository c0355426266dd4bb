#include "ring/clock.h"

#include "proto/arena.h"
#include "proto/record.h"
#include "proto/ticks.h"
#include "proto/time_namespace.h"
#include "trace/event.h"

#include <glib.h>
#include <stdlib.h>

enum { SEGMENTS = 4096, CALIBRATION_US = 2000, FIRST_INTERVAL_NS = 20000000, JUMP_NS = 2000000 };
#define LONGEST_INTERVAL_NS INT64_C(16000000000)

struct clock {
    GArray *segments;
    GArray *before_reset; /* the segments from before the counter last restarted, or NULL */
    struct clock_sample steered, seen; /* when the rate was last set, and the latest of all */
    int64_t interval_ns;
    int64_t counter_cost, monotonic_cost;
};

static int64_t namespace_offset_ns;

__attribute__((constructor)) static void read_namespace_offset(void) {
    namespace_offset_ns = time_namespace_offset_ns();
}

int64_t clock_now(void) {
    return (int64_t)clock_ns(CLOCK_MONOTONIC) - namespace_offset_ns;
}

/* Reads the kernel's clock between two reads of the counter. Any try may be interrupted, so this
 * keeps the quickest of several. */
static struct clock_sample take_sample(void) {
    struct clock_sample best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before = ticks_counter_ordered();
        int64_t ns = clock_now();
        uint64_t width = ticks_counter_ordered() - before;
        if (width < narrowest)
            best = (struct clock_sample){(before + width / 2) & RECORD_TIME_MASK, ns};
        narrowest = MIN(narrowest, width);
    }
    best.slept_ns = (int64_t)(clock_ns(CLOCK_BOOTTIME) - clock_ns(CLOCK_MONOTONIC));
    return best;
}

static double ns_per_tick(struct clock_sample from, struct clock_sample to) {
    return (double)(to.ns - from.ns) / (double)MAX(to.ticks - from.ticks, 1);
}

static int64_t measure_pair(bool counter) {
    enum { PAIRS = 128 };
    int64_t best = INT64_MAX;
    for (int round = 0; round < 4; round++) {
        int64_t start = clock_now();
        for (int i = 0; i < 2 * PAIRS; i++) {
            volatile uint64_t read = counter ? ticks_counter() : clock_ns(CLOCK_MONOTONIC);
            (void)read;
        }
        int64_t cost = (clock_now() - start) / PAIRS;
        best = MIN(best, cost);
    }
    return best;
}

static void add_segment(struct clock *clock, struct clock_segment segment) {
    if (clock->segments->len == SEGMENTS)
        g_array_remove_range(clock->segments, 0, SEGMENTS / 8);
    g_array_append_val(clock->segments, segment);
}

static GArray *segments_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(struct clock_segment));
}

struct clock *clock_new_between(struct clock_sample first, struct clock_sample second) {
    struct clock *clock = g_new0(struct clock, 1);
    clock->segments = segments_new();
    clock->steered = clock->seen = second;
    clock->interval_ns = FIRST_INTERVAL_NS;
    add_segment(clock,
                (struct clock_segment){.ticks = second.ticks,
                                       .ns = second.ns,
                                       .scale = (int64_t)(ns_per_tick(first, second) * 0x1p32)});
    return clock;
}

struct clock *clock_new(void) {
    struct clock_sample first = take_sample();
    int64_t counter_cost = measure_pair(true), monotonic_cost = measure_pair(false);
    g_usleep(CALIBRATION_US);
    struct clock *clock = clock_new_between(first, take_sample());
    clock->counter_cost = counter_cost;
    clock->monotonic_cost = monotonic_cost;
    return clock;
}

void clock_free(struct clock *clock) {
    if (!clock)
        return;
    g_array_unref(clock->segments);
    g_clear_pointer(&clock->before_reset, g_array_unref);
    g_free(clock);
}

/* Sets the rate for the ticks to come, so that the map's error fades and the map never steps. */
static void correct_rate(struct clock *clock, const struct clock_segment *latest,
                         struct clock_sample now) {
    int64_t predicted = clock_segment_convert(latest, now.ticks), error = now.ns - predicted;
    int64_t elapsed = now.ns - clock->steered.ns;
    if (elapsed < (llabs(error) > JUMP_NS ? FIRST_INTERVAL_NS : clock->interval_ns))
        return;
    clock->interval_ns = MIN(2 * elapsed, LONGEST_INTERVAL_NS);
    double catch_up = 1 + (double)error / (double)MAX(clock->interval_ns, LONGEST_INTERVAL_NS / 4);
    double rate = ns_per_tick(clock->steered, now) * CLAMP(catch_up, 0.5, 2);
    add_segment(clock, (struct clock_segment){
                           .ticks = now.ticks, .ns = predicted, .scale = (int64_t)(rate * 0x1p32)});
    clock->steered = now;
}

/* Handles a disagreement between the counter and the kernel's clock about the time since the last
 * sample. */
static void follow_jump(struct clock *clock, const struct clock_segment *latest,
                        struct clock_sample now) {
    struct clock_sample seen = clock->seen;
    int64_t start = clock_segment_convert(latest, seen.ticks), awake = now.ns - seen.ns;
    int64_t counted = clock_segment_convert(latest, now.ticks) - start;
    struct clock_segment after = {.ticks = now.ticks, .ns = start + awake, .scale = latest->scale};
    if (now.ticks < seen.ticks) {
        g_clear_pointer(&clock->before_reset, g_array_unref);
        clock->before_reset = clock->segments;
        clock->segments = segments_new();
    } else if (counted > 2 * awake) {
        /* The counter kept running through a suspend that took over half of the interval. So the
         * interval's midpoint is inside the suspend: earlier ticks are from before it, and later
         * ones from after it. */
        uint64_t middle = seen.ticks + (now.ticks - seen.ticks) / 2;
        after.ns = clock_segment_convert(&after, middle);
        after.ticks = middle;
    } else {
        /* Spread the difference evenly. That is right if NTP has changed the clock's rate, which it
         * does by a tenth at most. Otherwise the clock jumped at an unknown point, and the segment
         * is marked as an estimate. */
        add_segment(clock, (struct clock_segment){
                               .ticks = seen.ticks,
                               .ns = start,
                               .scale = (int64_t)(MIN(ns_per_tick(seen, now), 0x1p20) * 0x1p32),
                               .is_estimate = now.slept_ns - seen.slept_ns > JUMP_NS ||
                                              llabs(counted - awake) > counted / 8});
    }
    add_segment(clock, after);
    clock->steered = now;
    clock->interval_ns = FIRST_INTERVAL_NS;
}

void clock_steer_by(struct clock *clock, struct clock_sample now) {
    struct clock_segment latest =
        g_array_index(clock->segments, struct clock_segment, clock->segments->len - 1);
    int64_t counted = clock_segment_convert(&latest, now.ticks) -
                      clock_segment_convert(&latest, clock->seen.ticks);
    if (llabs(counted - (now.ns - clock->seen.ns)) > JUMP_NS)
        follow_jump(clock, &latest, now);
    else
        correct_rate(clock, &latest, now);
    clock->seen = now;
}

void clock_steer(struct clock *clock) {
    clock_steer_by(clock, take_sample());
}

bool clock_counter_is_trusted(void) {
    g_autofree char *sources = NULL;
    return g_file_get_contents(TICKS_CLOCKSOURCES_PATH, &sources, NULL, NULL) &&
           strstr(sources, TICKS_CLOCKSOURCE);
}

int64_t clock_zone_cost(const struct clock *clock, int arena_clock) {
    return arena_clock == ARENA_CLOCK_COUNTER ? clock->counter_cost : clock->monotonic_cost;
}

struct clock_segment clock_segment_at(const struct clock *clock, int arena_clock, uint64_t ticks) {
    if (arena_clock != ARENA_CLOCK_COUNTER)
        return (struct clock_segment){.length = UINT64_MAX, .scale = INT64_C(1) << 32};
    const GArray *array = clock->segments;
    uint64_t end = UINT64_MAX;
    if (clock->before_reset) {
        /* A tick that the counter has not reached yet is from before it restarted. */
        uint64_t reached = clock->seen.ticks + ticks_about_a_second();
        if (ticks >= reached)
            array = clock->before_reset;
        else
            end = reached;
    }
    const struct clock_segment *segments = (const void *)array->data;
    guint index = array->len - 1;
    while (index > 0 && ticks < segments[index].ticks)
        end = segments[index--].ticks;
    struct clock_segment segment = segments[index];
    segment.first_ticks = index > 0 ? segment.ticks : 0;
    segment.length = end - segment.first_ticks;
    return segment;
}

int64_t clock_convert(const struct clock *clock, int arena_clock, uint64_t ticks) {
    ticks &= RECORD_TIME_MASK;
    struct clock_segment segment = clock_segment_at(clock, arena_clock, ticks);
    return clock_segment_time(&segment, ticks);
}
