#include "trace/histogram.h"

void histogram_widen(struct histogram *histogram, int64_t value) {
    bool empty = histogram_is_empty(histogram);
    histogram->min = empty ? value : MIN(histogram->min, value);
    histogram->max = empty ? value : MAX(histogram->max, value);
    uint32_t bucket = histogram_bucket(value);
    if (bucket - histogram->first < histogram->length)
        return;
    uint32_t slack = empty ? 0 : 16;
    uint32_t first =
        empty || bucket < histogram->first ? bucket - MIN(bucket, slack) : histogram->first;
    uint32_t end = MAX(bucket + slack + 1, histogram->first + histogram->length);
    uint64_t *counts = g_new0(uint64_t, end - first);
    if (!empty)
        memcpy(counts + (histogram->first - first), histogram->counts,
               histogram->length * sizeof(*counts));
    g_free(histogram->counts);
    histogram->counts = counts;
    histogram->first = first;
    histogram->length = end - first;
}

void histogram_clear(struct histogram *histogram) {
    g_free(histogram->counts);
    *histogram = (struct histogram){0};
}

void histogram_merge(struct histogram *histogram, const struct histogram *other) {
    if (histogram_is_empty(other))
        return;
    histogram_widen(histogram, other->min);
    histogram_widen(histogram, other->max);
    uint64_t *into = histogram_counter(histogram, other->min);
    const uint64_t *last = histogram_counter(other, other->max);
    for (const uint64_t *from = histogram_counter(other, other->min); from <= last; from++)
        *into++ += *from;
}

static int width_shift(uint32_t bucket) {
    return bucket < 128 ? 0 : (int)(bucket / 64) - 1;
}

int64_t histogram_bucket_start(uint32_t bucket) {
    return (int64_t)(bucket - 64U * width_shift(bucket)) << width_shift(bucket);
}

int64_t histogram_bucket_middle(uint32_t bucket) {
    return histogram_bucket_start(bucket) + ((INT64_C(1) << width_shift(bucket)) >> 1);
}

uint64_t histogram_count(const struct histogram *histogram) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < histogram->length; i++)
        count += histogram->counts[i];
    return count;
}

double histogram_variance(const struct histogram *histogram) {
    double count = 0, sum = 0, squares = 0;
    for (uint32_t i = 0; i < histogram->length; i++) {
        if (!histogram->counts[i])
            continue;
        double weight = (double)histogram->counts[i];
        double value = (double)(histogram_bucket_middle(histogram->first + i) - histogram->min);
        count += weight;
        sum += weight * value;
        squares += weight * value * value;
    }
    return count > 1 ? MAX(squares - sum * sum / count, 0) / (count - 1) : 0;
}

static int64_t at_rank(const struct histogram *histogram, uint64_t rank, uint64_t count) {
    unsigned __int128 seen = 0;
    if (rank <= 1 || rank >= count)
        return rank <= 1 ? histogram->min : histogram->max;
    uint32_t i = 0;
    while ((seen += histogram->counts[i]) < rank)
        i++;
    return CLAMP(histogram_bucket_middle(histogram->first + i), histogram->min, histogram->max);
}

int64_t histogram_percentile(const struct histogram *histogram, unsigned percent) {
    uint64_t count = histogram_count(histogram);
    return at_rank(histogram, (uint64_t)(((unsigned __int128)count * percent + 99) / 100), count);
}

int64_t histogram_at_rank(const struct histogram *histogram, uint64_t rank) {
    return at_rank(histogram, rank, histogram_count(histogram));
}

/* min + 1 (0 if empty), max - min, then pairs of a step between buckets and a count. */
void histogram_save(const struct histogram *histogram, struct bytes *out) {
    bytes_add_unsigned(out, histogram_is_empty(histogram) ? 0 : (uint64_t)histogram->min + 1);
    if (histogram_is_empty(histogram))
        return;
    bytes_add_unsigned(out, (uint64_t)(histogram->max - histogram->min));
    const uint64_t *previous = histogram_counter(histogram, histogram->min),
                   *last = histogram_counter(histogram, histogram->max);
    for (const uint64_t *count = previous; count <= last; count++) {
        if (!*count)
            continue;
        bytes_add_unsigned(out, (uint64_t)(count - previous));
        bytes_add_unsigned(out, *count);
        previous = count;
    }
}

/* Passes over pairs of single bytes, four at a time, and stops before the one that reaches @last.
 * Returns the sum of their steps. */
static uint64_t skip_small_pairs(struct reader *in, uint32_t last) {
    uint64_t bucket = 0;
    for (uint64_t pairs; reader_left(in) >= sizeof(pairs); in->at += sizeof(pairs)) {
        memcpy(&pairs, in->at, sizeof(pairs));
        uint64_t steps = (GUINT64_FROM_LE(pairs) & 0x00ff00ff00ff00ff) * 0x0001000100010001 >> 48;
        if (pairs & 0x8080808080808080 || bucket + steps >= last)
            break;
        bucket += steps;
    }
    return bucket;
}

/* Most steps and counts take a byte each, and a ranking reads hundreds of thousands of them. */
static void load_counts(uint64_t *counts, uint32_t last, struct reader *given) {
    struct reader in = *given;
    uint64_t bucket = counts ? 0 : skip_small_pairs(&in, last), count;
    do {
        if (G_LIKELY(reader_left(&in) >= 2 && (in.at[0] | in.at[1]) < 128)) {
            bucket += in.at[0];
            count = in.at[1];
            in.at += 2;
        } else {
            bucket += reader_at_most(&in, last);
            count = reader_unsigned(&in);
        }
        if (G_UNLIKELY(bucket > last))
            in.broken = true;
        else if (counts)
            counts[bucket] += count;
    } while (bucket < last && !in.broken);
    *given = in;
}

void histogram_load(struct histogram *histogram, struct reader *in) {
    int64_t min = (int64_t)reader_at_most(in, INT64_MAX) - 1;
    if (min < 0)
        return;
    int64_t max = min + (int64_t)reader_at_most(in, (uint64_t)(INT64_MAX - min));
    if (histogram) {
        histogram_widen(histogram, min);
        histogram_widen(histogram, max);
    }
    load_counts(histogram ? histogram_counter(histogram, min) : NULL,
                histogram_bucket(max) - histogram_bucket(min), in);
}
