#include "ring/zone_decoder.h"
#include "base/vectors.h"
#include "proto/record.h"
#include "trace/zone_tracker.h"

#include <criterion/criterion.h>

enum { IDS = 40, UNKNOWN_ID = 7 };

static uint64_t random_below(GRand *random, uint64_t limit) {
    return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) % limit;
}

/* Fills @words and @truth, and returns how many come before the first that must be refused. */
static uint32_t make_words(GRand *random, const struct step_context *context, uint64_t *words,
                           struct step_buffer *truth) {
    uint64_t ticks = context->last_ticks;
    for (uint32_t at = 0; at < STEPS_AT_ONCE; at++) {
        uint64_t odd = random_below(random, 3000), id = 1 + random_below(random, IDS - 1);
        uint64_t step = odd < 10 ? random_below(random, UINT64_C(1) << (24 + odd)) : odd % 200;
        ticks = odd == 10 ? ticks - 1 : ticks + step;
        id = odd == 11 ? IDS : odd == 12 ? 0 : odd == 13 ? UNKNOWN_ID : id + (id == UNKNOWN_ID);
        bool begins = (g_rand_boolean(random) || (odd >= 11 && odd <= 13)) &&
                      ticks - context->base_ticks <= UINT32_MAX;
        words[at] = begins ? record_begin(id, ticks - context->base_ticks)
                           : record_word(odd == 14 ? RECORD_ABANDON : RECORD_END, ticks);
        if (odd == 10 || (begins ? odd >= 11 && odd <= 13 : odd == 14) ||
            ticks - context->segment.first_ticks >= context->segment.length)
            return at;
        truth->times[at] = clock_segment_convert(&context->segment, ticks);
        truth->sites[at] = begins ? context->site_of[id] : 0;
    }
    return STEPS_AT_ONCE;
}

static struct step_context random_context(GRand *random, const uint32_t *site_of) {
    /* Often just before the ticks' lower half, or their distance from the base, wraps. */
    uint64_t last = ((2 + random_below(random, 1 << 20)) << 32) -
                    random_below(random, g_rand_boolean(random) ? 50000 : UINT32_MAX);
    uint64_t since_base = g_rand_boolean(random) ? UINT32_MAX - random_below(random, 50000)
                                                 : random_below(random, INT32_MAX);
    uint64_t first = last - random_below(random, UINT32_MAX);
    return (struct step_context){
        site_of,
        IDS,
        last - since_base,
        last,
        {first,
         last - first + 1 + random_below(random, random_below(random, 4) ? 1ULL << 40 : 50000),
         first + random_below(random, 1ULL << 33), (int64_t)random_below(random, 1ULL << 50),
         (int64_t)random_below(random, 5ULL << 30)}};
}

Test(zone_decoder, with_vectors_or_without_they_convert_exactly_and_stop_at_the_first_odd_one) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const bool has_vectors = vectors_are_used;
    uint32_t site_of[IDS];
    for (uint32_t id = 0; id < IDS; id++)
        site_of[id] = id == UNKNOWN_ID ? 0 : 3 * id;
    for (int trial = 0; trial < 4000; trial++) {
        struct step_context start = random_context(random, site_of), ends[2] = {start, start};
        uint64_t words[STEPS_AT_ONCE];
        struct step_buffer truth, got;
        uint32_t count = make_words(random, &start, words, &truth);
        for (uint32_t at = count + 1; at < STEPS_AT_ONCE; at++)
            words[at] = words[count];
        for (int vectors = 0; vectors < 2; vectors++) {
            vectors_are_used = has_vectors && vectors;
            struct zone_steps steps = steps_of(&got);
            zone_decoder_convert(&ends[vectors], words, STEPS_AT_ONCE, &steps);
            if (steps.count != count ||
                memcmp(got.times, truth.times, count * sizeof(int64_t)) != 0 ||
                memcmp(got.sites, truth.sites, count * sizeof(uint32_t)) != 0)
                cr_assert_fail("trial %d, vectors %d: %u steps of %u", trial, vectors, steps.count,
                               count);
        }
        if (ends[0].last_ticks != ends[1].last_ticks)
            cr_assert_fail("trial %d: the last ticks differ", trial);
    }
}
