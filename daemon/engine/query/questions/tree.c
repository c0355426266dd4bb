/* tree: where the time went, by call path. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/global_sites.h"
#include "query/profile/profile.h"
#include "query/warnings.h"
#include "table/top_n.h"

#define SORT_KEYS "total self count"
enum sort_key { BY_TOTAL, BY_SELF, BY_COUNT };
enum { USUAL_ROWS = 40, MAX_DRAWN_DEPTH = 24 };

static enum source source_of(GHashTable *sources, uint32_t place) {
    return GPOINTER_TO_UINT(map_get(sources, place));
}

/* Picked zones become roots, with all that they call. Nodes hold places in place of sites. */
static void merge_process(struct summary *merged, struct global_sites *places, GHashTable *sources,
                          const struct profile *profile) {
    const struct summary *tree = profile->summary;
    enum { LEFT_OUT = UINT32_MAX };
    g_autofree uint32_t *ours = g_new0(uint32_t, tree->n_nodes);
    g_autoptr(GHashTable) numbers = map_new(NULL);
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        const struct node *node = &tree->nodes[index];
        uint32_t parent = ours[node->parent];
        ours[index] = LEFT_OUT;
        if (node->parent == 0 || (parent == LEFT_OUT && !profile_picks_site(profile, node->site)))
            continue;
        uint32_t place = GPOINTER_TO_UINT(map_get(numbers, node->site));
        if (!place) {
            place = global_sites_number(places, profile_site(profile, node->site));
            enum source source =
                MAX(source_of(sources, place), profile_source(profile, node->site));
            map_set(sources, place, GUINT_TO_POINTER(source));
            map_set(numbers, node->site, GUINT_TO_POINTER(place));
        }
        ours[index] = summary_node(merged, parent == LEFT_OUT ? 0 : parent, place);
        struct node *into = &merged->nodes[ours[index]];
        into->count += node->count;
        into->total += node->total;
        into->self += node->self;
        into->suspended += node->suspended;
    }
}

struct branch {
    int64_t weight; /* the largest sort key of the branch or of anything inside it */
    uint32_t depth, first_child, next_sibling;
};

/* Lists the branches worth showing, heaviest first, so that each comes after its parent. */
static struct top_n *weigh(const struct summary *tree, GHashTable *sources, struct branch *branches,
                           enum sort_key key, int64_t max_depth, int64_t limit) {
    g_autofree bool *called = g_new0(bool, tree->n_nodes);
    for (uint32_t index = tree->n_nodes - 1; index > 0; index--) {
        const struct node *node = &tree->nodes[index];
        int64_t own = key == BY_TOTAL                                   ? node->total
                      : key == BY_SELF                                  ? node->self
                      : source_of(sources, node->site) == SOURCE_TRACED ? node->count
                                                                        : 0;
        branches[index].weight = MAX(branches[index].weight, own);
        branches[node->parent].weight = MAX(branches[node->parent].weight, branches[index].weight);
        called[index] |= node->count > 0 || node->total > 0;
        called[node->parent] |= called[index];
    }
    struct top_n *top_n = top_n_new(limit, 0);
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

static void add_rows(struct table *table, const struct summary *tree, const struct branch *branches,
                     const struct global_sites *places, GHashTable *sources) {
    for (uint32_t index = branches[0].first_child; index;) {
        const struct node *node = &tree->nodes[index];
        const struct site *site = global_sites_site(places, node->site);
        g_autofree char *label = draw_label(tree, branches, index, site->name);
        g_autofree char *place = place_label(site);
        enum source source = source_of(sources, node->site);
        bool has_total = source != SOURCE_DROPPED;
        TABLE_ROW(table, source == SOURCE_TRACED ? CELL_INT(node->count) : CELL_NONE,
                  has_total ? CELL_INT(node->total) : CELL_NONE, CELL_INT(node->self),
                  has_total ? CELL_INT(node->total - node->suspended) : CELL_NONE,
                  SOURCE_CELLS(source), CELL_STRING(label), CELL_STRING(site->name),
                  CELL_INT(branches[index].depth - 1), CELL_STRING(site->file),
                  CELL_INT(site->line), CELL_STRING(place));
        uint32_t next = branches[index].first_child;
        for (; !next && index; index = tree->nodes[index].parent)
            next = branches[index].next_sibling;
        index = next;
    }
}

static int answer_tree(struct catalog *catalog, const struct question *question,
                       struct table *table, struct error *err) {
    int key;
    TRY(key = question_choice("sort", question->sort, SORT_KEYS, err));
    CLEANUP(profile_reader_free)
    struct profile_reader *reader = profile_reader_new(catalog, table);
    g_autoptr(GHashTable) sources = map_new(NULL);
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    CLEANUP(summary_free) struct summary *tree = summary_new();
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        TRY(catalog_check(catalog, err));
        CLEANUP(profile_free) struct profile *profile = profile_read(reader, process, TOTALS_TREE);
        merge_process(tree, places, sources, profile);
    }
    profile_reader_note(reader);
    g_autofree struct branch *branches = g_new0(struct branch, tree->n_nodes);
    CLEANUP(top_n_free)
    struct top_n *top_n =
        weigh(tree, sources, branches, key, question->depth, question_limit(question));
    GPtrArray *shown = top_n_rows(top_n, NULL);
    int64_t count = top_n_count(top_n);
    for (guint i = shown->len; i-- > 0;) {
        uint32_t index = (uint32_t)((struct branch *)shown->pdata[i] - branches);
        struct branch *parent = &branches[tree->nodes[index].parent];
        branches[index].next_sibling = parent->first_child;
        parent->first_child = index;
    }
    TABLE_COLUMNS(table, {"count", "CALLS", UNIT_COUNT, key == BY_COUNT ? STYLE_BAR : 0},
                  {"total_ns", "TOTAL", UNIT_DURATION, key == BY_TOTAL ? STYLE_BAR : 0},
                  {"self_ns", "SELF", UNIT_DURATION, key == BY_SELF ? STYLE_BAR : 0},
                  {"running_ns", NULL, UNIT_DURATION}, SOURCE_COLUMNS,
                  {"label", "ZONE", .style = STYLE_FOR_PEOPLE}, {"name"}, {"depth"}, {"file"},
                  {"line"}, WHERE_COLUMN);
    add_rows(table, tree, branches, places, sources);
    table_set_field(table, "rows_available", CELL_INT(count));
    if (count > shown->len)
        table_note(table, NOTE_MORE_ROWS,
                   "%s lighter paths are left out; --top 0 shows all, --zone NAME one branch.",
                   text_count(count - shown->len).text);
    if (count == 0)
        warnings_explain_nothing(catalog, table, "zones", HOW_TO_RECORD_ZONES);
    return 0;
}

const struct question_kind question_tree = {
    .name = "tree",
    .summary = "show the heaviest call paths; --sort total, self or count",
    .options = OPTIONS_OF_EVENTS "top sort depth",
    .examples = "profctl tree\nprofctl tree --zone update --depth 3\nprofctl tree --thread render "
                "--top 100",
    .answer = answer_tree,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_ZONES | 1 << MISTAKE_ENDED_ELSEWHERE,
    .rows_on_a_terminal = USUAL_ROWS,
};
