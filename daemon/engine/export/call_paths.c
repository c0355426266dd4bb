#include "export/call_paths.h"

#include "base/map.h"
#include "export/heap_paths.h"
#include "query/profile/profile.h"
#include "query/profile/sampled_stacks.h"
#include "query/warnings.h"
#include "store/read/sampled_threads.h"

#include <errno.h>

const struct flag call_paths_flags[] = {
    {"samples", 0, NULL, "export sampled stacks, even if the run has zones"},
    {"blocked", 0, NULL, "export the stacks where threads were blocked, weighted by the time"},
    CALL_PATHS_FLAG_HEAP,
    {0},
};

struct child_links {
    uint32_t child, sibling;
};

struct path_walk {
    struct global_sites *places;
    void (*visit)(void *data, const struct call_path *path);
    void *data;
    const struct profile *profile; /* NULL for samples' stacks, whose nodes have places for sites */
    int64_t visited;
};

static void walk_tree(struct path_walk *walk, struct process *process, const struct summary *tree) {
    const struct profile *profile = walk->profile;
    const struct node *nodes = tree->nodes;
    g_autofree struct child_links *links = g_new0(struct child_links, tree->n_nodes);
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
        } else if (!profile || stack->len > 0 || profile_picks_site(profile, node->site)) {
            uint32_t place =
                profile ? global_sites_number(walk->places, profile_site(profile, node->site))
                        : node->site;
            enum source source = profile ? profile_source(profile, node->site) : SOURCE_TRACED;
            path.places = (const uint32_t *)g_array_append_val(stack, place)->data;
            path.depth = stack->len;
            path.count = source == SOURCE_TRACED ? node->count : 0;
            path.is_sampled = source == SOURCE_SAMPLED;
            path.self = MAX(node->self, 0);
            bool has_run = node->count > 0 || node->total > 0;
            walk->visited += has_run;
            if (has_run)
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

static int heap_measure_of(const struct export_job *job, struct error *err) {
    return question_choice("heap", export_flag(job, "heap"), HEAP_MEASURE_NAMES, err);
}

int call_paths_check(const struct export_job *job, struct error *err) {
    TRY(heap_measure_of(job, err));
    if (call_paths_are_of_memory(job) &&
        (export_flag(job, "samples") || export_flag(job, "blocked")))
        return error_set(err, -EINVAL, "--heap cannot go with --samples or --blocked");
    return 0;
}

bool call_paths_are_of_memory(const struct export_job *job) {
    return export_flag(job, "heap") != NULL;
}

bool call_paths_are_sampled(const struct export_job *job) {
    if (call_paths_are_of_memory(job))
        return false;
    int64_t zones = 0;
    POINTERS_FOR_EACH(const struct process, process, job->catalog->processes)
        zones += process->zones;
    return export_flag(job, "samples") || export_flag(job, "blocked") ||
           (zones == 0 && catalog_was_sampled(job->catalog));
}

static void walk_samples(struct path_walk *walk, struct export_job *job) {
    g_autoptr(GHashTable) trees = map_new((GDestroyNotify)summary_free);
    CLEANUP(sampled_stacks_free)
    struct sampled_stacks *stacks = sampled_stacks_new(job->catalog, export_flag(job, "blocked"));
    for (const struct sample *sample; (sample = sampled_stacks_next(stacks));) {
        struct process *process = sample->item.process;
        struct summary *tree = g_hash_table_lookup(trees, process);
        if (!tree)
            g_hash_table_insert(trees, process, tree = summary_new());
        uint32_t node = sampled_stacks_node(stacks, sample, walk->places, tree,
                                            summary_node(tree, 0, sample->item.track));
        export_note_progress(job, &sample->item);
        tree->nodes[node].count++;
        tree->nodes[node].self += sample_ns(sample);
    }
    POINTERS_FOR_EACH(struct process, process, job->catalog->processes)
        if (g_hash_table_contains(trees, process))
            walk_tree(walk, process, g_hash_table_lookup(trees, process));
    sampled_stacks_note(stacks, job->report);
}

static void walk_zones(struct path_walk *walk, struct export_job *job) {
    CLEANUP(profile_reader_free)
    struct profile_reader *reader = profile_reader_new(job->catalog, job->report);
    bool has_samples = false;
    POINTERS_FOR_EACH(struct process, process, job->catalog->processes) {
        CLEANUP(profile_free)
        struct profile *profile = profile_read(reader, process, TOTALS_TREE | TOTALS_BY_TRACK);
        walk->profile = profile;
        walk_tree(walk, process, profile->summary);
        has_samples |= profile->has_samples;
    }
    walk->profile = NULL;
    profile_reader_note(reader);
    if (walk->visited == 0)
        warnings_explain_nothing(job->catalog, job->report, "zones", HOW_TO_RECORD_ZONES);
    if (!has_samples && !job->shows_samples_apart && catalog_was_sampled(job->catalog))
        table_note(job->report, NOTE_DETAIL,
                   "These are the zones; --samples exports the sampled stacks.");
}

void call_paths_visit(struct export_job *job, struct global_sites *places,
                      void (*visit)(void *data, const struct call_path *path), void *data) {
    struct path_walk walk = {places, visit, data};
    if (call_paths_are_of_memory(job))
        heap_paths_visit(job, heap_measure_of(job, &(struct error){0}), places, visit, data);
    else if (call_paths_are_sampled(job))
        walk_samples(&walk, job);
    else
        walk_zones(&walk, job);
}
