#include "query/profile/call_tree.h"

struct summary *call_tree_callees(const struct summary *tree, const bool *picked) {
    struct summary *callees = summary_new();
    g_autofree uint32_t *copies = g_new0(uint32_t, tree->n_nodes); /* 0 for one that is left out */
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        const struct node *node = &tree->nodes[index];
        if (!copies[node->parent] && !picked[node->site])
            continue;
        copies[index] = summary_node(callees, copies[node->parent], node->site);
        struct node *copy = &callees->nodes[copies[index]];
        copy->count += node->count;
        copy->total += node->total;
        copy->self += node->self;
        copy->suspended += node->suspended;
    }
    return callees;
}

/* A node, and the number of nodes in its branch. */
struct branch {
    uint32_t node, size;
};

/* Lists the nodes depth first, so that a branch is a run of the list. The caller frees it. */
static struct branch *list_depth_first(const struct summary *tree) {
    g_autofree uint32_t *sizes = g_new0(uint32_t, tree->n_nodes);
    for (uint32_t index = tree->n_nodes - 1; index > 0; index--)
        sizes[tree->nodes[index].parent] += ++sizes[index];
    struct branch *list = g_new0(struct branch, tree->n_nodes);
    g_autofree uint32_t *last_used = g_new0(uint32_t, tree->n_nodes);
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        uint32_t parent = tree->nodes[index].parent;
        last_used[index] = last_used[parent] + 1;
        last_used[parent] += sizes[index];
        list[last_used[index]] = (struct branch){index, sizes[index]};
    }
    return list;
}

struct summary *call_tree_callers(const struct summary *tree, const bool *picked, int64_t max_depth,
                                  bool counts_nest, bool *is_cut) {
    struct summary *callers = summary_new();
    g_autofree struct branch *list = list_depth_first(tree);
    /* For each new node: where the last branch that is in its total ends in the list. */
    g_autoptr(GArray) counted_until = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    for (uint32_t at = 1; at < tree->n_nodes; at++) {
        const struct node *callee = &tree->nodes[list[at].node];
        uint32_t caller = picked[callee->site] ? list[at].node : 0, chain = 0;
        for (int64_t depth = 0; caller && depth < max_depth; depth++) {
            chain = summary_node(callers, chain, tree->nodes[caller].site);
            g_array_set_size(counted_until, callers->n_nodes);
            uint32_t *until = &g_array_index(counted_until, uint32_t, chain);
            bool is_outermost = at >= *until;
            struct node *sums = &callers->nodes[chain];
            sums->self += callee->self;
            sums->count += is_outermost || !counts_nest ? callee->count : 0;
            if (is_outermost) {
                sums->total += callee->total;
                sums->suspended += callee->suspended;
                *until = at + list[at].size;
            }
            caller = tree->nodes[caller].parent;
        }
        *is_cut |= caller != 0;
    }
    return callers;
}
