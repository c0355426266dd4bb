/* noise.h: how much one figure of a zone differs between two sides, and how much it might by
 * chance. The noise is the larger of two: how the repeats scatter, and how the calls within them
 * do. */
#pragma once

#include "query/side.h"

#define METRIC_NAMES "self total count p50 p90 p99"
enum metric {
    METRIC_SELF,
    METRIC_TOTAL,
    METRIC_COUNT,
    METRIC_P50,
    METRIC_P90,
    METRIC_P99,
    METRICS
};

/* With this many repeats on each side, their scatter can be trusted by itself. */
enum { NOISE_ENOUGH_REPEATS = 3 };

enum { BASE, NEW, SIDES };

/* A zone on both sides; it is NULL on one that lacks it. */
struct zone_pair {
    const struct side *sides[SIDES];
    const struct side_zone *zones[SIDES];
    double risk; /* the chance that it may have of seeming slower when it is not */
};

struct change {
    double base, new;
    double noise;     /* chance exceeds this as seldom as the pair's risk */
    double reach;     /* and this once in twenty times */
    bool has_too_few; /* calls; the two above then mean nothing */
};

const char *metric_name(enum metric metric);
/* What a repeat usually has: their mean, less the highest and lowest fifth. NAN if there is none.
 */
double noise_usual(const struct side *side, const struct side_zone *zone, enum metric metric);
/* The pair must have both zones. */
struct change noise_measure(const struct zone_pair *pair, enum metric metric);
/* What Student's t exceeds with the chance @risk. */
double noise_student(double risk, unsigned freedom);

static inline bool change_is_real(const struct change *change) {
    return !change->has_too_few && ABS(change->new - change->base) > change->noise;
}
