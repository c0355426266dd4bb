/* call: one zone or span, with the zones around it and inside it, against its namesakes. */
#include "query/calls/call_rows.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "base/text.h"
#include "query/answers.h"
#include "query/columns.h"
#include "query/explain/baseline.h"
#include "query/warnings.h"
#include "store/read/call_stack.h"
#include "store/read/untraced.h"
#include "table/top_n.h"

#include <inttypes.h>

/* Calls that meet at one time and depth: one that ends, one that starts, and empty ones between. */
enum { CALLS_AT_ONE_TIME = 8 };
enum { USUAL_ROWS = 20 };

struct child {
    uint32_t site;
    int64_t count, total, self;
};

/* The calls on @call's track and within @depth that are running at @time, outermost first. */
static GPtrArray *calls_running(const struct call *call, int64_t time, struct limits depth) {
    struct process *process = call->process;
    struct call_search search =
        call_search_of_all(CALLS_EARLIEST, (depth.most - depth.least + 1) * CALLS_AT_ONE_TIME);
    search.process = process->id;
    search.track = call->track;
    search.depth = depth;
    search.start.most = search.end.least = time - process->run->start;
    return call_search_run(process->catalog, &search);
}

static bool is_inside(const struct call *inner, const struct call *outer) {
    return outer->zone.start <= inner->zone.start && inner->zone.end <= outer->zone.end;
}

/* Whether the budget stopped tracing @site before @call ended, so that its sums there are partial.
 */
static bool is_dropped_within(const struct call *call, uint32_t site) {
    const struct gap *gap = map_get(call->process->gaps, site);
    return gap && gap->cause == UNTRACED_BY_BUDGET && gap->start < call->zone.end;
}

static void add_row(struct table *table, const char *role, const struct call *call,
                    const struct child *sums, int64_t depth) {
    const struct site *site = process_site(call->process, sums->site);
    bool is_single = strcmp(role, "child") != 0;
    bool is_whole = is_single || !is_dropped_within(call, sums->site);
    TABLE_ROW(table, CELL_STRING(role), CELL_STRING(site->name),
              is_whole ? CELL_INT(sums->count) : CELL_NONE,
              is_whole ? CELL_INT(sums->total) : CELL_NONE,
              is_whole ? CELL_INT(sums->self) : CELL_NONE,
              is_single ? CELL_TIME(call->process, call->zone.start) : CELL_NONE,
              is_single ? CELL_TIME(call->process, call->zone.end) : CELL_NONE,
              depth < 0 ? CELL_NONE : CELL_INT(depth), PLACE_CELLS(site), CELL_INT(sums->site));
}

static void add_single(struct table *table, const char *role, const struct call *call) {
    const struct zone *zone = &call->zone;
    add_row(table, role, call, &(struct child){zone->site, 1, zone->duration, zone->self},
            call_depth(call));
}

static void add_parents(struct table *table, const struct call *call) {
    int64_t depth = call_depth(call), next = MAX(depth - CALL_SITE_MAX_DEPTH, 0);
    if (depth <= 0)
        return;
    g_autoptr(GPtrArray) running =
        calls_running(call, call->zone.start, (struct limits){next, depth - 1});
    POINTERS_FOR_EACH(const struct call, parent, running)
        if (call_depth(parent) >= next && is_inside(call, parent)) {
            add_single(table, "parent", parent);
            next = call_depth(parent) + 1;
        }
}

/* The children of a neighbour may end or start at the very time that @call starts or ends. The
 * totals count those, though with no time. */
static void discount_neighbours(GHashTable *children, const struct call *call, int64_t time) {
    int64_t depth = call_depth(call) + 1;
    g_autoptr(GPtrArray) running = calls_running(call, time, (struct limits){depth, depth});
    POINTERS_FOR_EACH(const struct call, other, running) {
        struct child *child = map_get(children, other->zone.site);
        if (child && !is_inside(other, call))
            child->count--;
    }
}

/* Of struct child, by site. Summaries give them, since a call may have millions. */
static GHashTable *sum_children(const struct call *call, struct table *table) {
    struct process *process = call->process;
    struct totals totals = totals_of_range(
        &process->catalog->status, &(struct scan_range){process, call->zone.start, call->zone.end},
        TOTALS_TREE | TOTALS_BY_TRACK);
    CLEANUP(summary_free) struct summary *tree = totals.summary;
    warnings_of_totals(process, &totals, table);
    GHashTable *children = map_new(g_free);
    /* By node: 1 for the call's track, 2 for its outermost zones and so on; 0 on other tracks. */
    g_autofree uint32_t *levels = g_new0(uint32_t, tree->n_nodes);
    for (uint32_t index = 1; index < tree->n_nodes; index++) {
        const struct node *node = &tree->nodes[index];
        levels[index] = !node->parent          ? node->site == call->track
                        : levels[node->parent] ? levels[node->parent] + 1
                                               : 0;
        if (levels[index] != call->zone.depth + 3)
            continue;
        struct child *child = map_ensure(children, node->site, sizeof(*child));
        *child = (struct child){node->site, child->count + node->count, child->total + node->total,
                                child->self + node->self};
    }
    discount_neighbours(children, call, call->zone.start);
    if (call->zone.end > call->zone.start)
        discount_neighbours(children, call, call->zone.end);
    return children;
}

static void add_children(struct table *table, const struct call *call, int64_t limit) {
    g_autoptr(GHashTable) children = sum_children(call, table);
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    MAP_FOR_EACH(const struct child, child, children)
        if (child->count > 0)
            top_n_add(top_n, child, child->total, -(int64_t)child->site);
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct child, child, rows)
        add_row(table, "child", call, child, call_depth(call) + 1);
}

/* The finished calls of the same name, in the filter's processes, threads and time. Returns
 * false, and leaves none, if the budget stopped tracing them. */
static bool read_namesakes(struct histogram *durations, const struct call *call) {
    const char *name = process_site(call->process, call->zone.site)->name;
    GPtrArray *processes = call->process->catalog->processes;
    POINTERS_FOR_EACH(struct process, process, processes)
        MAP_FOR_EACH(const struct gap, gap, process->gaps)
            if (gap->cause == UNTRACED_BY_BUDGET &&
                strcmp(process_site(process, gap->site)->name, name) == 0)
                return false;
    POINTERS_FOR_EACH(struct process, process, processes) {
        CLEANUP(summary_free) struct summary *summary = totals_read(process, 0).summary;
        MAP_FOR_EACH(const struct site_stats, stats, summary->site_stats)
            if (strcmp(process_site(process, stats->site)->name, name) == 0)
                histogram_merge(durations, &stats->finished);
    }
    return true;
}

static void describe(struct table *table, const struct call *call) {
    CLEANUP(table_free) struct table *own = table_new(NULL);
    call_rows_add_columns(call->process->catalog, own);
    call_rows_add(own, call);
    for (guint i = 0; i < own->columns->len; i++)
        if (!(table_column(own, i)->style & STYLE_FOR_PEOPLE))
            table_set_field(table, table_column(own, i)->key, *table_cell(own, 0, i));
    const char *stack =
        call_stack_text(call->process, call_stack_of_zone(call->process, &call->extras.call_stack));
    table_set_field(table, "stack", CELL_STRING(stack[0] ? stack : NULL));
    if (call->extras.has_value)
        table_note(table, NOTE_DETAIL, "Value: %" PRId64, call->extras.value);
    if (call->extras.text.length)
        table_note(table, NOTE_DETAIL, "Text: %s", table_get(own, 0, "text").text);
    if (call->extras.attributes.length)
        table_note(table, NOTE_DETAIL, "Attributes: %s", table_get(own, 0, "attribute_label").text);
    if (stack[0])
        table_note(table, NOTE_DETAIL, "Stack:\n%s", stack);
}

static void compare_with_namesakes(struct table *table, const struct call *call) {
    __attribute__((cleanup(histogram_clear))) struct histogram durations = {0};
    bool is_whole = read_namesakes(&durations, call);
    int64_t count = (int64_t)histogram_count(&durations);
    int64_t shorter = baseline_count_below(&durations, MAX(call->zone.duration, 0));
    const struct field fields[] = {
        {"count", is_whole ? CELL_INT(count) : CELL_NONE},
        {"shorter", is_whole ? CELL_INT(shorter) : CELL_NONE},
        {"min_ns", cell_percentile(&durations, 0)},
        {"p50_ns", cell_percentile(&durations, 50)},
        {"p90_ns", cell_percentile(&durations, 90)},
        {"p99_ns", cell_percentile(&durations, 99)},
        {"max_ns", cell_percentile(&durations, 100)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        table_set_field(table, fields[i].key, fields[i].value);
    g_autoptr(GString) title = g_string_new(process_site(call->process, call->zone.site)->name);
    g_string_append_printf(title, ": %s%s on %s", text_duration(call->zone.duration).text,
                           call->zone.state == ZONE_CLOSED ? "" : " and not ended",
                           label_of_thread(process_track(call->process, call->track)).text);
    if (count > 1)
        g_string_append_printf(title, "; the median of %s is %s", text_count(count).text,
                               text_duration(histogram_percentile(&durations, 50)).text);
    table_set_title(table, "%s; %s lost", title->str,
                    text_count(warnings_count_lost(call->process->catalog)).text);
}

static int answer_call(struct catalog *catalog, const struct question *question,
                       struct table *table, struct error *err) {
    struct call_search search;
    TRY(call_rows_search(&search, catalog, question,
                         question->at.set ? CALLS_SHORTEST : CALLS_LONGEST, err));
    g_autoptr(GPtrArray) calls = call_search_run(catalog, &search);
    TRY(catalog_check(catalog, err));
    TABLE_COLUMNS(table, {"role", "ROLE"}, {"name", "ZONE"}, {"count", "CALLS", UNIT_COUNT},
                  {"total_ns", "TOTAL", UNIT_DURATION}, {"self_ns", "SELF", UNIT_DURATION},
                  {"start_ns", "STARTED", UNIT_TIME, STYLE_OPTIONAL}, {"end_ns", NULL, UNIT_TIME},
                  {"depth"}, PLACE_COLUMNS, {"site_key"});
    if (calls->len) {
        const struct call *call = calls->pdata[0];
        describe(table, call);
        compare_with_namesakes(table, call);
        add_parents(table, call);
        add_single(table, "call", call);
        if (!call->is_span)
            add_children(table, call, question_limit(question));
    }
    call_rows_note(catalog, question, calls->len > 0, table);
    return 0;
}

const struct question_kind question_call = {
    .name = "call",
    .summary = "show one call with its parents and children; the first that `calls` lists, or "
               "the innermost with --at",
    .options = OPTIONS_OF_CALLS "top",
    .examples = "profctl call --zone request\nprofctl call --at 12.5s --thread main",
    .answer = answer_call,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_ZONES,
    .rows_on_a_terminal = USUAL_ROWS,
};
