#include "ring/zone_decoder.h"

#include "base/vectors.h"
#include "proto/record.h"

#include <glib.h>

static void convert_singly(struct step_context *given, const uint64_t *words, uint32_t count,
                           struct zone_steps *steps) {
    struct step_context context = *given;
    int64_t *restrict times = steps->times;
    uint32_t *restrict sites = steps->sites, at = steps->count;
    for (; at < count; at++) {
        uint64_t word = words[at], ends = record_kind_of(word) - RECORD_BEGIN,
                 begin_mask = ends - 1;
        uint64_t ticks = ((context.base_ticks + (word >> 32)) & begin_mask) |
                         (record_value_of(word) & ~begin_mask);
        uint32_t id = record_begin_site(word) & (uint32_t)begin_mask;
        if (G_UNLIKELY(ends > 1 || id >= context.n_ids))
            break;
        uint32_t site = context.site_of[id];
        if (G_UNLIKELY((site | ends) == 0 || ticks < context.last_ticks ||
                       ticks - context.segment.first_ticks >= context.segment.length))
            break;
        context.last_ticks = ticks;
        times[at] = clock_segment_convert(&context.segment, ticks);
        sites[at] = site;
    }
    given->last_ticks = context.last_ticks;
    steps->count = at;
}

#ifdef HAS_VECTORS
#include <immintrin.h>

enum { GROUP = 8 };

/* Eight words' halves, in the order 0 1 4 5 2 3 6 7, which is what unpacking undoes. */
#define HALVES(first, second, which)                                                               \
    ((__m256i)_mm256_shuffle_ps((__m256)(first), (__m256)(second), which))

/* Not a gather, which is several times slower on processors with the "Downfall" microcode. */
VECTOR_CODE static inline __m256i look_up(const uint32_t *table, __m256i indices) {
    uint32_t at[GROUP];
    _mm256_storeu_si256((__m256i *)at, indices);
    __asm__("" : "+m"(at)); /* loads are cheaper than the extractions that would replace them */
    return (__m256i)(__v8su){table[at[0]], table[at[1]], table[at[2]], table[at[3]],
                             table[at[4]], table[at[5]], table[at[6]], table[at[7]]};
}

/* Ticks are taken as 32-bit distances from the last one. Anything that is unusual in a group, or
 * too far off for that, leaves the group to convert_singly(). */
VECTOR_CODE static void convert_groups(struct step_context *context, const uint64_t *words,
                                       uint32_t count, struct zone_steps *steps) {
    const struct clock_segment *segment = &context->segment;
    const uint64_t origin = context->last_ticks, into = origin - segment->first_ticks;
    const uint64_t base_to_origin = origin - context->base_ticks;
    if ((uint64_t)segment->scale > UINT32_MAX || into >= segment->length ||
        base_to_origin > UINT32_MAX)
        return;
    /* Within this reach, no sum below wraps, and the ticks' upper half stays the same. */
    const uint64_t reach = MIN(MIN(segment->length - into - 1, INT32_MAX),
                               UINT32_MAX - MAX(base_to_origin, (uint64_t)(uint32_t)origin));
    const __m256i most = _mm256_set1_epi32((int)reach), zero = _mm256_setzero_si256(),
                  begin_origin = _mm256_set1_epi32((int)base_to_origin),
                  end_origin = _mm256_set1_epi32((int)origin),
                  end_upper = _mm256_set1_epi32((int)(origin >> 32)),
                  n_ids = _mm256_set1_epi32((int)MIN(context->n_ids, INT32_MAX)),
                  scale = _mm256_set1_epi64x(segment->scale),
                  fraction = _mm256_set1_epi64x(
                      (uint32_t)((origin - segment->ticks) * (uint64_t)segment->scale)),
                  origin_ns = _mm256_set1_epi64x(clock_segment_convert(segment, origin));
    const __m256i previous_of = _mm256_setr_epi32(7, 0, 5, 2, 1, 4, 3, 6);
    const uint32_t *site_of = context->site_of;
    int64_t *times = steps->times;
    uint32_t *sites = steps->sites;
    __m256i carried = zero;
    size_t at = steps->count;
    for (; at + GROUP <= count; at += GROUP) {
        __m256i first = _mm256_loadu_si256((const __m256i *)(words + at)),
                second = _mm256_loadu_si256((const __m256i *)(words + at + GROUP / 2));
        __m256i low = HALVES(first, second, 0x88), high = HALVES(first, second, 0xdd);
        __m256i kinds = low & _mm256_set1_epi32(15), ids = _mm256_srli_epi32(low, 4);
        __m256i begins = _mm256_cmpeq_epi32(kinds, _mm256_set1_epi32(RECORD_BEGIN));
        __m256i ends = _mm256_cmpeq_epi32(kinds, _mm256_set1_epi32(RECORD_END)) &
                       _mm256_cmpeq_epi32(_mm256_srli_epi32(high, 4), end_upper);
        __m256i ticks =
            _mm256_blendv_epi8(_mm256_sub_epi32(ids | _mm256_slli_epi32(high, 28), end_origin),
                               _mm256_sub_epi32(high, begin_origin), begins);
        __m256i found = look_up(site_of, ids & begins & _mm256_cmpgt_epi32(n_ids, ids));
        __m256i turned = _mm256_permutevar8x32_epi32(ticks, previous_of);
        __m256i in_order = _mm256_cmpeq_epi32(
            ticks, _mm256_min_epu32(_mm256_max_epu32(ticks, _mm256_blend_epi32(turned, carried, 1)),
                                    most));
        if (_mm256_movemask_epi8(in_order & (ends | _mm256_cmpgt_epi32(found, zero))) != -1)
            break;
        carried = turned;
        _mm256_storeu_si256((__m256i *)(sites + at), _mm256_permute4x64_epi64(found, 0xd8));
        __m256i halves[] = {_mm256_unpacklo_epi32(ticks, zero), _mm256_unpackhi_epi32(ticks, zero)};
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++)
            _mm256_storeu_si256(
                (__m256i *)(times + at) + half,
                origin_ns +
                    _mm256_srli_epi64(
                        _mm256_add_epi64(_mm256_mul_epu32(halves[half], scale), fraction), 32));
    }
    context->last_ticks = origin + (uint32_t)_mm256_cvtsi256_si32(carried);
    steps->count = (uint32_t)at;
}
#endif

void zone_decoder_convert(struct step_context *context, const uint64_t *words, uint32_t count,
                          struct zone_steps *steps) {
#ifdef HAS_VECTORS
    /* Convert one group singly first. When steps are mixed with other events they come only a few
     * at a time, and vectors would not pay. */
    for (uint32_t goal; vectors_are_used && (goal = steps->count + GROUP) < count;) {
        convert_singly(context, words, goal, steps);
        if (steps->count < goal)
            return;
        convert_groups(context, words, count, steps);
    }
#endif
    convert_singly(context, words, count, steps);
}
