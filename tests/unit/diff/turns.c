/* The error rates of a comparison whose sides take turns, with its own rule for stopping. */
#include "diff/comparison.h"
#include "diff/sign_test.h"

#include <criterion/criterion.h>
#include <math.h>

enum { MAX_PAIRS = 200, CALLS = 10, SAMPLE_NS = 1000000 };

/* A made-up machine, and a program whose first zone is the smallest. */
struct world {
    unsigned zones;
    double jitter;  /* of a zone in a run, as a share */
    double stalls;  /* the chance that a run is slowed, by a factor with a heavy tail */
    double shifts;  /* the chance that the machine changes speed before a run, by up to 2x */
    double second;  /* how much slower the second run of a pair is */
    double samples; /* of each zone in a run; 0 if they are traced */
    double first_rise, other_rises;
};

static const struct world busy = {5, .jitter = 0.02, .stalls = 0.2, .shifts = 0.1, .second = 0.02};

static double normal(GRand *random) {
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

static int64_t poisson(double mean, GRand *random) {
    int64_t count = 0;
    while ((mean += log(1 - g_rand_double(random))) > 0)
        count++;
    return count;
}

static void add_run(struct side *side, const struct world *world, bool is_new, double slowness,
                    GRand *random) {
    unsigned repeat = side->n_repeats;
    if (g_rand_double(random) < world->stalls)
        slowness /= 1 - g_rand_double(random);
    for (unsigned zone = 0; zone < world->zones; zone++) {
        double factor = slowness * exp(world->jitter * normal(random)) *
                        (1 + is_new * (zone ? world->other_rises : world->first_rise));
        struct side_figures figures = {0};
        if (world->samples) {
            figures.samples = poisson(world->samples * factor, random);
            figures.self = figures.total = figures.samples * SAMPLE_NS;
        }
        for (; !world->samples && figures.count < CALLS; figures.count++) {
            int64_t ns = llround((zone ? 1e6 : 1e4) * factor);
            histogram_add(&figures.durations, ns);
            figures.self = figures.total += ns;
        }
        char name[] = {(char)('A' + zone), '\0'};
        side_add(side, repeat, &(struct site){.name = name, .file = ""}, &figures)->source =
            world->samples ? SOURCE_SAMPLED : SOURCE_TRACED;
        histogram_clear(&figures.durations);
    }
}

static enum gate_result compare(const struct world *world, const struct comparison_options *options,
                                GRand *random) {
    CLEANUP(side_free) struct side *base = side_new("base");
    CLEANUP(side_free) struct side *new = side_new("new");
    double slowness = 1;
    for (unsigned pairs = 1, judge_at = 8;; pairs++) {
        bool is_new = g_rand_boolean(random);
        for (int turn = 0; turn < SIDES; turn++, is_new = !is_new) {
            if (g_rand_double(random) < world->shifts)
                slowness = g_rand_double_range(random, 1, 2);
            add_run(is_new ? new : base, world, is_new, slowness * (1 + turn * world->second),
                    random);
        }
        if (pairs < judge_at)
            continue;
        judge_at = MIN(pairs + pairs / 4, MAX_PAIRS);
        CLEANUP(comparison_free) struct comparison *both = comparison_new(base, new, options);
        if (pairs == MAX_PAIRS || comparison_is_settled(both))
            return both->result;
    }
}

/* Requires that at most so many of a hundred seeded comparisons pass, cannot tell and fail. */
static void expect_at_most(struct world world, const char *rules, int pass, int unknown, int fail) {
    g_autoptr(GRand) random = g_rand_new_with_seed(20);
    struct comparison_options options = {.took_turns = true};
    cr_assert_eq(gate_parse(&options.gate, rules, NULL, &(struct error){0}), 0);
    int counts[GATE_FAIL + 1] = {0};
    for (int trial = 0; trial < 100; trial++)
        counts[compare(&world, &options, random)]++;
    cr_expect(counts[GATE_PASS] <= pass && counts[GATE_UNKNOWN] <= unknown &&
                  counts[GATE_FAIL] <= fail,
              "%s: %d pass, %d cannot tell, %d fail", rules, counts[GATE_PASS],
              counts[GATE_UNKNOWN], counts[GATE_FAIL]);
}

/* Exactly, over all sequences of fair signs: the chance that a bound is ever on the wrong side. */
Test(turns, a_bound_that_is_looked_at_after_every_value_keeps_to_its_risk) {
    enum { COUNT = 2000 };
    static const double risks[] = {0.05, 0.01, 1e-4};
    for (const double *risk = risks; risk < risks + G_N_ELEMENTS(risks); risk++) {
        double chances[COUNT + 1] = {1}, wrong = 0; /* by the number of values below the median */
        for (unsigned count = 1; count <= COUNT; count++) {
            for (unsigned below = count; below > 0; below--)
                chances[below] = (chances[below] + chances[below - 1]) / 2;
            chances[0] /= 2;
            for (unsigned below = sign_test_rank(count, *risk); below-- > 0; chances[below] = 0)
                wrong += chances[below];
        }
        cr_expect(wrong <= *risk && wrong > *risk / 2, "%g for a risk of %g", wrong, *risk);
    }
}

Test(turns, on_a_busy_machine_equal_builds_pass_and_a_rise_of_half_the_limit_does_not_fail) {
    struct world world = busy;
    expect_at_most(world, "p50>5%", 100, 10, 1);
    world.first_rise = world.other_rises = 0.025;
    expect_at_most(world, "p50>5%", 100, 10, 1);
}

Test(turns, on_a_busy_machine_a_rise_is_caught_in_one_small_zone_or_in_all) {
    struct world world = busy;
    world.first_rise = 0.11;
    expect_at_most(world, "p50>5%", 2, 3, 100);
    world.other_rises = 0.11;
    expect_at_most(world, "p50>5%", 1, 4, 100);
}

/* As on a core whose other hardware thread comes and goes. */
Test(turns, a_rise_is_caught_in_a_zone_that_varies_as_much_between_runs) {
    expect_at_most((struct world){3, .jitter = 0.08, .first_rise = 0.11}, "p50>5%", 2, 3, 100);
}

/* The hardest case: every test is on its limit, and runs until the last pair. */
Test(turns, many_zones_and_rules_at_their_limits_raise_no_more_false_alarms_than_one) {
    struct world world = {6, .jitter = 0.2, .stalls = 0.3, .shifts = 0.3, .second = 0.3};
    expect_at_most(world, "self>0%,total>0%", 100, 100, 2);
}

Test(turns, a_function_with_a_sample_or_two_in_a_run_hides_no_rise_in_ties) {
    expect_at_most((struct world){1, .samples = 2, .first_rise = 0.25}, "self>10%", 2, 100, 100);
}
