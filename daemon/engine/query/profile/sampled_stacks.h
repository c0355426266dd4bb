/* sampled_stacks.h: what rankings, trees and flame graphs of sampled stacks share. The stacks are
 * those of samples on a CPU, or those of waits. */
#pragma once

#include "query/global_sites.h"
#include "store/read/sample_cursor.h"
#include "table/table.h"
#include "trace/summary.h"

struct sampled_stacks {
    struct catalog *catalog;
    bool are_waits;
    struct sample_cursor *cursor;
    GHashTable *places;              /* their numbers, by frame */
    int64_t count, ns;               /* so far */
    int64_t borrowed_ns, unknown_ns; /* of waits without stacks of their own */
};

/* Over all that the filter picks. */
struct sampled_stacks *sampled_stacks_new(struct catalog *catalog, bool are_waits);
void sampled_stacks_free(struct sampled_stacks *stacks);
DEFINE_CLEANUP(struct sampled_stacks *, sampled_stacks_free)
/* As sample_cursor_next(). */
const struct sample *sampled_stacks_next(struct sampled_stacks *stacks);
/* Adds the sample's stack below @root, and returns its innermost node. The new nodes have numbers
 * of @places for sites, with one place for each function. */
uint32_t sampled_stacks_node(struct sampled_stacks *stacks, const struct sample *sample,
                             struct global_sites *places, struct summary *tree, uint32_t root);
/* After the last: says why there were none, or how much of the waits' time is in doubt. */
void sampled_stacks_note(const struct sampled_stacks *stacks, struct table *table);
