#include "diff/noise.h"

#include "base/map.h"
#include "diff/sign_test.h"
#include "query/order.h"

#include <math.h>

/* Consecutive calls are not independent, because they share the machine's current speed. With no
 * repeats to show how that speed varies, a run counts as only this many independent calls beyond a
 * percentile, or twice as many for a sum. */
enum { INDEPENDENT_CALLS = 12 };
enum { MIN_SAMPLES = 10 };
/* Past this, Student's t is as good as the normal distribution. */
enum { MAX_FREEDOM = 200 };
/* A sampled function's pairs are added up until they have this many samples. With fewer, most pairs
 * would be ties, and a median would show no change. */
enum { SAMPLES_OF_A_PAIR = 40 };
/* The least that equal runs are assumed to differ: without enough repeats to see it, and with them,
 * since histograms have a limited resolution. */
static const double UNSEEN_DRIFT = 0.03, SEEN_DRIFT = 0.01;
/* The chance that the true rise is beyond one of change.lowest and change.highest, and the change
 * that is too small to matter. Taking turns can afford stricter values. */
static const double BOUND_RISK = 0.05, SMALL_CHANGE = 0.2;
static const double PAIRED_BOUND_RISK = 0.01, PAIRED_SMALL_CHANGE = 0.05;
/* A shared machine changes speed for seconds at a time, and consecutive repeats understate that. So
 * the noise also includes WANDER_FACTOR times the spread of the repeats' fast calls, or
 * DRIFT_FACTOR times the typical change of the control zones. */
static const double WANDER_FACTOR = 3, DRIFT_FACTOR = 2, MAX_DRIFT = 1.2, STEADY_WITHIN = 0.02;

static const struct {
    const char *name;
    unsigned percent;
    int64_t least_calls; /* in all of a side's repeats together */
} metrics[] = {
    {"self", 0, 10}, {"total", 0, 10}, {"count", 0, 1},
    {"p50", 50, 10}, {"p90", 90, 20},  {"p99", 99, 100},
};

struct estimate {
    double value, least;
    unsigned repeats, kept;
    double scatter; /* the Winsorised sum of squared deviations */
    int64_t calls;
};

const char *metric_name(enum metric metric) {
    return metrics[metric].name;
}

bool metric_is_known(const struct side_zone *zone, enum metric metric) {
    return !zone || zone->source == SOURCE_TRACED ||
           (zone->source == SOURCE_SAMPLED && (metric == METRIC_SELF || metric == METRIC_TOTAL));
}

bool noise_has_enough_samples(const struct side_zone *zone) {
    int64_t seen = 0;
    ARRAY_FOR_EACH(const struct side_figures, figures, zone->repeats)
        seen += figures->samples + figures->count;
    return zone->source != SOURCE_SAMPLED || seen >= MIN_SAMPLES;
}

static double square(double value) {
    return value * value;
}

/* The closed form for whole degrees of freedom, where t = sqrt(freedom) * tan(angle). */
static double student_tail(double angle, unsigned freedom) {
    bool odd = freedom % 2;
    double cosine = cos(angle), term = odd ? cosine : 1, sum = 0;
    for (unsigned power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= square(cosine) * (power + 1) / (power + 2);
    }
    return (1 - (odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum)) / 2;
}

double noise_student(double risk, unsigned freedom) {
    freedom = MIN(freedom, (unsigned)MAX_FREEDOM);
    double low = 0, high = M_PI_2;
    while (high - low > 1e-4 * (M_PI_2 - low) * high && high - low > 1e-12)
        *(student_tail((low + high) / 2, freedom) > risk ? &low : &high) = (low + high) / 2;
    return sqrt(freedom) * tan(high);
}

/* Newton's method on the tail's logarithm, which is nearly straight. */
static double normal_deviate(double risk) {
    double z = sqrt(-2 * log(risk));
    for (int step = 0; step < 5; step++) {
        double tail = erfc(z / M_SQRT2) / 2;
        z += log(tail / risk) * tail * sqrt(2 * M_PI) * exp(z * z / 2);
    }
    return z;
}

static double sum_scale(const struct side *side, const struct side_figures *figures) {
    return !side->per_call ? 1 : figures->count ? 1 / (double)figures->count : NAN;
}

static double figure_of(const struct side *side, const struct side_figures *figures,
                        enum metric metric) {
    if (metrics[metric].percent)
        return histogram_is_empty(&figures->durations)
                   ? NAN
                   : (double)histogram_percentile(&figures->durations, metrics[metric].percent);
    if (metric == METRIC_COUNT)
        return side->per_call && figures->count == 0 ? NAN : (double)figures->count;
    return (double)(metric == METRIC_SELF ? figures->self : figures->total) *
           sum_scale(side, figures);
}

/* Yuen's trimmed mean, so that one cold or disturbed repeat neither makes nor hides a change. */
static struct estimate estimate(const struct side *side, const struct side_zone *zone,
                                enum metric metric) {
    struct estimate out = {0};
    g_autofree double *values = g_new(double, side->n_repeats + 1);
    /* A dropped function's self time is only a part, but it still gives the function's share. */
    bool is_known = metric == METRIC_SELF || metric_is_known(zone, metric);
    for (unsigned repeat = 0; is_known && repeat < side->n_repeats; repeat++) {
        const struct side_figures *figures = side_figures(zone, repeat);
        values[out.repeats] = figure_of(side, figures, metric);
        out.repeats += !isnan(values[out.repeats]);
        out.calls += metrics[metric].percent ? (int64_t)histogram_count(&figures->durations)
                                             : figures->count + figures->samples;
    }
    if (out.repeats == 0)
        return (struct estimate){.value = NAN};
    qsort(values, out.repeats, sizeof(*values), compare_doubles);
    out.least = values[0];
    unsigned first = out.repeats / 5, last = out.repeats - 1 - first;
    out.kept = last - first + 1;
    double sum = 0;
    for (unsigned i = first; i <= last; i++)
        sum += values[i];
    out.value = sum / out.kept;
    double middle = (sum + first * (values[first] + values[last])) / out.repeats;
    for (unsigned i = 0; i < out.repeats; i++)
        out.scatter += square(values[CLAMP(i, first, last)] - middle);
    return out;
}

double noise_usual(const struct side *side, const struct side_zone *zone, enum metric metric) {
    return estimate(side, zone, metric).value;
}

/* Estimated from the durations whose ranks are two standard errors to each side of the
 * percentile. */
static double percentile_variance(const struct histogram *durations, unsigned percent,
                                  bool has_repeats) {
    double count = (double)histogram_count(durations), share = percent / 100.0;
    double independent = has_repeats ? count : MIN(count, INDEPENDENT_CALLS / (1 - share));
    double step = 2 * sqrt(share * (1 - share) / independent);
    int64_t middle = histogram_percentile(durations, percent);
    int64_t low = histogram_at_rank(durations, (uint64_t)ceil(MAX(share - step, 0) * count));
    int64_t high = histogram_at_rank(durations, (uint64_t)ceil(MIN(share + step, 1) * count));
    return square((double)MAX(middle - low, high - middle) / 2);
}

static double sum_variance(const struct side_figures *figures, enum metric metric,
                           bool has_repeats) {
    double count = (double)figures->count;
    double independent = has_repeats ? count : MIN(count, 2 * INDEPENDENT_CALLS);
    /* The histogram has whole durations, not self times. With repeats, scale its spread by the
     * zone's share of self time. Without them, assume that all the spread is the zone's own. */
    double own = metric == METRIC_SELF && has_repeats && figures->total > figures->self
                     ? (double)figures->self / (double)figures->total
                     : 1;
    return histogram_variance(&figures->durations) * square(count * own) / MAX(independent, 1) +
           (metric == METRIC_SELF ? figures->self_variance : figures->total_variance);
}

/* The variance of a side's figure, as far as the calls within its repeats show it. */
static double inner_variance(const struct side *side, const struct side_zone *zone,
                             enum metric metric, bool has_repeats) {
    g_autofree double *variances = g_new(double, side->n_repeats + 1);
    unsigned count = 0, percent = metrics[metric].percent;
    for (unsigned repeat = 0; metric != METRIC_COUNT && repeat < side->n_repeats; repeat++) {
        const struct side_figures *figures = side_figures(zone, repeat);
        double figure = figure_of(side, figures, metric), scale = sum_scale(side, figures);
        if (isnan(figure))
            continue;
        variances[count++] =
            (percent ? percentile_variance(&figures->durations, percent, has_repeats)
                     : sum_variance(figures, metric, has_repeats) * square(scale)) +
            square(figure * (has_repeats ? SEEN_DRIFT : UNSEEN_DRIFT)) +
            square((double)side->zone_cost * (percent ? 1 : (double)figures->count * scale));
    }
    qsort(variances, count, sizeof(*variances), compare_doubles);
    return count ? variances[count / 2] / count : 0;
}

/* How much slower the fast calls of most repeats are than those of the best repeats, as a
 * fraction. */
static double wander(const struct side *side, const struct side_zone *zone) {
    enum { FAST_PERCENT = 5 };
    g_autofree double *fast = g_new(double, side->n_repeats + 1);
    unsigned count = 0;
    for (unsigned repeat = 0; repeat < side->n_repeats; repeat++) {
        const struct histogram *durations = &side_figures(zone, repeat)->durations;
        if (!histogram_is_empty(durations))
            fast[count++] = (double)histogram_percentile(durations, FAST_PERCENT);
    }
    qsort(fast, count, sizeof(*fast), compare_doubles);
    /* With very many repeats the best one is an outlier, so use the one at 5%. */
    return count ? fmax(fast[count * 3 / 4], 1) / fmax(fast[count / 20], 1) - 1 : 0;
}

static bool is_sampled(const struct zone_pair *pair) {
    return pair->zones[BASE]->source == SOURCE_SAMPLED ||
           pair->zones[NEW]->source == SOURCE_SAMPLED;
}

/* If all of a zone's calls take the same time, a timer sets their length, so they say nothing about
 * the machine's speed. */
static bool has_jitter(const struct zone_pair *pair) {
    if (is_sampled(pair))
        return true;
    for (int side = 0; side < SIDES; side++)
        ARRAY_FOR_EACH(const struct side_figures, figures, pair->zones[side]->repeats)
            if ((double)histogram_percentile(&figures->durations, 75) >
                (1 + STEADY_WITHIN) * (double)figures->durations.min)
                return true;
    return false;
}

bool noise_is_own_work(const struct zone_pair *pair) {
    for (int side = 0; side < SIDES; side++)
        if (noise_usual(pair->sides[side], pair->zones[side], METRIC_SELF) <
            noise_usual(pair->sides[side], pair->zones[side], METRIC_TOTAL) / 2)
            return false;
    return true;
}

double noise_control_ratio(const struct zone_pair *pair) {
    struct estimate base = estimate(pair->sides[BASE], pair->zones[BASE], METRIC_P50),
                    new = estimate(pair->sides[NEW], pair->zones[NEW], METRIC_P50);
    if (MIN(base.calls, new.calls) < metrics[METRIC_P50].least_calls || base.least <= 0 ||
        !has_jitter(pair) || !noise_is_own_work(pair))
        return NAN;
    return new.value / base.value;
}

static void allow_for_machine(struct change *change, const struct zone_pair *pair,
                              const struct estimate *slower) {
    double wandered = fmax(wander(pair->sides[BASE], pair->zones[BASE]),
                           wander(pair->sides[NEW], pair->zones[NEW]));
    struct drift drift = has_jitter(pair) ? pair->drift : (struct drift){0};
    double drifted = fmin(DRIFT_FACTOR * drift.size, MAX_DRIFT);
    /* Stalls miss the fast calls, but inflate sums and high percentiles. They affect the best
     * repeat least, so the distance from it counts as noise. */
    double stalled = slower->value - slower->least;
    change->noise +=
        fmax(fmin(change->base, change->new) * fmax(WANDER_FACTOR * wandered, drifted), stalled);
    change->lowest -= change->base * wandered;
    change->highest += change->base * wandered + change->new *drift.speedup;
}

static void measure_apart(struct change *change, const struct zone_pair *pair, enum metric metric,
                          const struct estimate *base, const struct estimate *new) {
    bool has_repeats = MIN(base->repeats, new->repeats) >= NOISE_ENOUGH_REPEATS;
    double inner = sqrt(inner_variance(pair->sides[BASE], pair->zones[BASE], metric, has_repeats) +
                        inner_variance(pair->sides[NEW], pair->zones[NEW], metric, has_repeats));
    change->noise = inner * normal_deviate(pair->risk);
    double reach = inner * normal_deviate(BOUND_RISK);
    unsigned freedom = base->kept + new->kept - 2;
    if (freedom > 0) {
        double outer =
            sqrt((base->scatter + new->scatter) / freedom * (1.0 / base->kept + 1.0 / new->kept));
        change->noise = fmax(change->noise, outer * noise_student(pair->risk, freedom));
        reach = fmax(reach, outer * noise_student(BOUND_RISK, freedom));
    }
    change->lowest = change->rise - reach;
    change->highest = change->rise + reach;
    /* A fleet's hosts differ permanently in speed, and the scatter between them has already
     * measured that. */
    if (metric != METRIC_COUNT && !pair->sides[BASE]->per_call)
        allow_for_machine(change, pair, change->rise > 0 ? new : base);
}

/* Fills @rises with the rise in each pair that has the zone, in order of size, and returns their
 * number. The machine's speed scales both of a pair's figures, so each rise is scaled to @usual. */
static unsigned list_rises(double *rises, const struct zone_pair *pair, enum metric metric,
                           double usual) {
    unsigned count = 0;
    double sums[SIDES] = {0};
    int64_t seen = 0;
    for (unsigned repeat = 0; repeat < pair->sides[BASE]->n_repeats; repeat++) {
        for (int side = 0; side < SIDES; side++) {
            const struct side_figures *figures = side_figures(pair->zones[side], repeat);
            sums[side] += figure_of(pair->sides[side], figures, metric);
            seen += figures->samples + figures->count;
        }
        if (seen < (is_sampled(pair) ? SAMPLES_OF_A_PAIR : 1) && !metrics[metric].percent)
            continue;
        double rise = sums[NEW] - sums[BASE];
        if (!isnan(rise))
            rises[count++] = sums[BASE] > 0 && usual > 0 ? rise * (usual / sums[BASE]) : rise;
        sums[BASE] = sums[NEW] = 0;
        seen = 0;
    }
    qsort(rises, count, sizeof(*rises), compare_doubles);
    return count;
}

static void measure_in_turns(struct change *change, const struct zone_pair *pair,
                             enum metric metric) {
    g_autofree double *rises = g_new(double, pair->sides[BASE]->n_repeats + 1);
    unsigned count = list_rises(rises, pair, metric, change->base);
    if (count)
        change->rise = (rises[(count - 1) / 2] + rises[count / 2]) / 2;
    unsigned rank = sign_test_rank(count, pair->risk);
    change->noise =
        rank ? fabs(change->rise - rises[change->rise > 0 ? rank - 1 : count - rank]) : INFINITY;
    rank = sign_test_rank(count, PAIRED_BOUND_RISK);
    change->lowest = rank ? rises[rank - 1] : -INFINITY;
    change->highest = rank ? rises[count - rank] : INFINITY;
}

struct change noise_measure(const struct zone_pair *pair, enum metric metric) {
    struct estimate base = estimate(pair->sides[BASE], pair->zones[BASE], metric),
                    new = estimate(pair->sides[NEW], pair->zones[NEW], metric);
    struct change change = {base.value, new.value, .rise = new.value - base.value};
    bool has_repeats = MIN(base.repeats, new.repeats) >= NOISE_ENOUGH_REPEATS;
    /* A sum gives one measurement for each repeat, however few calls it has. */
    int64_t least_calls = has_repeats && !metrics[metric].percent ? 1 : metrics[metric].least_calls;
    change.has_too_few = MIN(base.calls, new.calls) < least_calls ||
                         (metric == METRIC_COUNT && pair->sides[BASE]->per_call);
    for (int side = 0; side < SIDES; side++)
        change.has_too_few |= !metric_is_known(pair->zones[side], metric) ||
                              !noise_has_enough_samples(pair->zones[side]);
    if (change.has_too_few)
        return change;
    if (pair->took_turns)
        measure_in_turns(&change, pair, metric);
    else
        measure_apart(&change, pair, metric, &base, &new);
    if (metric == METRIC_SELF) {
        /* That time is of a whole repeat, and a side that is compared by the call has means. */
        double shifted = pair->shifted_self / side_repeat_scale(pair->sides[NEW], pair->zones[NEW]);
        change.noise += shifted;
        change.lowest -= shifted;
        change.highest += shifted;
    }
    change.is_small = fmax(-change.lowest, change.highest) <=
                      (pair->took_turns ? PAIRED_SMALL_CHANGE : SMALL_CHANGE) * change.base;
    return change;
}
