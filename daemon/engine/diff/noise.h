/* noise.h: how much one figure of a zone differs between two sides, and how much it could differ by
 * chance. Sides that took turns are compared pair by pair, with a sign test. For sides that were
 * recorded apart, the noise is the scatter between repeats or between calls, whichever is larger,
 * plus an allowance for changes in the machine's speed. docs/diff.md explains both. */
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
};

/* With this many repeats on each side, their scatter can be trusted by itself. */
enum { NOISE_ENOUGH_REPEATS = 3 };

enum { BASE, NEW, SIDES };

/* The typical change in the medians of the control zones, as fractions. */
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
    struct drift drift;
    bool took_turns; /* each repeat of one side ran next to the same repeat of the other */
};

struct change {
    double base, new;
    bool has_too_few; /* too few calls, so the figures below are invalid */
    /* From base to new. If the sides took turns, it is the median rise within a pair. */
    double rise;
    /* Chance moves the rise this far from zero with the probability zone_pair.risk. This and the
     * bounds are infinite while there are too few pairs. */
    double noise;
    double lowest, highest; /* the true rise is unlikely to be outside these */
    bool is_small;          /* those bounds leave room for no change that matters */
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
/* The zone's new median divided by its base median. NAN if the zone is no good as a control, which
 * shows the machine's speed. */
double noise_control_ratio(const struct zone_pair *pair);
/* Whether self time is at least half of the zone's total, on both sides. */
bool noise_is_own_work(const struct zone_pair *pair);
/* The value that Student's t exceeds with the probability @risk. */
double noise_student(double risk, unsigned freedom);

static inline bool change_is_real(const struct change *change) {
    return !change->has_too_few && ABS(change->rise) > change->noise;
}
