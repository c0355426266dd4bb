/* histogram.h: durations in 64 buckets to each power of two, so a percentile is within 0.8%. Only
 * the range in use is allocated, and histograms add up. A zeroed one is empty. */
#pragma once

#include "base/bytes.h"

struct histogram {
    uint64_t *counts;
    uint32_t first, length;
    int64_t min, max;
};

static inline uint32_t histogram_bucket(int64_t value) {
    int shift = 57 - __builtin_clzll((uint64_t)value | 64);
    return (uint32_t)(shift * 64 + (value >> shift));
}

int64_t histogram_bucket_start(uint32_t bucket);
int64_t histogram_bucket_middle(uint32_t bucket);
void histogram_widen(struct histogram *histogram, int64_t value);

/* False for an empty one too, whose maximum is 0. @value must not be negative. */
static inline bool histogram_surely_spans(const struct histogram *histogram, int64_t value) {
    return value >= histogram->min && value < histogram->max;
}

static inline uint64_t *histogram_counter(const struct histogram *histogram, int64_t value) {
    return &histogram->counts[histogram_bucket(value) - histogram->first];
}

static inline void histogram_add(struct histogram *histogram, int64_t value) {
    if (G_UNLIKELY(!histogram_surely_spans(histogram, value)))
        histogram_widen(histogram, value);
    ++*histogram_counter(histogram, value);
}

static inline bool histogram_is_empty(const struct histogram *histogram) {
    return !histogram->counts;
}

void histogram_clear(struct histogram *histogram);
void histogram_merge(struct histogram *histogram, const struct histogram *other);
uint64_t histogram_count(const struct histogram *histogram);
double histogram_variance(const struct histogram *histogram);
/* The value that is @rank from the least, which is 1. */
int64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank);
/* The nearest-rank percentile, @percent from 0 to 100. */
int64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
void histogram_save(const struct histogram *histogram, struct bytes *out);
/* Adds a saved histogram to @histogram, or skips it if that is NULL. */
void histogram_load(struct histogram *histogram, struct reader *in);
