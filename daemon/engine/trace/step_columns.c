#include "trace/step_columns.h"

#include "base/vectors.h"

#ifdef HAS_VECTORS
#include <immintrin.h>

/* For each pattern of ends in a group of steps, how far the depth falls below where it started. */
static uint8_t dips[1 << STEP_GROUP];

__attribute__((constructor)) static void tabulate_dips(void) {
    for (unsigned ends = 0; ends < G_N_ELEMENTS(dips); ends++)
        for (int step = 0, fall = 0; step < STEP_GROUP; step++) {
            fall += ends >> step & 1 ? 1 : -1;
            dips[ends] = (uint8_t)MAX(dips[ends], fall);
        }
}

VECTOR_CODE static __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

static void pack_gaps(struct step_packing *packing, const int64_t *times, size_t first) {
    for (size_t at = first; at < first + STEP_GROUP; at++)
        packing->deltas[at] = chunk_pack_delta(packing->gaps, times[at] - times[at - 1]);
}

VECTOR_CODE static uint32_t pack(struct step_packing *packing, const struct zone_steps *steps,
                                 size_t at) {
    const __m256i zero = _mm256_setzero_si256(), one = _mm256_set1_epi64x(1),
                  known = _mm256_set1_epi32((int)packing->known_sites);
    const uint8_t *tag_of = packing->tag_of;
    const int64_t *times = steps->times;
    const uint32_t *site_column = steps->sites, count = steps->count;
    uint8_t *tag_column = packing->tags, *delta_column = packing->deltas;
    uint32_t depth = packing->depth, lowest = packing->lowest_depth;
    for (; at + STEP_GROUP <= count; at += STEP_GROUP) {
        __m256i sites = load(site_column + at);
        if (_mm256_movemask_epi8(_mm256_cmpgt_epi32(known, sites)) != -1)
            break;
        /* Not a gather, which is several times slower on many processors. */
        const volatile uint32_t *site = site_column + at;
        __m128i tags =
            (__m128i)(__v16qu){tag_of[site[0]], tag_of[site[1]], tag_of[site[2]], tag_of[site[3]],
                               tag_of[site[4]], tag_of[site[5]], tag_of[site[6]], tag_of[site[7]]};
        unsigned end_bits = (unsigned)_mm256_movemask_ps((__m256)_mm256_cmpeq_epi32(sites, zero));
        if ((uint8_t)_mm_movemask_epi8(_mm_cmpeq_epi8(tags, _mm_setzero_si128())) != end_bits)
            break;
        _mm_storel_epi64((void *)(tag_column + at), tags);
        __m256i first = load(times + at) - load(times + at - 1),
                second = load(times + at + 4) - load(times + at + 3);
        __m256i deltas = _mm256_packus_epi32(first, second);
        deltas = _mm256_packus_epi16(_mm256_packus_epi32(deltas, deltas), deltas);
        _mm_storel_epi64((void *)(delta_column + at),
                         _mm_unpacklo_epi16(_mm256_castsi256_si128(deltas),
                                            _mm256_extracti128_si256(deltas, 1)));
        if (G_UNLIKELY(
                !_mm256_testz_si256((first + one) | (second + one), _mm256_set1_epi64x(~255))))
            pack_gaps(packing, times, at);
        lowest = MIN(lowest, depth - dips[end_bits]);
        depth += STEP_GROUP - 2 * (uint32_t)__builtin_popcount(end_bits);
    }
    packing->depth = depth;
    packing->lowest_depth = lowest;
    return (uint32_t)at;
}

VECTOR_CODE static void unpack(struct segment *segment, struct zone_steps *steps, int64_t until) {
    const uint8_t *tags = segment->columns[COLUMN_TAGS].at,
                  *deltas = segment->columns[COLUMN_DELTAS].at;
    const uint32_t *site_of = segment->sites;
    int64_t *restrict times = steps->times + steps->count;
    uint32_t *restrict sites = steps->sites + steps->count;
    size_t at = 0, count = MIN((size_t)STEPS_AT_ONCE - steps->count,
                               reader_left(&segment->columns[COLUMN_TAGS]));
    /* No step of a group without gaps takes more than this, so @until need not be checked. */
    count = MIN(count, (size_t)MAX(until - segment->time, 0) / DELTA_IN_GAPS);
    const __m128i most = _mm_unpacklo_epi64(_mm_set1_epi8(DELTA_IN_GAPS - 257),
                                            _mm_set1_epi8((char)segment->last_tag));
    __m256i time = _mm256_set1_epi64x(segment->time);
    for (; at + STEP_GROUP <= count; at += STEP_GROUP) {
        __m128i both = _mm_unpacklo_epi64(_mm_loadl_epi64((const void *)(deltas + at)),
                                          _mm_loadl_epi64((const void *)(tags + at)));
        __m128i excess = _mm_subs_epu8(both, most), sums = _mm_cvtepu8_epi16(both);
        if (!_mm_testz_si128(excess, excess))
            break;
        sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 2));
        sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 4));
        sums = _mm_add_epi16(sums, _mm_slli_si128(sums, 8));
        __m256i later = time + _mm256_cvtepu16_epi64(_mm_srli_si128(sums, 8));
        _mm256_storeu_si256((void *)(times + at), time + _mm256_cvtepu16_epi64(sums));
        _mm256_storeu_si256((void *)(times + at + STEP_GROUP / 2), later);
        time = _mm256_permute4x64_epi64(later, 0xff);
#pragma GCC unroll 8
        for (size_t step = 0; step < STEP_GROUP; step++)
            sites[at + step] = site_of[tags[at + step]];
    }
    segment->columns[COLUMN_TAGS].at += at;
    segment->columns[COLUMN_DELTAS].at += at;
    segment->time = time[0];
    steps->count += (uint32_t)at;
}

VECTOR_CODE static void skip(struct segment *segment, int64_t until) {
    struct reader *tags = &segment->columns[COLUMN_TAGS],
                  *deltas = &segment->columns[COLUMN_DELTAS];
    const __m256i zero = _mm256_setzero_si256(),
                  last_tag = _mm256_set1_epi8((char)segment->last_tag);
    for (; reader_left(tags) >= sizeof(zero); tags->at += sizeof(zero)) {
        __m256i others = _mm256_subs_epu8(load(tags->at), last_tag), bytes = load(deltas->at);
        if (!_mm256_testz_si256(others, others))
            return;
        __m256i sums = _mm256_sad_epu8(bytes, zero);
        int64_t time = segment->time + sums[0] + sums[1] + sums[2] + sums[3];
        struct reader gaps = segment->columns[COLUMN_GAPS];
        for (int n_gaps = __builtin_popcount(_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, ~zero)));
             n_gaps > 0 && time <= until; n_gaps--)
            time += (int64_t)reader_at_most(&gaps, TRACE_MAX_TIME);
        if (time > until || gaps.broken)
            return;
        segment->time = time;
        segment->columns[COLUMN_GAPS] = gaps;
        deltas->at += sizeof(zero);
    }
}
#endif

uint32_t step_columns_pack(G_GNUC_UNUSED struct step_packing *packing,
                           G_GNUC_UNUSED const struct zone_steps *steps, uint32_t at) {
#ifdef HAS_VECTORS
    if (vectors_are_used)
        return pack(packing, steps, at);
#endif
    return at;
}

void step_columns_unpack(G_GNUC_UNUSED struct segment *segment,
                         G_GNUC_UNUSED struct zone_steps *steps, G_GNUC_UNUSED int64_t until) {
#ifdef HAS_VECTORS
    if (vectors_are_used)
        unpack(segment, steps, until);
#endif
}

void step_columns_skip(G_GNUC_UNUSED struct segment *segment, G_GNUC_UNUSED int64_t until) {
#ifdef HAS_VECTORS
    if (vectors_are_used)
        skip(segment, until);
#endif
}
