/* side_matching.h: decides which zones of two sides are the same zone, although lines, folders and
 * signatures change between builds. Lines that the program gives the same name in one file are
 * summed. Different functions stay apart, even if one side calls both Physics::run and Render::run
 * just "run". */
#pragma once

#include "diff/noise.h"

struct zone_match {
    const struct side_zone *zones[SIDES]; /* NULL on a side that lacks it */
    bool shares_line;     /* with another instantiation of its template, so show its signature */
    bool mixes_functions; /* a sum of functions that could not be paired one by one */
};

struct side_matching {
    GArray *matches; /* of struct zone_match */
    GPtrArray *sums; /* the zones that were made by adding others up */
};

/* The sides must outlive it. */
struct side_matching *side_matching_new(const struct side *base, const struct side *new);
void side_matching_free(struct side_matching *matching);
