/* noise.h: how much one figure of a zone differs between two sides, and how much it might by
 * chance. The noise is the larger of how the repeats scatter and how the calls within them do, and
 * on top of that what the machine's own changes of speed could explain. */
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

/* How most zones differ between the sides, as shares; NAN where too few zones show it. */
struct drift {
    double size;              /* whichever way each goes */
    double speedup, slowdown; /* of the new side, or 0 */
};

/* A zone on both sides; it is NULL on one that lacks it. */
struct zone_pair {
    const struct side *sides[SIDES];
    const struct side_zone *zones[SIDES];
    double risk;  /* the chance that it may have of seeming slower when it is not */
    double share; /* of all self time, on the side where that is more */
    struct drift usual_drift, fastest_drift; /* of medians, and of fastest calls */
};

struct change {
    double base, new;
    double noise;       /* chance exceeds this as seldom as the pair's risk */
    double reach;       /* and this once in twenty times */
    bool has_too_few;   /* calls; the two above then mean nothing */
    bool is_unsteady;   /* there are repeats, and the machine's speed varied in or between them */
    double best[SIDES]; /* of any one repeat */
    bool is_best_confirmed; /* by another of the base's repeats */
};

const char *metric_name(enum metric metric);
/* What a repeat usually has: their mean, less the highest and lowest fifth. NAN if there is none.
 */
double noise_usual(const struct side *side, const struct side_zone *zone, enum metric metric);
/* The pair must have both zones. */
struct change noise_measure(const struct zone_pair *pair, enum metric metric);
/* The change in the fastest call of all repeats, which a busy machine disturbs least. It is scaled
 * to stand for @metric, and has too few calls if it cannot. */
struct change noise_measure_fastest(const struct zone_pair *pair, enum metric metric);
/* How many times slower a zone's @metric is, if it can show the machine's speed, or NAN. */
double noise_control_ratio(const struct zone_pair *pair, enum metric metric);
/* Whether self time is at least that share of the zone's total, on both sides. */
bool noise_is_own_work(const struct zone_pair *pair, double share);
/* What Student's t exceeds with the chance @risk. */
double noise_student(double risk, unsigned freedom);

static inline bool change_is_real(const struct change *change) {
    return !change->has_too_few && ABS(change->new - change->base) > change->noise;
}

/* Whether the noise could not hide a change of a fifth. */
static inline bool change_is_small(const struct change *change) {
    return !change->has_too_few &&
           ABS(change->new - change->base) + change->reach <= 0.2 * change->base;
}
