/* value_outline.h: what outline.h is for boxes, for values that change over time. Each track has
 * one cell for each bucket of 2^level ns in which it had a value. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"

struct outlined_value {
    int64_t time; /* of the last */
    double min, max, last;
};

struct value_outline {
    int level;          /* it rises so that there is about one cell for some dozens of values */
    GHashTable *tracks; /* a GArray of struct outlined_value for each id */
    size_t n_cells, n_values;
};

struct value_outline *value_outline_new(void);
void value_outline_free(struct value_outline *outline);
DEFINE_CLEANUP(struct value_outline *, value_outline_free)
/* A track's values must be finite, and come in time order. */
void value_outline_add(struct value_outline *outline, uint64_t track, int64_t time, double value);
/* First raises the level until the blob takes about @budget bytes at most. */
void value_outline_save(struct value_outline *outline, size_t budget, struct bytes *blob);
/* Adds the blob's cells, which must follow the outline's own. Returns false if it is damaged. */
bool value_outline_load(struct value_outline *outline, struct reader blob);
