/* noise.h: how much one figure of a zone differs between two sides, and how much it could differ by
 * chance. The noise is the scatter between repeats or the scatter between calls, whichever is
 * larger, plus an allowance for changes in the machine's speed. docs/diff.md explains the
 * estimate. */
#pragma once

#include "diff/side.h"

#define METRIC_NAMES "self total count p50 p90 p99"
enum metric {
    METRIC_SELF,
    METRIC_TOTAL,
    METRIC_COUNT,
    METRIC_P50,
    METRIC_P90,
    METRIC_P99,
    METRICS,
    METRIC_MIN = METRICS, /* the fastest call, which no rule names */
};

/* With this many repeats on each side, their scatter can be trusted by itself. */
enum { NOISE_ENOUGH_REPEATS = 3 };

enum { BASE, NEW, SIDES };

/* The typical change of the control zones, as fractions; NAN if there are too few of them. */
struct drift {
    double size;              /* ignoring each change's direction */
    double speedup, slowdown; /* of the new side, or 0 */
};

/* A zone on both sides; it is NULL on one that lacks it. */
struct zone_pair {
    const struct side *sides[SIDES];
    const struct side_zone *zones[SIDES];
    double risk;         /* its share of the accepted risk of a false alarm */
    double share;        /* of all self time, on the side where its share is larger */
    double shifted_self; /* by how much dropped functions may have changed any self time */
    struct drift usual_drift, fastest_drift; /* of medians, and of fastest calls */
};

struct change {
    double base, new;
    double noise;       /* chance exceeds this with the probability zone_pair.risk */
    double reach;       /* chance exceeds this one time in twenty */
    bool has_too_few;   /* too few calls, so `noise` and `reach` are invalid */
    bool is_unsteady;   /* there are repeats, and the machine's speed varied in or between them */
    double best[SIDES]; /* the lowest figure of any one repeat */
    bool is_best_confirmed; /* another of the base's repeats is close to its best */
};

/* Whether @zone, which may be NULL, has that figure at all: a sampled function has no calls. */
bool metric_is_known(const struct side_zone *zone, enum metric metric);
/* Whether a sampled function was seen often enough for its absence elsewhere to be no chance. */
bool noise_has_enough_samples(const struct side_zone *zone);
const char *metric_name(enum metric metric);
/* The figure of a typical repeat: the mean, without the highest and lowest fifth of the repeats.
 * NAN if there is none. */
double noise_usual(const struct side *side, const struct side_zone *zone, enum metric metric);
/* The pair must have both zones. */
struct change noise_measure(const struct zone_pair *pair, enum metric metric);
/* The change in the fastest call of all repeats, which a busy machine disturbs least. It is scaled
 * to stand in for @metric. If it cannot stand in, has_too_few is set. */
struct change noise_measure_fastest(const struct zone_pair *pair, enum metric metric);
/* The zone's new @metric divided by its base @metric. NAN if the zone is no good as a control,
 * which shows the machine's speed. */
double noise_control_ratio(const struct zone_pair *pair, enum metric metric);
/* Whether self time is at least that share of the zone's total, on both sides. */
bool noise_is_own_work(const struct zone_pair *pair, double share);
/* The value that Student's t exceeds with the probability @risk. */
double noise_student(double risk, unsigned freedom);

static inline bool change_is_real(const struct change *change) {
    return !change->has_too_few && ABS(change->new - change->base) > change->noise;
}

/* Whether the noise could not hide a change of a fifth. */
static inline bool change_is_small(const struct change *change) {
    return !change->has_too_few &&
           ABS(change->new - change->base) + change->reach <= 0.2 * change->base;
}
