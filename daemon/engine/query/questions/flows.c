/* flows: how long work took from start to finish as it passed between threads and processes. */
#include "query/answers.h"

#include "analysis/event_filter.h"
#include "analysis/flow_tracker.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/warnings.h"
#include "table/top_n.h"
#include "trace/histogram.h"

#define VIEWS "name flow"
enum view { PER_NAME, PER_FLOW };
enum { USUAL_ROWS = 20 };

/* Of the flows of one run that start with one name. The filters pick a flow by its start. */
struct flow_stats {
    const struct run *run;
    const struct site *site;
    bool has_started;
    int64_t count, finished, unstarted, passes, across_threads, across_processes, total;
    struct histogram latencies;
};

struct flow_summary {
    const struct catalog *picked; /* the events are from a wider catalog */
    GPtrArray *names;             /* of struct flow_stats */
    struct top_n *flows; /* of struct flow, unfinished and then slowest first; may be NULL */
};

static void flow_stats_free(void *data) {
    histogram_clear(&((struct flow_stats *)data)->latencies);
    g_free(data);
}

/* A flow's tag says whether it is picked. */
static void count_flow(struct flow_summary *summary, const struct flow *flow) {
    if (!flow->tag)
        return;
    struct flow_stats *stats = flow->group->data;
    int64_t latency = flow->last.time - flow->first.time;
    stats->count++;
    stats->passes += flow->passes;
    stats->across_threads += flow->left_thread;
    stats->across_processes += flow->left_process;
    if (flow->is_finished) {
        stats->finished++;
        stats->total = MIN(stats->total + latency, TRACE_MAX_TIME);
        histogram_add(&stats->latencies, latency);
    }
    if (summary->flows)
        top_n_add(summary->flows, flow, flow->is_finished ? latency : INT64_MAX, -flow->first.time);
}

static bool is_picked(const struct flow_summary *summary, const struct item *item) {
    return map_get(summary->picked->processes_by_id, (uint64_t)item->process->id) &&
           event_is_picked(item);
}

static void add_step(struct flow_summary *summary, struct flow_change change,
                     const struct item *item) {
    if (!change.group)
        return;
    if (!change.group->data)
        g_ptr_array_add(summary->names, change.group->data = g_new0(struct flow_stats, 1));
    struct flow_stats *stats = change.group->data;
    if (!stats->site || stats->has_started != change.group->has_started) {
        stats->run = item->process->run;
        stats->site = process_site(item->process, item->event.site);
        stats->has_started = change.group->has_started;
    }
    if (!change.flow)
        stats->unstarted += is_picked(summary, item);
    else if (item->event.flags == FLOW_START)
        change.flow->tag = is_picked(summary, item);
    else if (change.flow->is_finished)
        count_flow(summary, change.flow);
}

static void add_names(const struct catalog *catalog, const GPtrArray *names, int64_t limit,
                      struct table *table) {
    enum { SELDOM = STYLE_IF_ANY | STYLE_OPTIONAL };
    TABLE_COLUMNS(table, {"run", catalog->runs->len > 1 ? "RUN" : NULL}, {"name", "FLOW"},
                  {"count", "STARTED", UNIT_COUNT}, {"finished"},
                  {"unfinished", "UNFINISHED", UNIT_COUNT}, {"total_ns"}, {"min_ns"},
                  {"p50_ns", "P50", UNIT_DURATION}, {"p90_ns"}, {"p99_ns", "P99", UNIT_DURATION},
                  {"max_ns", "MAX", UNIT_DURATION}, {"passes", "PASSES", UNIT_COUNT, SELDOM},
                  {"across_processes", "LEFT PROCESS", UNIT_COUNT, SELDOM},
                  {"across_threads", "LEFT THREAD", UNIT_COUNT, SELDOM}, {"unstarted"},
                  PLACE_COLUMNS);
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct flow_stats, stats, names)
        if (stats->count || stats->unstarted)
            top_n_add(top_n, stats, stats->total, stats->count);
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct flow_stats, stats, rows) {
        const struct histogram *latencies = &stats->latencies;
        TABLE_ROW(table, CELL_INT(stats->run->id), CELL_STRING(stats->site->name),
                  CELL_INT(stats->count), CELL_INT(stats->finished),
                  CELL_INT(stats->count - stats->finished), CELL_INT(stats->total),
                  cell_percentile(latencies, 0), cell_percentile(latencies, 50),
                  cell_percentile(latencies, 90), cell_percentile(latencies, 99),
                  cell_percentile(latencies, 100), CELL_INT(stats->passes),
                  CELL_INT(stats->across_processes), CELL_INT(stats->across_threads),
                  CELL_INT(stats->unstarted), PLACE_CELLS(stats->site));
    }
}

static void add_flows(const struct catalog *catalog, struct top_n *flows, struct table *table) {
    TABLE_COLUMNS(table, {"name", "FLOW"}, {"id", "ID"}, {"start_ns", "STARTED", UNIT_TIME},
                  {"duration_ns", "LASTED", UNIT_DURATION},
                  {"passes", "PASSES", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL},
                  PROCESS_COLUMNS(catalog), THREAD_COLUMNS("FROM", 0),
                  {"last_pid", catalog->processes->len > 1 ? "TO PID" : NULL}, {"last_tid"},
                  {"last_thread", "TO"}, {"last_time_ns"});
    GPtrArray *rows = top_n_rows(flows, table);
    POINTERS_FOR_EACH(const struct flow, flow, rows) {
        const struct flow_stats *stats = flow->group->data;
        const struct flow_point *first = &flow->first, *last = &flow->last;
        const struct track_info *from = process_track(first->process, first->track),
                                *to = process_track(last->process, last->track);
        TABLE_ROW(table, CELL_STRING(stats->site->name), CELL_INT(flow->id),
                  CELL_TIME(first->process, first->time),
                  flow->is_finished ? CELL_INT(last->time - first->time) : CELL_NONE,
                  CELL_INT(flow->passes), PROCESS_CELLS(first->process), THREAD_CELLS(from),
                  CELL_INT(last->process->pid), CELL_INT(to->tid), CELL_STRING(to->name),
                  CELL_TIME(last->process, last->time));
    }
}

static void note_doubts(struct catalog *everyone, const GPtrArray *names, struct table *table) {
    int64_t unstarted = 0;
    POINTERS_FOR_EACH(const struct flow_stats, stats, names)
        unstarted += stats->unstarted;
    if (unstarted)
        table_note(table, NOTE_MISTAKES, "%s %s no start with the same id before %s in this run.",
                   text_count(unstarted).text, text_plural(unstarted, "step has", "steps have"),
                   text_plural(unstarted, "it", "them"));
    warnings_of_lost_halves(everyone, table, LOSS_FLOWS,
                            "a flow whose finish was lost looks unfinished");
}

static int answer_flows(struct catalog *catalog, const struct question *question,
                        struct table *table, struct error *err) {
    int view;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    /* A flow that starts in a picked process may finish in any. */
    CLEANUP(catalog_free) struct catalog *everyone = NULL;
    struct filter filter = catalog->filter;
    filter.process = filter.labels = NULL;
    TRY(catalog_new(&everyone, catalog->database, &filter, err));

    int64_t limit = question_limit(question);
    CLEANUP(top_n_free) struct top_n *flows = top_n_new(limit, sizeof(struct flow));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(flow_stats_free);
    struct flow_summary summary = {catalog, names, view == PER_FLOW ? flows : NULL};
    CLEANUP(flow_tracker_free) struct flow_tracker *tracker = flow_tracker_new();
    g_autoptr(GArray) ranges = scan_ranges_of(everyone);
    struct scan scan = {SCAN_RANGES(ranges), FLOW_EVENTS, CURSOR_REPLAY, &catalog->status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(everyone, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        add_step(&summary, flow_tracker_apply(tracker, item), item);
    TRY(catalog_check(catalog, err));
    g_autoptr(GPtrArray) unfinished = flow_tracker_open(tracker);
    POINTERS_FOR_EACH(const struct flow, flow, unfinished)
        count_flow(&summary, flow);
    if (view == PER_NAME)
        add_names(everyone, names, limit, table);
    else
        add_flows(everyone, flows, table);
    if (table->rows_added == 0)
        warnings_explain_nothing(catalog, table, "flows", "Mark their steps with PROFD_FLOW.");
    note_doubts(everyone, names, table);
    return 0;
}

const struct question_kind question_flows = {
    .name = "flows",
    .summary =
        "show flows' latency from start to finish; --by flow lists the unfinished and slowest",
    .options = OPTIONS_OF_EVENTS "top by",
    .examples = "profctl flows\nprofctl flows --by flow --zone request --top 10",
    .answer = answer_flows,
    .inexact_after = 1 << LOSS_FLOWS,
    .rows_on_a_terminal = USUAL_ROWS,
};
