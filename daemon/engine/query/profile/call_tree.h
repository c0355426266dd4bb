/* call_tree.h: makes one call tree from another. The nodes' sites are numbers of places, and
 * @picked says by that number which places become the roots. The caller frees the result. */
#pragma once

#include "trace/summary.h"

/* The outermost calls of the picked places, with all that they call. */
struct summary *call_tree_callees(const struct summary *tree, const bool *picked);
/* The tree upside down: each picked place, then its callers, to @max_depth levels in all. Every
 * node has the figures of its root, for the calls that came by that chain of callers. Recursive
 * calls count once in a total, and with @counts_nest in a count too, as samples must. Sets
 * *@is_cut if there were further callers. */
struct summary *call_tree_callers(const struct summary *tree, const bool *picked, int64_t max_depth,
                                  bool counts_nest, bool *is_cut);
