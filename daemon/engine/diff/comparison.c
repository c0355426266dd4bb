#include "diff/comparison.h"

#include "base/map.h"
#include "query/order.h"

#include <float.h>
#include <math.h>

enum { MIN_CONTROL_ZONES = 3, MIN_CALLS_OF_TRAFFIC = 10 };
/* No zone is decided with fewer than MIN_PAIRS. A zone that cannot change the result is waited for
 * until PATIENT_PAIRS, so that the table names every zone that is clearly slower. */
enum { MIN_PAIRS = 8, PATIENT_PAIRS = 20 };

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
        zone.pair.took_turns = comparison->took_turns;
        g_array_append_val(comparison->zones, zone);
    }
}

static double usual(const struct zone_pair *pair, int side, enum metric metric) {
    return noise_usual(pair->sides[side], pair->zones[side], metric);
}

static double repeat_scale(const struct zone_pair *pair, int side) {
    return side_repeat_scale(pair->sides[side], pair->zones[side]);
}

static double self_time(const struct zone_pair *pair, int side) {
    return fmax(usual(pair, side, METRIC_SELF) * repeat_scale(pair, side), 0);
}

static bool has_both(const struct zone_pair *pair) {
    return pair->zones[BASE] && pair->zones[NEW];
}

/* How much the machine's speed changed between the sides, estimated from the median of the control
 * zones. Without enough of them it may have changed by any amount, and a gate must allow for that.
 */
static struct drift common_drift(const struct comparison *comparison) {
    g_autofree double *logs = g_new(double, comparison->zones->len + 1);
    size_t count = 0;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones) {
        double ratio = has_both(&zone->pair) ? noise_control_ratio(&zone->pair) : NAN;
        if (ratio > 0)
            logs[count++] = log(ratio);
    }
    if (count < MIN_CONTROL_ZONES)
        return (struct drift){.size = comparison->options->gate.n_rules ? INFINITY : 0};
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
    struct drift drift = comparison->took_turns ? (struct drift){0} : common_drift(comparison);
    comparison->slowdown = drift.slowdown;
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
        pair->drift = drift;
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
    /* Each rule is one test. With no rules there are two tests: slower, and faster. A single rule
     * gets no more than those, so that a zone which fails it is also slower without it. */
    double risk = FALSE_ALARM_RISK / MAX(comparison->options->gate.n_rules, 2);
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

/* Among unequal traffic, a few calls, such as those of a program's start, show what happened to run
 * and not what changed. */
static bool is_rare(const struct zone_pair *pair) {
    return pair->sides[BASE]->per_call &&
           MAX(side_zone_calls(pair->zones[BASE]), side_zone_calls(pair->zones[NEW])) <
               MIN_CALLS_OF_TRAFFIC;
}

/* The change's size, shrunk by how much of it may be noise. */
static double credible_size(const struct zone_pair *pair, enum metric metric) {
    struct change change = measure(pair, metric);
    if (is_rare(pair) && !change_is_real(&change))
        return 0;
    double size =
        fabs(change.has_too_few ? fmax(change.new, 0) - fmax(change.base, 0) : change.rise);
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
    double each = credible_size(pair, METRIC_P50);
    return fmax(cost, each * usual(pair, NEW, METRIC_COUNT) * own * own);
}

/* A busy machine or a few long calls blur a sum, but not the median. */
static void judge_by_median(struct compared_zone *zone) {
    struct change median = compared_zone_aside(zone, METRIC_P50);
    if (change_is_real(&median) && noise_is_own_work(&zone->pair)) {
        zone->metric = METRIC_P50;
        zone->change = median;
    }
}

static bool can_be_judged(const struct zone_pair *pair, enum metric metric) {
    return has_both(pair) && metric_is_known(pair->zones[BASE], metric) &&
           metric_is_known(pair->zones[NEW], metric);
}

static bool is_clear(const struct change *change) {
    return change_is_real(change) || (change->is_small && isfinite(change->noise));
}

static void judge(struct compared_zone *zone, const struct comparison_options *options) {
    const struct gate *gate = &options->gate;
    for (const struct gate_rule *rule = gate->rules; rule < gate->rules + gate->n_rules; rule++) {
        struct change change = measure(&zone->pair, rule->metric);
        enum gate_result result = gate_judge(gate, rule, &change, zone->pair.took_turns);
        /* A pass takes fewer pairs than a failure, but is not final until it could have failed. */
        zone->is_open |= can_be_judged(&zone->pair, rule->metric) &&
                         (result == GATE_UNKNOWN || isinf(change.noise));
        zone->seems_over |= !change.has_too_few && isfinite(change.highest) &&
                            change.rise > gate_limit(gate, rule, change.base);
        if (rule == gate->rules || result > zone->gate) {
            zone->gate = result;
            zone->metric = rule->metric;
            zone->change = change;
        }
    }
    zone->is_open &= zone->gate != GATE_FAIL;
    /* One function's rise may hide behind another's fall. */
    if (gate->n_rules && zone->gate == GATE_PASS && zone->match->mixes_functions)
        zone->gate = GATE_UNKNOWN;
    if (gate->n_rules == 0 || (options->is_sorted && zone->gate == GATE_PASS)) {
        zone->metric = options->metric;
        zone->change = measure(&zone->pair, zone->metric);
    }
    if (gate->n_rules == 0 && !options->is_sorted && !is_clear(&zone->change))
        judge_by_median(zone);
    if (gate->n_rules == 0)
        zone->is_open = can_be_judged(&zone->pair, zone->metric) && !is_clear(&zone->change);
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
        .took_turns = options->took_turns || sides_took_turns(base, new),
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

bool comparison_is_settled(const struct comparison *comparison) {
    if (!comparison->is_exact || !comparison->ended_alike)
        return true;
    unsigned pairs = comparison->sides[BASE]->n_repeats;
    bool has_gate = comparison->options->gate.n_rules;
    double open_share = 0;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones) {
        if (!zone->is_open)
            continue;
        if (pairs < PATIENT_PAIRS && !zone->change.has_too_few)
            return false;
        if (comparison->result == GATE_FAIL)
            continue;
        open_share += zone->pair.share;
        if (has_gate ? comparison->result == GATE_UNKNOWN || zone->seems_over
                     : comparison->options->zone || open_share * 100 >= COMPARISON_MINOR_PERCENT)
            return false;
    }
    return pairs >= MIN_PAIRS;
}

void comparison_free(struct comparison *comparison) {
    if (!comparison)
        return;
    g_array_unref(comparison->zones);
    side_matching_free(comparison->matching);
    g_free(comparison);
}
