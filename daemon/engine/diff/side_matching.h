/* side_matching.h: which zones of two sides are the same zone, though lines, folders and signatures
 * change between builds. Lines that the program gives one name in one file add up. Different
 * functions stay apart, even where a side calls Physics::run and Render::run just "run". */
#pragma once

#include "diff/noise.h"

struct zone_match {
    const struct side_zone *zones[SIDES]; /* NULL on a side that lacks it */
    bool shares_line;     /* with another instantiation of its template; the function tells which */
    bool mixes_functions; /* that could not be paired one by one */
};

struct side_matching {
    GArray *matches; /* of struct zone_match */
    GPtrArray *sums; /* the zones that were made by adding others up */
};

/* The sides must outlive it. */
struct side_matching *side_matching_new(const struct side *base, const struct side *new);
void side_matching_free(struct side_matching *matching);
