/* comparison.h: compares two sides. It matches their zones, judges each change, and ranks them. */
#pragma once

#include "diff/gate.h"
#include "diff/side_matching.h"
#include "table/table.h"

/* A zeroed one ranks every zone and has no gate. */
struct comparison_options {
    struct gate gate;
    bool is_sorted; /* rank by @metric, instead of by the time that each change costs */
    enum metric metric;
    int64_t top;      /* 0 for no limit */
    const char *zone; /* the --zone pattern, if any; then every picked zone must be judged */
    bool took_turns;  /* the sides did, even if they have too few repeats to show it */
};

struct compared_zone {
    struct zone_pair pair;
    const struct zone_match *match;
    enum metric metric;    /* the one that decided, or else the one asked for */
    struct change change;  /* of that metric; has_too_few if a side lacks the zone */
    enum gate_result gate; /* by its worst rule */
    bool is_open;          /* undecided, and more repeats could decide it */
    bool seems_over;       /* it has enough data for a test, and its rise is over a limit */

    double weight; /* what it is ranked by */
};

struct comparison {
    const struct side *sides[SIDES];
    const struct comparison_options *options;
    struct side_matching *matching;
    GArray *zones; /* of struct compared_zone, ranked */
    enum gate_result result;
    unsigned counts[GATE_FAIL + 1]; /* of zones */
    double slowdown;                /* of most zones' medians, as a share; 0 if too few show it */
    bool took_turns;
    bool is_exact;
    bool ended_alike;   /* the commands both succeeded, or both failed in the same way */
    bool is_whole;      /* neither side leaves zones of its file out */
    bool excuses_minor; /* the zones that cannot be judged are too small to hold up the gate */
};

/* A gate without --zone cannot pass if the zones that cannot be judged have this percentage of the
 * self time. */
enum { COMPARISON_MINOR_PERCENT = 2 };

/* The sides and the options must outlive it. */
struct comparison *comparison_new(const struct side *base, const struct side *new,
                                  const struct comparison_options *options);
void comparison_free(struct comparison *comparison);
DEFINE_CLEANUP(struct comparison *, comparison_free)
/* For sides that take turns: whether there is no use in another pair. */
bool comparison_is_settled(const struct comparison *comparison);
/* Fills @table, but does not finish it. */
void comparison_to_table(const struct comparison *comparison, struct table *table);

/* The change in a metric that the user did not ask for. It is tested with a smaller risk of a false
 * alarm. */
struct change compared_zone_aside(const struct compared_zone *zone, enum metric metric);

static inline const struct site *compared_site(const struct compared_zone *zone) {
    return &zone->pair.zones[zone->pair.zones[NEW] ? NEW : BASE]->site;
}
