/* comparison.h: two sides held against each other: zones matched, judged and ranked. */
#pragma once

#include "diff/gate.h"
#include "diff/side_matching.h"
#include "table/table.h"

/* A zeroed one ranks every zone and has no gate. */
struct comparison_options {
    struct gate gate;
    bool is_sorted; /* by @metric, in place of by the time that each change costs */
    enum metric metric;
    int64_t top;      /* 0 for no limit */
    const char *zone; /* the pattern that picked the sides' zones, if any; then each one counts */
};

struct compared_zone {
    struct zone_pair pair;
    const struct zone_match *match;
    enum metric metric;    /* the one that decided, or else the one asked for */
    struct change change;  /* of that metric; has_too_few if a side lacks the zone */
    enum gate_result gate; /* by its worst rule */

    double weight; /* what it is ranked by */
};

struct comparison {
    const struct side *sides[SIDES];
    const struct comparison_options *options;
    struct side_matching *matching;
    GArray *zones; /* of struct compared_zone, ranked */
    enum gate_result result;
    unsigned counts[GATE_FAIL + 1]; /* of zones */
    double slowdown;                /* of most zones' medians, as a share; NAN if too few show it */
    bool is_exact;
    bool ended_alike;   /* the commands both succeeded, or both failed in the same way */
    bool is_whole;      /* neither side leaves zones of its file out */
    bool excuses_minor; /* the zones that cannot be judged are too small to hold up the gate */
};

/* Zones that cannot be judged hold up a gate on all zones once they have this much self time. */
enum { COMPARISON_MINOR_PERCENT = 2 };

/* The sides and the options must outlive it. */
struct comparison *comparison_new(const struct side *base, const struct side *new,
                                  const struct comparison_options *options);
void comparison_free(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison *, comparison_free)
/* Fills @table, but does not finish it. */
void comparison_to_table(const struct comparison *comparison, struct table *table);

/* The change in a metric that was not asked for, which is held to a smaller risk. */
struct change compared_zone_aside(const struct compared_zone *zone, enum metric metric);

static inline const struct site *compared_site(const struct compared_zone *zone) {
    return &zone->pair.zones[zone->pair.zones[NEW] ? NEW : BASE]->site;
}
