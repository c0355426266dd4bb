#include "formats/call_paths.h"

#include "base/map.h"
#include "query/caveats.h"

struct links {
    uint32_t child, sibling;
};

struct walk {
    struct places *places;
    void (*visit)(void *data, const struct call_path *path);
    void *data;
    int64_t visited;
};

static void walk_tree(struct walk *walk, struct process *process, const struct summary *tree) {
    const struct node *nodes = tree->nodes;
    g_autofree struct links *links = g_new0(struct links, tree->n_nodes);
    for (uint32_t index = tree->n_nodes - 1; index > 0; index--) {
        links[index].sibling = links[nodes[index].parent].child;
        links[nodes[index].parent].child = index;
    }
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    struct call_path path = {.process = process};
    for (uint32_t index = links[0].child; index;) {
        const struct node *node = &nodes[index];
        if (node->parent == 0) {
            path.track = process_track(process, node->site);
        } else if (stack->len > 0 || process_picks_site(process, node->site)) {
            uint32_t place = places_number(walk->places, process_site(process, node->site));
            path.places = (const uint32_t *)g_array_append_val(stack, place)->data;
            path.depth = stack->len;
            path.count = node->count;
            path.self = MAX(node->self, 0);
            walk->visited += path.count > 0;
            if (path.count > 0)
                walk->visit(walk->data, &path);
        }
        uint32_t next = links[index].child;
        for (; !next && index; index = nodes[index].parent) {
            g_array_set_size(stack, stack->len - (stack->len > 0));
            next = links[index].sibling;
        }
        index = next;
    }
}

void call_paths_visit(struct export_job *job, struct places *places,
                      void (*visit)(void *data, const struct call_path *path), void *data) {
    struct walk walk = {places, visit, data, 0};
    POINTERS_FOR_EACH(struct process, process, job->selection->processes) {
        struct totals totals = totals_read(process, TOTALS_TREE | TOTALS_BY_TRACK);
        walk_tree(&walk, process, totals.summary);
        caveats_of_totals(process, &totals, job->report);
        summary_free(totals.summary);
    }
    if (walk.visited == 0)
        caveats_explain_nothing(job->selection, job->report, "zones", HOW_TO_RECORD_ZONES);
}
