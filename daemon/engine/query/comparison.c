#include "query/comparison.h"

#include "base/map.h"

#include <math.h>

/* The chance that any zone of two equal sides seems slower. */
static const double FALSE_ALARM_RISK = 0.01;

/* By name and the file's last part, the zones of @side that @other lacks; NULL where several are.
 */
static GHashTable *unmatched_zones(const struct side *side, const struct side *other) {
    GHashTable *zones = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    POINTERS_FOR_EACH(struct side_zone, zone, side->zones) {
        if (side_find(other, &zone->site))
            continue;
        const char *slash = strrchr(zone->site.file, '/');
        char *key = g_strjoin("/", slash ? slash + 1 : zone->site.file, zone->site.name, NULL);
        g_hash_table_insert(zones, key, g_hash_table_contains(zones, key) ? NULL : zone);
    }
    return zones;
}

/* Two builds often lie in different folders. Returns a map from each such zone to its twin. */
static GHashTable *find_moved_zones(const struct side *base, const struct side *new) {
    g_autoptr(GHashTable) gone = unmatched_zones(base, new);
    g_autoptr(GHashTable) come = unmatched_zones(new, base);
    GHashTable *twins = map_new(NULL);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, gone);
    for (void *key, *zone; g_hash_table_iter_next(&iter, &key, &zone);) {
        void *twin = g_hash_table_lookup(come, key);
        if (zone && twin) {
            g_hash_table_insert(twins, zone, twin);
            g_hash_table_insert(twins, twin, zone);
        }
    }
    return twins;
}

static void add_pair(struct comparison *comparison, const struct side_zone *base,
                     const struct side_zone *new) {
    struct compared_zone zone = {
        .pair = {{comparison->sides[BASE], comparison->sides[NEW]}, {base, new}}};
    g_array_append_val(comparison->zones, zone);
}

static void match_zones(struct comparison *comparison) {
    const struct side *base = comparison->sides[BASE], *new = comparison->sides[NEW];
    g_autoptr(GHashTable) twins = find_moved_zones(base, new);
    POINTERS_FOR_EACH(const struct side_zone, zone, base->zones) {
        const struct side_zone *twin = side_find(new, &zone->site);
        add_pair(comparison, zone, twin ? twin : g_hash_table_lookup(twins, zone));
    }
    POINTERS_FOR_EACH(const struct side_zone, zone, new->zones)
        if (!side_find(base, &zone->site) && !g_hash_table_contains(twins, zone))
            add_pair(comparison, NULL, zone);
}

static double usual(const struct zone_pair *pair, int side, enum metric metric) {
    return noise_usual(pair->sides[side], pair->zones[side], metric);
}

/* What turns the side's sums into those of a whole repeat. */
static double whole(const struct zone_pair *pair, int side) {
    return pair->sides[side]->per_call ? usual(pair, side, METRIC_COUNT) : 1;
}

static double self_time(const struct zone_pair *pair, int side) {
    return fmax(usual(pair, side, METRIC_SELF) * whole(pair, side), 0);
}

/* The zones share one risk, so that a thousand of them raise no more false alarms than one. Half of
 * it goes by self time, so that they do not blunt the test of the few that matter either. */
static void share_risk(struct comparison *comparison) {
    double sums[SIDES] = {1, 1};
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones)
        for (int side = 0; side < SIDES; side++)
            sums[side] += self_time(&zone->pair, side);
    /* Each rule is a test. Without any, both directions are. */
    unsigned n_rules = comparison->options->gate.n_rules;
    double risk = FALSE_ALARM_RISK / (n_rules ? n_rules : 2);
    ARRAY_FOR_EACH(struct compared_zone, zone, comparison->zones) {
        double base = self_time(&zone->pair, BASE) / sums[BASE],
               new = self_time(&zone->pair, NEW) / sums[NEW];
        zone->share = fmax(base, new);
        zone->pair.risk = risk * (0.5 / comparison->zones->len + (base + new) / 4);
    }
}

static struct change measure(const struct zone_pair *pair, enum metric metric) {
    if (pair->zones[BASE] && pair->zones[NEW])
        return noise_measure(pair, metric);
    return (struct change){usual(pair, BASE, metric), usual(pair, NEW, metric),
                           .has_too_few = true};
}

/* The change's size, shrunk by how much of it may be noise. */
static double credible_size(const struct zone_pair *pair, enum metric metric) {
    struct change change = measure(pair, metric);
    double size = fabs(fmax(change.new, 0) - fmax(change.base, 0));
    if (size == 0 || !pair->zones[BASE] || !pair->zones[NEW])
        return size;
    double noise = change.has_too_few ? fmax(change.base, change.new) : change.noise;
    return size / (1 + noise / size * noise / size);
}

/* The self time that the change costs or saves. Where stalls blur the sums, the median shows it. */
static double cost_of_change(const struct zone_pair *pair) {
    double median = usual(pair, BASE, METRIC_P50),
           cost = credible_size(pair, METRIC_SELF) * whole(pair, pair->zones[NEW] ? NEW : BASE);
    if (!(median > 0) || !pair->zones[NEW])
        return cost;
    double own = usual(pair, NEW, METRIC_SELF) / fmax(usual(pair, NEW, METRIC_TOTAL), 1);
    return fmax(cost, credible_size(pair, METRIC_P50) * usual(pair, NEW, METRIC_COUNT) * own * own);
}

static void judge(struct compared_zone *zone, const struct comparison_options *options) {
    const struct gate *gate = &options->gate;
    for (const struct gate_rule *rule = gate->rules; rule < gate->rules + gate->n_rules; rule++) {
        struct change change = measure(&zone->pair, rule->metric);
        enum gate_result result = gate_judge(gate, rule, &change);
        if (rule == gate->rules || result > zone->gate) {
            zone->gate = result;
            zone->metric = rule->metric;
            zone->change = change;
        }
    }
    if (gate->n_rules == 0 || (options->is_sorted && zone->gate == GATE_PASS)) {
        zone->metric = options->metric;
        zone->change = measure(&zone->pair, zone->metric);
    }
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
        unjudged_share += zone->gate == GATE_UNKNOWN ? zone->share : 0;
    }
    const unsigned *counts = comparison->counts;
    comparison->excuses_minor = !comparison->options->zone && counts[GATE_PASS] &&
                                unjudged_share * 100 < COMPARISON_MINOR_PERCENT;
    bool passes = counts[GATE_PASS] && (!counts[GATE_UNKNOWN] || comparison->excuses_minor);
    comparison->result = counts[GATE_FAIL] ? GATE_FAIL : passes ? GATE_PASS : GATE_UNKNOWN;
}

/* What decided the result comes first. */
static int compare_zones(gconstpointer left, gconstpointer right, void *result) {
    const struct compared_zone *a = left, *b = right;
    enum gate_result decisive = *(const enum gate_result *)result;
    if (decisive != GATE_PASS && (a->gate == decisive) != (b->gate == decisive))
        return a->gate == decisive ? -1 : 1;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    int by_name = strcmp(compared_site(a)->name, compared_site(b)->name);
    return by_name ? by_name : strcmp(compared_site(a)->file, compared_site(b)->file);
}

struct comparison *comparison_new(const struct side *base, const struct side *new,
                                  const struct comparison_options *options) {
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .sides = {base, new},
        .options = options,
        .zones = g_array_new(FALSE, FALSE, sizeof(struct compared_zone)),
        .is_exact = !base->doubts->len && !new->doubts->len,
        .ended_alike = g_strcmp0(base->failure, new->failure) == 0,
    };
    match_zones(comparison);
    share_risk(comparison);
    ARRAY_FOR_EACH(struct compared_zone, zone, comparison->zones)
        judge(zone, options);
    decide(comparison);
    g_array_sort_with_data(comparison->zones, compare_zones, &comparison->result);
    return comparison;
}

void comparison_free(struct comparison *comparison) {
    if (comparison)
        g_array_unref(comparison->zones);
    g_free(comparison);
}
