#include "diff/comparison.h"

#include <criterion/criterion.h>
#include <math.h>

enum { TRIALS = 200, REPEATS = 10 };

/* How a made-up machine runs a program whose first zone takes a millisecond. */
struct world {
    unsigned zones, repeats, calls;
    double jitter, scatter; /* of calls and of repeats, as shares */
    double busy;            /* the chance that a recording is mostly made at up to half speed */
    bool is_never_calm;     /* and then none of its repeats is spared */
};

static double normal(GRand *random) {
    return sqrt(-2 * log(1 - g_rand_double(random))) * cos(2 * M_PI * g_rand_double(random));
}

static struct side *record(const struct world *world, double slowdown, GRand *random) {
    struct side *side = side_new("side");
    double load = g_rand_double(random) < world->busy ? g_rand_double_range(random, 1.3, 2) : 1;
    for (unsigned repeat = 0; repeat < world->repeats; repeat++) {
        double speed = exp(world->scatter * normal(random)) *
                       (repeat % 5 == 3 && !world->is_never_calm ? 1 : load);
        for (unsigned zone = 0; zone < world->zones; zone++) {
            struct side_figures figures = {world->calls};
            for (unsigned call = 0; call < world->calls; call++) {
                int64_t ns = llround((zone ? 5000 : 1e6 * slowdown) * speed *
                                     exp(world->jitter * normal(random)));
                histogram_add(&figures.durations, ns);
                figures.self = figures.total += ns;
            }
            char name[16];
            g_snprintf(name, sizeof(name), "%u", zone);
            side_add(side, repeat, &(struct site){.name = name, .file = ""}, &figures);
            histogram_clear(&figures.durations);
        }
    }
    return side;
}

/* The percentage of seeded comparisons that end in @result. */
static int rate(const struct world *world, const char *rule, double slowdown,
                enum gate_result result) {
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    struct comparison_options options = {0};
    cr_assert_eq(gate_parse(&options.gate, rule, NULL, &(struct error){0}), 0);
    int count = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        CLEANUP(side_free) struct side *base = record(world, 1, random);
        CLEANUP(side_free) struct side *new = record(world, slowdown, random);
        CLEANUP(comparison_free) struct comparison *both = comparison_new(base, new, &options);
        count += both->result == result;
    }
    return (100 * count + TRIALS / 2) / TRIALS;
}

#define assert_rate(least, most, ...)                                                              \
    do {                                                                                           \
        int percent = rate(__VA_ARGS__);                                                           \
        cr_expect(percent >= (least) && percent <= (most), "%d%%", percent);                       \
    } while (0)

Test(comparison, students_t_is_that_of_the_printed_tables) {
    cr_assert_float_eq(noise_student(0.05, 1), 6.314, 0.01);
    cr_assert_float_eq(noise_student(0.01, 2), 6.965, 0.01);
    cr_assert_float_eq(noise_student(0.005, 5), 4.032, 0.01);
    cr_assert_float_eq(noise_student(0.0005, 10), 4.587, 0.01);
    cr_assert_float_eq(noise_student(0.025, 100000), 1.96, 0.02);
}

Test(comparison, on_a_calm_machine_equal_builds_pass_and_a_fifth_slower_fails) {
    const struct world calm = {4, REPEATS, 20, .jitter = 0.02, .scatter = 0.01};
    assert_rate(95, 100, &calm, "p50>10%,self>10%", 1, GATE_PASS);
    assert_rate(95, 100, &calm, "p50>10%", 1.2, GATE_FAIL);
    assert_rate(95, 100, &calm, "self>10%", 1.2, GATE_FAIL);
}

Test(comparison, a_machine_that_changes_speed_fails_no_equal_build_and_passes_no_slower_one) {
    struct world shared = {4, REPEATS, 20, .jitter = 0.02, .scatter = 0.01, .busy = 0.5};
    assert_rate(0, 2, &shared, "p50>10%", 1, GATE_FAIL);
    assert_rate(0, 2, &shared, "total>10%", 1.2, GATE_PASS);
    shared.is_never_calm = true;
    assert_rate(0, 2, &shared, "p50>10%,self>10%", 1, GATE_FAIL);
    shared.zones = 1;
    assert_rate(0, 2, &shared, "p50>10%,self>10%", 1, GATE_FAIL);
}

Test(comparison, many_wild_zones_raise_no_more_false_alarms_than_one) {
    const struct world wild = {20, 3, 10, .jitter = 0.5, .scatter = 0.05};
    assert_rate(0, 2, &wild, "p50>0%,total>0%", 1, GATE_FAIL);
    const struct world repeated = {4, REPEATS, 20, .jitter = 0.3, .scatter = 0.05};
    assert_rate(0, 2, &repeated, "p50>0%,total>0%", 1, GATE_FAIL);
    const struct world lasting = {1, REPEATS, 120, .jitter = 0.2, .scatter = 0.05, .busy = 0.5};
    assert_rate(0, 2, &lasting, "p50>0%,total>0%", 1, GATE_FAIL);
}

Test(comparison, single_runs_show_a_clear_slowdown_but_not_a_slower_machine) {
    const struct world calm = {4, 1, 100, .jitter = 0.02, .scatter = 0.01};
    assert_rate(90, 100, &calm, "p50>10%", 1.2, GATE_FAIL);
    assert_rate(95, 100, &calm, "p50>10%", 1, GATE_PASS);
    const struct world shared = {4, 1, 100, .jitter = 0.05, .scatter = 0.05, .busy = 0.5};
    assert_rate(0, 2, &shared, "p50>10%,p99>10%,self>10%", 1, GATE_FAIL);
}

static struct side_zone *add_calls(struct side *side, unsigned repeat, const char *name,
                                   int64_t count, int64_t ns) {
    struct side_figures figures = {count, count * ns, count * ns};
    for (int64_t call = 0; call < count; call++)
        histogram_add(&figures.durations, ns);
    struct side_zone *zone =
        side_add(side, repeat, &(struct site){.name = name, .file = ""}, &figures);
    histogram_clear(&figures.durations);
    return zone;
}

static struct side *traffic(int64_t request_ns) {
    struct side *side = side_new("side");
    side->per_call = true;
    for (unsigned repeat = 0; repeat < REPEATS; repeat++)
        add_calls(side, repeat, "request", 1000, request_ns);
    return side;
}

static void assert_request_leads(const struct side *base, const struct side *new) {
    const struct comparison_options options = {0};
    CLEANUP(comparison_free) struct comparison *both = comparison_new(base, new, &options);
    const struct compared_zone *first = &g_array_index(both->zones, struct compared_zone, 0);
    cr_assert_str_eq(compared_site(first)->name, "request");
    cr_assert_eq(first->metric, METRIC_SELF);
    cr_assert(change_is_real(&first->change));
}

Test(comparison, by_the_call_a_zone_that_ran_once_ranks_below_a_real_change) {
    CLEANUP(side_free) struct side *base = traffic(1000);
    CLEANUP(side_free) struct side *new = traffic(2000);
    add_calls(new, 0, "load the settings", 1, 900000000);
    add_calls(base, 0, "connect", 1, 100000000);
    add_calls(new, 0, "connect", 1, 900000000);
    assert_request_leads(base, new);
}

Test(comparison, by_the_call_a_dropped_functions_time_is_spread_over_the_calls) {
    CLEANUP(side_free) struct side *base = traffic(1000);
    CLEANUP(side_free) struct side *new = traffic(9000);
    add_calls(base, 0, "hash", 1000, 100)->source = SOURCE_DROPPED;
    add_calls(new, 0, "hash", 5000, 100)->source = SOURCE_DROPPED;
    assert_request_leads(base, new);
}
