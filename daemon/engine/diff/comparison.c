#include "diff/comparison.h"

#include "base/map.h"
#include "query/order.h"

#include <float.h>
#include <math.h>

enum { MIN_CONTROL_ZONES = 3 };

/* The accepted chance that any zone seems slower when the two sides are really equal. */
static const double FALSE_ALARM_RISK = 0.01;
/* The share of a zone's risk that a metric gets if nobody asked for it. */
static const double ASIDE_RISK = 0.01;

static void match_zones(struct comparison *comparison) {
    const struct side *base = comparison->sides[BASE], *new = comparison->sides[NEW];
    comparison->matching = side_matching_new(base, new);
    ARRAY_FOR_EACH(const struct zone_match, match, comparison->matching->matches) {
        struct compared_zone zone = {.pair = {{base, new}, {match->zones[BASE], match->zones[NEW]}},
                                     .match = match};
        g_array_append_val(comparison->zones, zone);
    }
}

static double usual(const struct zone_pair *pair, int side, enum metric metric) {
    return noise_usual(pair->sides[side], pair->zones[side], metric);
}

/* The factor that turns the side's sums into those of a whole repeat. */
static double repeat_scale(const struct zone_pair *pair, int side) {
    return pair->sides[side]->per_call ? usual(pair, side, METRIC_COUNT) : 1;
}

static double self_time(const struct zone_pair *pair, int side) {
    return fmax(usual(pair, side, METRIC_SELF) * repeat_scale(pair, side), 0);
}

static bool has_both(const struct zone_pair *pair) {
    return pair->zones[BASE] && pair->zones[NEW];
}

/* How much the machine's speed changed between the sides, estimated from the median of the control
 * zones. */
static struct drift common_drift(const struct comparison *comparison, enum metric metric) {
    g_autofree double *logs = g_new(double, comparison->zones->len + 1);
    size_t count = 0;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones) {
        double ratio = has_both(&zone->pair) ? noise_control_ratio(&zone->pair, metric) : NAN;
        if (ratio > 0)
            logs[count++] = log(ratio);
    }
    if (count < MIN_CONTROL_ZONES)
        return (struct drift){NAN, NAN, NAN};
    qsort(logs, count, sizeof(*logs), compare_doubles);
    double middle = logs[(count - 1) / 2];
    for (size_t i = 0; i < count; i++)
        logs[i] = fabs(logs[i]);
    qsort(logs, count, sizeof(*logs), compare_doubles);
    return (struct drift){expm1(logs[count / 2]), fmax(expm1(-middle), 0), fmax(expm1(middle), 0)};
}

/* Without samples, a dropped function's time becomes its callers' self time. If the sides dropped
 * it at different moments, or only one did, any zone's self time may differ by that much. */
static double shifted_self(const struct comparison *comparison) {
    double shifted = 0;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones) {
        const struct zone_pair *pair = &zone->pair;
        if (has_both(pair) && (pair->zones[BASE]->source == SOURCE_DROPPED ||
                               pair->zones[NEW]->source == SOURCE_DROPPED))
            shifted += self_time(pair, NEW) - self_time(pair, BASE);
    }
    return fabs(shifted);
}

/* Zones that the filters did not pick count towards the shares and the drift, and are then
 * dropped. */
static void weigh_zones(struct comparison *comparison) {
    struct drift usual_drift = common_drift(comparison, METRIC_P50),
                 fastest_drift = common_drift(comparison, METRIC_MIN);
    comparison->slowdown = usual_drift.slowdown;
    double sums[SIDES] = {1, 1};
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones)
        for (int side = 0; side < SIDES; side++)
            sums[side] += self_time(&zone->pair, side);
    double shifted = shifted_self(comparison);
    guint kept = 0;
    ARRAY_FOR_EACH(struct compared_zone, zone, comparison->zones) {
        struct zone_pair *pair = &zone->pair;
        pair->share = fmax(self_time(pair, BASE) / sums[BASE], self_time(pair, NEW) / sums[NEW]);
        pair->shifted_self = shifted;
        pair->usual_drift = usual_drift;
        pair->fastest_drift = fastest_drift;
        if ((pair->zones[BASE] && !pair->zones[BASE]->is_control) ||
            (pair->zones[NEW] && !pair->zones[NEW]->is_control))
            g_array_index(comparison->zones, struct compared_zone, kept++) = *zone;
    }
    g_array_set_size(comparison->zones, kept);
}

/* Divides FALSE_ALARM_RISK among the zones, so that a thousand zones raise no more false alarms
 * than one. Half of it is divided by self time, so that many small zones do not weaken the test of
 * the few that matter. */
static void share_risk(struct comparison *comparison) {
    double shares = DBL_MIN;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones)
        shares += zone->pair.share;
    /* Each rule is one test. With no rules there are two tests: slower, and faster. */
    unsigned n_rules = comparison->options->gate.n_rules;
    double risk = FALSE_ALARM_RISK / (n_rules ? n_rules : 2);
    ARRAY_FOR_EACH(struct compared_zone, zone, comparison->zones)
        zone->pair.risk = risk * (1.0 / comparison->zones->len + zone->pair.share / shares) / 2;
}

static struct change measure(const struct zone_pair *pair, enum metric metric) {
    if (has_both(pair))
        return noise_measure(pair, metric);
    return (struct change){usual(pair, BASE, metric), usual(pair, NEW, metric),
                           .has_too_few = true};
}

struct change compared_zone_aside(const struct compared_zone *zone, enum metric metric) {
    struct zone_pair pair = zone->pair;
    pair.risk *= ASIDE_RISK;
    return measure(&pair, metric);
}

/* The change's size, shrunk by how much of it may be noise. */
static double credible_size(const struct zone_pair *pair, enum metric metric) {
    struct change change = measure(pair, metric);
    double size = fabs(fmax(change.new, 0) - fmax(change.base, 0));
    for (int side = 0; side < SIDES; side++)
        if (pair->zones[side] && !noise_has_enough_samples(pair->zones[side]))
            return 0;
    if (size == 0 || !has_both(pair))
        return size;
    double noise = change.has_too_few ? fmax(change.base, change.new) : change.noise;
    return size / (1 + noise / size * noise / size);
}

/* The self time that the change costs or saves. If stalls make the sums too noisy, it is estimated
 * from the change in a single call. */
static double cost_of_change(const struct zone_pair *pair) {
    double median = usual(pair, BASE, METRIC_P50),
           cost =
               credible_size(pair, METRIC_SELF) * repeat_scale(pair, pair->zones[NEW] ? NEW : BASE);
    if (!(median > 0) || !pair->zones[NEW])
        return cost;
    double own = usual(pair, NEW, METRIC_SELF) / fmax(usual(pair, NEW, METRIC_TOTAL), 1);
    struct change fastest = noise_measure_fastest(pair, METRIC_P50);
    double each = fmax(credible_size(pair, METRIC_P50),
                       change_is_real(&fastest) ? fabs(fastest.new - fastest.base) : 0);
    return fmax(cost, each * usual(pair, NEW, METRIC_COUNT) * own * own);
}

/* A busy machine or a few long calls blur a sum, but not the fastest call or the median. */
static void judge_by_single_calls(struct compared_zone *zone) {
    if (zone->change.is_unsteady) {
        struct change fastest = noise_measure_fastest(&zone->pair, METRIC_P50);
        if (change_is_real(&fastest)) {
            zone->metric = METRIC_MIN;
            zone->change = noise_measure_fastest(&zone->pair, METRIC_MIN);
            return;
        }
    }
    struct change median = compared_zone_aside(zone, METRIC_P50);
    if (!change_is_small(&zone->change) && change_is_real(&median) &&
        noise_is_own_work(&zone->pair, 0.5)) {
        zone->metric = METRIC_P50;
        zone->change = median;
    }
}

static void judge(struct compared_zone *zone, const struct comparison_options *options) {
    const struct gate *gate = &options->gate;
    for (const struct gate_rule *rule = gate->rules; rule < gate->rules + gate->n_rules; rule++) {
        struct judgement judgement = has_both(&zone->pair)
                                         ? gate_judge(gate, rule, &zone->pair)
                                         : (struct judgement){GATE_UNKNOWN, rule->metric,
                                                              measure(&zone->pair, rule->metric)};
        if (rule == gate->rules || judgement.result > zone->gate) {
            zone->gate = judgement.result;
            zone->metric = judgement.metric;
            zone->change = judgement.change;
        }
    }
    /* One function's rise may hide behind another's fall. */
    if (gate->n_rules && zone->gate == GATE_PASS && zone->match->mixes_functions)
        zone->gate = GATE_UNKNOWN;
    if (gate->n_rules == 0 || (options->is_sorted && zone->gate == GATE_PASS)) {
        zone->metric = options->metric;
        zone->change = measure(&zone->pair, zone->metric);
    }
    if (gate->n_rules == 0 && !options->is_sorted && !change_is_real(&zone->change))
        judge_by_single_calls(zone);
    zone->weight = options->is_sorted ? credible_size(&zone->pair, options->metric)
                                      : cost_of_change(&zone->pair);
}

static void decide(struct comparison *comparison) {
    bool is_sound = comparison->is_exact && comparison->ended_alike;
    double unjudged_share = 0;
    ARRAY_FOR_EACH(struct compared_zone, zone, comparison->zones) {
        if (!is_sound && comparison->options->gate.n_rules)
            zone->gate = GATE_UNKNOWN;
        comparison->counts[zone->gate]++;
        unjudged_share += zone->gate == GATE_UNKNOWN ? zone->pair.share : 0;
    }
    const unsigned *counts = comparison->counts;
    comparison->excuses_minor = !comparison->options->zone && counts[GATE_PASS] &&
                                unjudged_share * 100 < COMPARISON_MINOR_PERCENT;
    bool passes = counts[GATE_PASS] && (!counts[GATE_UNKNOWN] || comparison->excuses_minor) &&
                  comparison->is_whole;
    comparison->result = counts[GATE_FAIL] ? GATE_FAIL : passes ? GATE_PASS : GATE_UNKNOWN;
}

/* The zones that decided the gate's result come first. */
static int compare_zones(gconstpointer left, gconstpointer right, void *result) {
    const struct compared_zone *a = left, *b = right;
    enum gate_result decisive = *(const enum gate_result *)result;
    if (decisive != GATE_PASS && (a->gate == decisive) != (b->gate == decisive))
        return a->gate == decisive ? -1 : 1;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    if (a->pair.share != b->pair.share)
        return a->pair.share > b->pair.share ? -1 : 1;
    int by_name = strcmp(compared_site(a)->name, compared_site(b)->name);
    int by_file = strcmp(compared_site(a)->file, compared_site(b)->file);
    return by_name ? by_name : by_file ? by_file : (a->match > b->match) - (a->match < b->match);
}

struct comparison *comparison_new(const struct side *base, const struct side *new,
                                  const struct comparison_options *options) {
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .sides = {base, new},
        .options = options,
        .zones = g_array_new(FALSE, FALSE, sizeof(struct compared_zone)),
        .is_exact = !base->doubts->len && !new->doubts->len,
        .ended_alike =
            g_strcmp0(base->failure, new->failure) == 0 && base->has_crash == new->has_crash,
        .is_whole = !base->zones_left_out && !new->zones_left_out,
    };
    match_zones(comparison);
    weigh_zones(comparison);
    share_risk(comparison);
    ARRAY_FOR_EACH(struct compared_zone, zone, comparison->zones)
        judge(zone, options);
    decide(comparison);
    g_array_sort_with_data(comparison->zones, compare_zones, &comparison->result);
    return comparison;
}

void comparison_free(struct comparison *comparison) {
    if (!comparison)
        return;
    g_array_unref(comparison->zones);
    side_matching_free(comparison->matching);
    g_free(comparison);
}
