/* call_tree.h: one thread's scopes, totalled by call path, so that CUSP's dump() needs no daemon.
 * The caller keeps other threads out. Nodes are never freed. */
#pragma once

#include <profd/profd.h>
#include <stdbool.h>

enum { CALL_TREE_MAX_DEPTH = 1024 };

/* One for each distinct name, shared by all trees. */
struct call_function {
    profd_site site;
    /* Scratch space for the one report that is being written. */
    int64_t self_ns;
    uint64_t calls;
};

struct call_node {
    struct call_function *function; /* NULL at the root */
    struct call_node *parent, *first_child, *next_sibling;
    struct call_node *latest_child;
    uint64_t calls;
    int64_t total_ns, inner_ns;
    int64_t since_ns; /* while it runs: the time up to which the totals count */
    bool is_running;  /* open and not paused */
};

struct call_tree {
    struct call_node root, *innermost;
    size_t depth;
    /* Open scopes that have no node; their time counts as the innermost node's own. */
    size_t n_untracked;
};

/* Opens the root of a tree that is zeroed or has been finished. */
void call_tree_start(struct call_tree *tree, int64_t now_ns);
void call_tree_finish(struct call_tree *tree, int64_t now_ns);
/* Returns NULL if the scope is too deep, or there is no memory. The caller must still leave the
 * scope. */
struct call_function *call_tree_enter(struct call_tree *tree, const char *name, int64_t now_ns);
void call_tree_leave(struct call_tree *tree, int64_t now_ns);
/* Brings the totals of open scopes up to date. */
void call_tree_settle(struct call_tree *tree, int64_t now_ns);
/* Stops or restarts every scope that is open. Those entered later run regardless. */
void call_tree_set_running(struct call_tree *tree, bool running, int64_t now_ns);
/* Zeroes the totals. An open scope counts as one call, from now. */
void call_tree_reset(struct call_tree *tree, int64_t now_ns);
/* Walks a tree from its root, parents first. NULL follows the last node. */
struct call_node *call_node_next(const struct call_node *node);
