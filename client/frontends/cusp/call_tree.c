#include "call_tree.h"

#include "intern.h"

#include <string.h>

static void prepare_function(void *value, const struct intern_key *key) {
    ((struct call_function *)value)->site =
        (profd_site){.size = sizeof(profd_site), .name = key->text};
}

static struct call_node *child_named(struct call_node *parent, const char *name) {
    static struct intern_table functions = {sizeof(struct call_function), prepare_function};
    static struct intern_table nodes = {sizeof(struct call_node)};
    if (parent->latest_child && strcmp(parent->latest_child->function->site.name, name) == 0)
        return parent->latest_child;

    struct call_function *function =
        intern_add(&functions, &(struct intern_key){.text = name, .length = strlen(name)});
    struct intern_key path = {.numbers = {(uintptr_t)parent, (uintptr_t)function}};
    struct call_node *child = function ? intern_add(&nodes, &path) : NULL;
    if (child && !child->parent) {
        *child = (struct call_node){
            .function = function, .parent = parent, .next_sibling = parent->first_child};
        parent->first_child = child;
    }
    return parent->latest_child = child;
}

static void open_node(struct call_tree *tree, struct call_node *node, int64_t now_ns) {
    node->calls++;
    node->since_ns = now_ns;
    node->is_running = true;
    tree->innermost = node;
}

static void settle_node(struct call_node *node, int64_t now_ns) {
    int64_t elapsed_ns = node->is_running ? now_ns - node->since_ns : 0;
    node->total_ns += elapsed_ns;
    node->since_ns = now_ns;
    if (node->parent && node->parent->is_running)
        node->parent->inner_ns += elapsed_ns;
}

void call_tree_start(struct call_tree *tree, int64_t now_ns) {
    tree->depth = tree->n_untracked = 0;
    open_node(tree, &tree->root, now_ns);
}

void call_tree_finish(struct call_tree *tree, int64_t now_ns) {
    call_tree_set_running(tree, false, now_ns);
    tree->innermost = NULL;
}

struct call_function *call_tree_enter(struct call_tree *tree, const char *name, int64_t now_ns) {
    struct call_node *child = tree->n_untracked || tree->depth == CALL_TREE_MAX_DEPTH
                                  ? NULL
                                  : child_named(tree->innermost, name);
    if (!child) {
        tree->n_untracked++;
        return NULL;
    }
    tree->depth++;
    open_node(tree, child, now_ns);
    return child->function;
}

void call_tree_leave(struct call_tree *tree, int64_t now_ns) {
    if (tree->n_untracked) {
        tree->n_untracked--;
    } else if (tree->depth) {
        settle_node(tree->innermost, now_ns);
        tree->innermost->is_running = false;
        tree->innermost = tree->innermost->parent;
        tree->depth--;
    }
}

void call_tree_settle(struct call_tree *tree, int64_t now_ns) {
    for (struct call_node *node = tree->innermost; node; node = node->parent)
        settle_node(node, now_ns);
}

void call_tree_set_running(struct call_tree *tree, bool running, int64_t now_ns) {
    call_tree_settle(tree, now_ns);
    for (struct call_node *node = tree->innermost; node; node = node->parent)
        node->is_running = running;
}

void call_tree_reset(struct call_tree *tree, int64_t now_ns) {
    struct call_node *node = &tree->root;
    do {
        node->calls = 0;
        node->total_ns = node->inner_ns = 0;
        node->since_ns = now_ns;
    } while ((node = call_node_next(node)));
    for (node = tree->innermost; node; node = node->parent)
        node->calls = 1;
}

struct call_node *call_node_next(const struct call_node *node) {
    if (node->first_child)
        return node->first_child;
    while (node && !node->next_sibling)
        node = node->parent;
    return node ? node->next_sibling : NULL;
}
