#include "byte_sampler.h"

#include "hash.h"

#include <math.h>
#include <time.h>

THREAD_LOCAL uint64_t byte_sampler_bytes_left;

/* The clock is mixed into every draw, so that forked children do not pick the same blocks. */
static uint64_t draw_bits(void) {
    static THREAD_LOCAL uint64_t state;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    state = hash_word(hash_word(state + 1, (uintptr_t)&state), (uint64_t)now.tv_nsec);
    return hash_word(state, 0) | 1;
}

/* -ln(@bits / 2^64), without loading libm. For m from 1 to 2, ln m = 2 atanh((m - 1) / (m + 1)). */
static double negative_log(uint64_t bits) {
    int zeroes = __builtin_clzll(bits);
    double m = (double)(bits << zeroes) * 0x1p-63, x = (m - 1) / (m + 1), sum = 0;
    for (int power = 21; power > 0; power -= 2)
        sum = sum * x * x + 1.0 / power;
    return (zeroes + 1) * M_LN2 - 2 * x * sum;
}

static void draw_interval(unsigned interval_bits) {
    double bytes = negative_log(draw_bits()) * (double)(UINT64_C(1) << interval_bits);
    byte_sampler_bytes_left = (uint64_t)(int64_t)bytes + 1;
}

bool byte_sampler_restart(size_t size, unsigned interval_bits) {
    if (!byte_sampler_bytes_left) {
        draw_interval(interval_bits);
        if (!byte_sampler_is_due(size))
            return false;
    }
    draw_interval(interval_bits);
    return true;
}
