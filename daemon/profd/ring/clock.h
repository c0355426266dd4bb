/* clock.h: converts the cycle counter to CLOCK_MONOTONIC. The map is continuous, and changes only
 * for ticks after the last clock_steer(). So a tick converts to the same time whichever process
 * wrote it, and whenever it is read.
 *
 * Like CLOCK_MONOTONIC, the map leaves out the time that the machine is suspended, whether the
 * counter stops, runs on or restarts. The collector's thread owns the clock. */
#pragma once

#include "trace/event.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct clock_segment {
    uint64_t first_ticks, length; /* the ticks that it covers */
    uint64_t ticks;
    int64_t ns;
    int64_t scale;    /* ns per tick, times 2^32 */
    bool is_estimate; /* the clock jumped at an unknown point in this segment */
};

struct clock_sample {
    uint64_t ticks;
    int64_t ns, slept_ns;
};

struct clock;

/* Takes two milliseconds. */
struct clock *clock_new(void);
void clock_free(struct clock *clock);
/* Call it every few seconds at least, and between seeing new ticks and converting them. */
void clock_steer(struct clock *clock);
/* clock_new() and clock_steer(), with the samples given by the caller. */
struct clock *clock_new_between(struct clock_sample first, struct clock_sample second);
void clock_steer_by(struct clock *clock, struct clock_sample now);
/* Whether programs use the cycle counter, unless they are told not to. */
bool clock_counter_is_trusted(void);
/* The cost of two reads of the clock, which is the least that a zone can cost. */
int64_t clock_zone_cost(const struct clock *clock, int arena_clock);
struct clock_segment clock_segment_at(const struct clock *clock, int arena_clock, uint64_t ticks);

static inline int64_t clock_segment_convert(const struct clock_segment *segment, uint64_t ticks) {
    return segment->ns +
           (int64_t)((__int128)(int64_t)(ticks - segment->ticks) * segment->scale >> 32);
}

/* Both give a time between 0 and TRACE_MAX_TIME. */
static inline int64_t clock_segment_time(const struct clock_segment *segment, uint64_t ticks) {
    int64_t ns = clock_segment_convert(segment, ticks);
    return CLAMP(ns, 0, TRACE_MAX_TIME);
}

int64_t clock_convert(const struct clock *clock, int arena_clock, uint64_t ticks);
/* The host's CLOCK_MONOTONIC, even in a time namespace. */
int64_t clock_now(void);
