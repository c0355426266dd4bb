/* tree: where the time went, by call path. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/global_sites.h"
#include "query/profile/call_tree.h"
#include "query/profile/profile.h"
#include "query/profile/sampled_stacks.h"
#include "query/values/value_groups.h"
#include "query/warnings.h"
#include "store/read/process_names.h"
#include "store/read/sampled_threads.h"
#include "store/where/conditions.h"
#include "table/top_n.h"

#include <errno.h>

#define SORT_KEYS "total self count"
enum sort_key { BY_TOTAL, BY_SELF, BY_COUNT };
enum { USUAL_ROWS = 40, MAX_DRAWN_DEPTH = 24, MOST_VALUES = 100 };

/* Upside down, every node has a chain of its own, so a tree would grow by the square of its depth.
 */
enum { USUAL_CALLERS_DEPTH = 32 };

/* All the picked processes' calls. Its nodes hold places in place of sites. */
struct merged_tree {
    const struct question *question;
    bool is_of_stacks;
    struct summary *calls;
    struct global_sites *places;
    GByteArray *sources, *picked; /* by place */
};

static void merged_tree_clear_cleanup(struct merged_tree *tree) {
    summary_free(tree->calls);
    global_sites_free(tree->places);
    g_byte_array_unref(tree->sources);
    g_byte_array_unref(tree->picked);
}

static void note_place(struct merged_tree *tree, uint32_t place, enum source source,
                       bool is_picked) {
    while (tree->sources->len <= place) {
        g_byte_array_append(tree->sources, &(guint8){SOURCE_TRACED}, 1);
        g_byte_array_append(tree->picked, &(guint8){false}, 1);
    }
    const char *search = tree->question->search;
    tree->sources->data[place] = MAX(tree->sources->data[place], source);
    tree->picked->data[place] |=
        is_picked &&
        (!search || site_matches_search(search, global_sites_site(tree->places, place)));
}

/* The root that stands for one value of --by. */
static uint32_t root_of_value(struct merged_tree *merged, struct cell value) {
    g_autofree char *text = call_value_text(value);
    g_autofree char *name = g_strconcat(value_groups_key(merged->question->by), "=", text, NULL);
    uint32_t place = global_sites_number(merged->places, &(struct site){.name = name, .file = ""});
    note_place(merged, place, SOURCE_TRACED, true);
    return summary_node(merged->calls, 0, place);
}

/* With @values, the profile has their numbers in place of threads. */
static void merge_process(struct merged_tree *merged, const struct profile *profile,
                          const struct value_groups *values) {
    const struct summary *tree = profile->summary;
    g_autofree uint32_t *ours = g_new0(uint32_t, tree->n_nodes);
    g_autoptr(GHashTable) numbers = map_new(NULL);
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        const struct node *node = &tree->nodes[index];
        if (node->parent == 0 && values)
            ours[index] = root_of_value(merged, value_groups_value(values, node->site));
        if (node->parent == 0) /* a thread */
            continue;
        uint32_t place = GPOINTER_TO_UINT(map_get(numbers, node->site));
        if (!place) {
            place = global_sites_number(merged->places, profile_site(profile, node->site));
            note_place(merged, place, profile_source(profile, node->site),
                       profile_picks_site(profile, node->site));
            map_set(numbers, node->site, GUINT_TO_POINTER(place));
        }
        ours[index] = summary_node(merged->calls, ours[node->parent], place);
        struct node *into = &merged->calls->nodes[ours[index]];
        into->count += node->count;
        into->total += node->total;
        into->self += node->self;
        into->suspended += node->suspended;
    }
}

static bool is_in_picked_zone(void *unused, struct process *process, uint32_t site,
                              bool is_inside) {
    (void)unused;
    return is_inside || process_picks_site(process, site);
}

/* A span's time is that of the zones inside it, so a root is as heavy as its spans or its zones. */
static void add_up_roots(struct merged_tree *tree, const GPtrArray *summaries,
                         const struct value_groups *values) {
    POINTERS_FOR_EACH(const struct summary, summary, summaries) {
        g_autofree struct node(*sums)[2] = g_malloc0_n(summary->n_nodes, sizeof(*sums));
        for (uint32_t index = summary->n_nodes - 1; index > 0; index--) {
            const struct node *node = &summary->nodes[index];
            if (node->parent) {
                struct node *sum = &sums[node->parent][node->stats->sums[STAT_SPANS_ENDED] > 0];
                sum->count += node->count;
                sum->total += node->total;
                continue;
            }
            const struct node *sum = &sums[index][sums[index][1].total > sums[index][0].total];
            uint32_t root = root_of_value(tree, value_groups_value(values, node->site));
            tree->calls->nodes[root].count += sum->count;
            tree->calls->nodes[root].total += sum->total;
        }
    }
}

static int read_by_value(struct merged_tree *tree, struct catalog *catalog, struct table *table,
                         struct error *err) {
    const struct question *question = tree->question;
    const char *key = value_groups_key(question->by);
    if (!key)
        return error_set(err, -EINVAL, "--by takes text or attr:KEY; not '%s'", question->by);
    if (tree->is_of_stacks || question->callers || question->search)
        return error_set(err, -EINVAL,
                         "--by takes no --callers, --search, --samples or --blocked; "
                         "pick one value with --where");
    CLEANUP(value_groups_free)
    struct value_groups *values = value_groups_new(catalog, key, WEIGH_TOTAL, MOST_VALUES);
    g_autoptr(GPtrArray) summaries = value_groups_read_inherited(values, is_in_picked_zone, NULL);
    for (guint i = 0; i < summaries->len; i++)
        merge_process(tree, &(struct profile){catalog->processes->pdata[i], summaries->pdata[i]},
                      values);
    add_up_roots(tree, summaries, values);
    value_groups_note(values, table);
    return catalog_check(catalog, err);
}

static int read_zones(struct merged_tree *tree, struct catalog *catalog, struct table *table,
                      struct error *err) {
    CLEANUP(profile_reader_free)
    struct profile_reader *reader = profile_reader_new(catalog, table);
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        TRY(catalog_check(catalog, err));
        CLEANUP(profile_free) struct profile *profile = profile_read(reader, process, TOTALS_TREE);
        merge_process(tree, profile, NULL);
    }
    profile_reader_note(reader);
    return 0;
}

/* A node's count is of the samples or waits in it and below it. */
static int read_stacks(struct merged_tree *tree, struct catalog *catalog, struct table *table,
                       struct error *err) {
    CLEANUP(sampled_stacks_free)
    struct sampled_stacks *stacks = sampled_stacks_new(catalog, tree->question->blocked);
    for (const struct sample *sample; (sample = sampled_stacks_next(stacks));) {
        uint32_t index = sampled_stacks_node(stacks, sample, tree->places, tree->calls, 0);
        tree->calls->nodes[index].count++;
        tree->calls->nodes[index].self += sample_ns(sample);
    }
    struct node *nodes = tree->calls->nodes;
    for (uint32_t index = tree->calls->n_nodes - 1; index > 0; index--) {
        nodes[index].total += nodes[index].self;
        nodes[nodes[index].parent].total += nodes[index].total;
        nodes[nodes[index].parent].count += nodes[index].count;
        note_place(tree, nodes[index].site, SOURCE_SAMPLED, true);
    }
    sampled_stacks_note(stacks, table);
    if (catalog->filter.name || catalog->filter.category)
        warnings_of_zone_paths(catalog, table);
    if (catalog_lost_samples(catalog)) {
        table_set_field(table, "exact", CELL_BOOL(false));
        table_note_inexact(table, NOTE_LOST, "samples of this run were lost.");
    }
    return catalog_check(catalog, err);
}

/* Replaces the calls by those that are to be shown. */
static void choose_roots(struct merged_tree *tree, struct table *table) {
    const struct question *question = tree->question;
    CLEANUP(summary_free) struct summary *all = tree->calls;
    const bool *picked = (const bool *)tree->picked->data;
    bool is_cut = false;
    tree->calls = question->callers
                      ? call_tree_callers(all, picked, question->depth ?: USUAL_CALLERS_DEPTH,
                                          tree->is_of_stacks, &is_cut)
                      : call_tree_callees(all, picked);
    if (is_cut && !question->depth)
        table_note(table, NOTE_DETAIL, "Chains of callers end after %d levels; --depth sets that.",
                   USUAL_CALLERS_DEPTH);
}

/* The source of each node's figures, which upside down are its root's. The caller frees it. */
static enum source *sources_of_nodes(const struct merged_tree *tree) {
    enum source *sources = g_new0(enum source, tree->calls->n_nodes);
    for (uint32_t index = 1; index < tree->calls->n_nodes; index++) {
        const struct node *node = &tree->calls->nodes[index];
        sources[index] = tree->question->callers && node->parent ? sources[node->parent]
                                                                 : tree->sources->data[node->site];
    }
    return sources;
}

struct branch {
    int64_t weight; /* the largest sort key of the branch or of anything inside it */
    uint32_t depth, first_child, next_sibling;
};

/* Lists the branches worth showing, heaviest first, so that each comes after its parent. */
static struct top_n *weigh(const struct merged_tree *merged, const enum source *sources,
                           struct branch *branches, enum sort_key key) {
    const struct summary *tree = merged->calls;
    int64_t max_depth = merged->question->depth;
    g_autofree bool *called = g_new0(bool, tree->n_nodes);
    for (uint32_t index = tree->n_nodes - 1; index > 0; index--) {
        const struct node *node = &tree->nodes[index];
        int64_t own = key == BY_TOTAL                                           ? node->total
                      : key == BY_SELF                                          ? node->self
                      : merged->is_of_stacks || sources[index] == SOURCE_TRACED ? node->count
                                                                                : 0;
        branches[index].weight = MAX(branches[index].weight, own);
        branches[node->parent].weight = MAX(branches[node->parent].weight, branches[index].weight);
        /* Upside down, each caller is a root too, and most have no time of their own. */
        called[index] |= merged->question->callers && key == BY_SELF
                             ? node->self > 0
                             : node->count > 0 || node->total > 0;
        called[node->parent] |= called[index];
    }
    struct top_n *top_n = top_n_new(question_limit(merged->question), 0);
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        branches[index].depth = branches[tree->nodes[index].parent].depth + 1;
        if (called[index] && (max_depth == 0 || branches[index].depth <= max_depth))
            top_n_add(top_n, &branches[index], branches[index].weight, -(int64_t)index);
    }
    return top_n;
}

static char *draw_label(const struct summary *tree, const struct branch *branches, uint32_t index,
                        const char *name) {
    GString *label = g_string_new(name);
    if (branches[index].depth > 1)
        g_string_prepend(label, branches[index].next_sibling ? "├ " : "└ ");
    if (branches[index].depth > MAX_DRAWN_DEPTH) {
        g_autofree char *depth =
            g_strdup_printf("%*u ", 2 * MAX_DRAWN_DEPTH - 3, branches[index].depth - 1);
        return g_string_free(g_string_prepend(label, depth), FALSE);
    }
    while (branches[index = tree->nodes[index].parent].depth > 1)
        g_string_prepend(label, branches[index].next_sibling ? "│ " : "  ");
    return g_string_free(label, FALSE);
}

static void add_rows(struct table *table, const struct merged_tree *merged,
                     const struct branch *branches, const enum source *sources) {
    const struct summary *tree = merged->calls;
    for (uint32_t index = branches[0].first_child; index;) {
        const struct node *node = &tree->nodes[index];
        const struct site *site = global_sites_site(merged->places, node->site);
        g_autofree char *label = draw_label(tree, branches, index, site->name);
        g_autofree char *place = place_label(site);
        enum source source = sources[index];
        bool has_total = source != SOURCE_DROPPED;
        TABLE_ROW(
            table,
            merged->is_of_stacks || source == SOURCE_TRACED ? CELL_INT(node->count) : CELL_NONE,
            has_total ? CELL_INT(node->total) : CELL_NONE, CELL_INT(node->self),
            has_total ? CELL_INT(node->total - node->suspended) : CELL_NONE, SOURCE_CELLS(source),
            CELL_STRING(label), CELL_STRING(site->name), CELL_INT(branches[index].depth - 1),
            CELL_STRING(site->file), CELL_INT(site->line), CELL_STRING(place));
        uint32_t next = branches[index].first_child;
        for (; !next && index; index = tree->nodes[index].parent)
            next = branches[index].next_sibling;
        index = next;
    }
}

static int answer_tree(struct catalog *catalog, const struct question *question,
                       struct table *table, struct error *err) {
    if (question->samples && question->blocked)
        return error_set(err, -EINVAL, "--samples and --blocked each say what to show; give one");
    int key;
    TRY(key = question_choice("sort", question->sort, SORT_KEYS, err));
    CLEANUP(merged_tree_clear)
    struct merged_tree merged = {question,           question->samples || question->blocked,
                                 summary_new(),      global_sites_new(),
                                 g_byte_array_new(), g_byte_array_new()};
    TRY((question->by          ? read_by_value
         : merged.is_of_stacks ? read_stacks
                               : read_zones)(&merged, catalog, table, err));
    if (!question->by)
        choose_roots(&merged, table);
    /* By their totals, main() and its like would lead a tree in which every function is a root. */
    bool picks_roots = question->search || (!merged.is_of_stacks && catalog->filter.name);
    if (question->callers && !question->sort && !picks_roots)
        key = BY_SELF;
    const struct summary *tree = merged.calls;
    g_autofree enum source *sources = sources_of_nodes(&merged);
    g_autofree struct branch *branches = g_new0(struct branch, tree->n_nodes);
    CLEANUP(top_n_free) struct top_n *top_n = weigh(&merged, sources, branches, key);
    GPtrArray *shown = top_n_rows(top_n, NULL);
    int64_t count = top_n_count(top_n);
    for (guint i = shown->len; i-- > 0;) {
        uint32_t index = (uint32_t)((struct branch *)shown->pdata[i] - branches);
        struct branch *parent = &branches[tree->nodes[index].parent];
        branches[index].next_sibling = parent->first_child;
        parent->first_child = index;
    }
    TABLE_COLUMNS(table,
                  {"count",
                   question->blocked   ? "WAITS"
                   : question->samples ? "SAMPLES"
                                       : "CALLS",
                   UNIT_COUNT, key == BY_COUNT ? STYLE_BAR : 0},
                  {"total_ns", "TOTAL", UNIT_DURATION, key == BY_TOTAL ? STYLE_BAR : 0},
                  {"self_ns", "SELF", UNIT_DURATION, key == BY_SELF ? STYLE_BAR : 0},
                  {"running_ns", NULL, UNIT_DURATION}, SOURCE_COLUMNS,
                  {"label", merged.is_of_stacks ? "FUNCTION" : "ZONE", .style = STYLE_FOR_PEOPLE},
                  {"name"}, {"depth"}, {"file"}, {"line"}, WHERE_COLUMN);
    if (merged.is_of_stacks) /* every row is sampled */
        g_array_index(table->columns, struct column, table_find_column(table, "source_label"))
            .title = NULL;
    add_rows(table, &merged, branches, sources);
    table_set_field(table, "rows_available", CELL_INT(count));
    if (count > shown->len)
        table_note(table, NOTE_MORE_ROWS,
                   "%s lighter paths are left out; --top 0 shows all, --%s NAME one branch.",
                   text_count(count - shown->len).text, merged.is_of_stacks ? "search" : "zone");
    if (count == 0 && question->search && merged.picked->len)
        table_note(table, NOTE_EMPTY, "No name matches --search.");
    else if (count == 0 && !merged.is_of_stacks)
        warnings_explain_nothing(catalog, table, "zones", HOW_TO_RECORD_ZONES);
    return 0;
}

const struct question_kind question_tree = {
    .name = "tree",
    .summary = "show the heaviest call paths, or callers; --sort total, self or count; --by text "
               "or attr:KEY",
    .options = OPTIONS_OF_EVENTS "top sort by depth search callers samples blocked",
    .examples =
        "profctl tree\nprofctl tree --zone update --depth 3\nprofctl tree --thread render "
        "--top 100\nprofctl tree --samples --callers --search malloc\nprofctl tree --blocked",
    .answer = answer_tree,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_ZONES | 1 << MISTAKE_ENDED_ELSEWHERE,
    .rows_on_a_terminal = USUAL_ROWS,
};
