#include "collect/clock.h"

#include "proto/arena.h"
#include "proto/record.h"
#include "proto/ticks.h"
#include "proto/time_namespace.h"
#include "trace/event.h"

#include <glib.h>
#include <stdlib.h>

enum { SEGMENTS = 4096, CALIBRATION_US = 2000, FIRST_INTERVAL_NS = 20000000, JUMP_NS = 2000000 };
#define LONGEST_INTERVAL_NS INT64_C(16000000000)

struct sample {
    uint64_t ticks;
    int64_t ns;
};

struct clock {
    GArray *segments;
    struct sample last;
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

/* The tightest of a few brackets, since any one may be interrupted. */
static struct sample take_sample(void) {
    struct sample best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before = ticks_counter_ordered();
        int64_t ns = clock_now();
        uint64_t width = ticks_counter_ordered() - before;
        if (width < narrowest)
            best = (struct sample){(before + width / 2) & RECORD_TIME_MASK, ns};
        narrowest = MIN(narrowest, width);
    }
    return best;
}

static double ns_per_tick(struct sample from, struct sample to) {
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

static void add_segment(struct clock *clock, uint64_t ticks, int64_t ns, int64_t scale) {
    if (clock->segments->len == SEGMENTS)
        g_array_remove_range(clock->segments, 0, SEGMENTS / 8);
    struct clock_segment segment = {.ticks = ticks, .ns = ns, .scale = scale};
    g_array_append_val(clock->segments, segment);
}

struct clock *clock_new(void) {
    struct clock *clock = g_new0(struct clock, 1);
    clock->segments = g_array_new(FALSE, FALSE, sizeof(struct clock_segment));
    struct sample first = take_sample();
    clock->counter_cost = measure_pair(true);
    clock->monotonic_cost = measure_pair(false);
    g_usleep(CALIBRATION_US);
    clock->last = take_sample();
    clock->interval_ns = FIRST_INTERVAL_NS;
    add_segment(clock, clock->last.ticks, clock->last.ns,
                (int64_t)(ns_per_tick(first, clock->last) * 0x1p32));
    return clock;
}

void clock_free(struct clock *clock) {
    if (clock)
        g_array_unref(clock->segments);
    g_free(clock);
}

void clock_steer(struct clock *clock) {
    if (clock_now() - clock->last.ns < clock->interval_ns)
        return;
    struct sample now = take_sample();
    struct clock_segment latest =
        g_array_index(clock->segments, struct clock_segment, clock->segments->len - 1);
    int64_t predicted = clock_segment_convert(&latest, now.ticks), error = now.ns - predicted;
    clock->interval_ns = MIN(2 * (now.ns - clock->last.ns), LONGEST_INTERVAL_NS);
    if (llabs(error) > JUMP_NS) {
        /* The machine slept or moved, and the counter did not keep step. */
        if (now.ticks < latest.ticks)
            g_array_set_size(clock->segments, 0);
        add_segment(clock, now.ticks, now.ns, latest.scale);
        clock->interval_ns = FIRST_INTERVAL_NS;
    } else {
        double catch_up =
            1 + (double)error / (double)MAX(clock->interval_ns, LONGEST_INTERVAL_NS / 4);
        add_segment(clock, now.ticks, predicted,
                    (int64_t)(ns_per_tick(clock->last, now) * catch_up * 0x1p32));
    }
    clock->last = now;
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
    const struct clock_segment *segments = (const void *)clock->segments->data;
    guint index = clock->segments->len - 1;
    uint64_t end = UINT64_MAX;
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
    int64_t ns = clock_segment_convert(&segment, ticks);
    return CLAMP(ns, 0, TRACE_MAX_TIME);
}
