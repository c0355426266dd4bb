/* flows: how long work took from start to finish as it passed between threads and processes. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/caveats.h"
#include "query/columns.h"
#include "query/relay.h"

#define VIEWS "name flow"
enum view { PER_NAME, PER_FLOW };
enum { USUAL_ROWS = 20 };

static void add_routes(const struct selection *selection, const struct relay *relay, int64_t limit,
                       struct table *table) {
    enum { SELDOM = STYLE_IF_ANY | STYLE_OPTIONAL };
    TABLE_COLUMNS(table, {"run", selection->runs->len > 1 ? "RUN" : NULL}, {"name", "FLOW"},
                  {"count", "STARTED", UNIT_COUNT}, {"finished"},
                  {"unfinished", "UNFINISHED", UNIT_COUNT}, {"total_ns"}, {"min_ns"},
                  {"p50_ns", "P50", UNIT_DURATION}, {"p90_ns"}, {"p99_ns", "P99", UNIT_DURATION},
                  {"max_ns", "MAX", UNIT_DURATION}, {"passes", "PASSES", UNIT_COUNT, SELDOM},
                  {"across_processes", "LEFT PROCESS", UNIT_COUNT, SELDOM},
                  {"across_threads", "LEFT THREAD", UNIT_COUNT, SELDOM}, {"unstarted"},
                  PLACE_COLUMNS);
    CLEANUP(listing_free) struct listing *listing = listing_new(limit, 0);
    POINTERS_FOR_EACH(const struct route, route, relay->routes)
        if (route->count || route->unstarted)
            listing_add(listing, route, route->total, route->count);
    GPtrArray *rows = listing_rows(listing, table);
    POINTERS_FOR_EACH(const struct route, route, rows) {
        const struct histogram *latencies = &route->latencies;
        TABLE_ROW(table, CELL_INT(route->run->id), CELL_STRING(route->site->name),
                  CELL_INT(route->count), CELL_INT(route->finished),
                  CELL_INT(route->count - route->finished), CELL_INT(route->total),
                  cell_percentile(latencies, 0), cell_percentile(latencies, 50),
                  cell_percentile(latencies, 90), cell_percentile(latencies, 99),
                  cell_percentile(latencies, 100), CELL_INT(route->passes),
                  CELL_INT(route->across_processes), CELL_INT(route->across_threads),
                  CELL_INT(route->unstarted), PLACE_CELLS(route->site));
    }
}

static void add_flows(const struct selection *selection, struct listing *flows,
                      struct table *table) {
    TABLE_COLUMNS(table, {"name", "FLOW"}, {"id", "ID"}, {"start_ns", "STARTED", UNIT_TIME},
                  {"duration_ns", "LASTED", UNIT_DURATION},
                  {"passes", "PASSES", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL},
                  PROCESS_COLUMNS(selection), THREAD_COLUMNS("FROM", 0),
                  {"last_pid", selection->processes->len > 1 ? "TO PID" : NULL}, {"last_tid"},
                  {"last_thread", "TO"}, {"last_time_ns"});
    GPtrArray *rows = listing_rows(flows, table);
    POINTERS_FOR_EACH(const struct flow, flow, rows) {
        const struct waypoint *first = &flow->first, *last = &flow->last;
        const struct track_info *from = process_track(first->process, first->track),
                                *to = process_track(last->process, last->track);
        TABLE_ROW(table, CELL_STRING(flow->route->site->name), CELL_INT(flow->id),
                  CELL_TIME(first->process, first->time),
                  flow->finished ? CELL_INT(last->time - first->time) : CELL_NONE,
                  CELL_INT(flow->passes), PROCESS_CELLS(first->process), THREAD_CELLS(from),
                  CELL_INT(last->process->pid), CELL_INT(to->tid), CELL_STRING(to->name),
                  CELL_TIME(last->process, last->time));
    }
}

static void note_doubts(struct selection *everyone, const struct relay *relay,
                        struct table *table) {
    int64_t unstarted = 0;
    POINTERS_FOR_EACH(const struct route, route, relay->routes)
        unstarted += route->unstarted;
    if (unstarted)
        table_note(table, "%s %s no start with the same id before %s in this run.",
                   text_count(unstarted).text, text_plural(unstarted, "step has", "steps have"),
                   text_plural(unstarted, "it", "them"));
    caveats_of_lost_halves(everyone, table, LOSS_FLOWS,
                           "a flow whose finish was lost looks unfinished");
}

static int answer_flows(struct selection *selection, const struct question *question,
                        struct table *table, struct error *err) {
    int view;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    /* A flow that starts in a picked process may finish in any. */
    CLEANUP(selection_free) struct selection *everyone = NULL;
    struct filter filter = selection->filter;
    filter.process = NULL;
    TRY(selection_new(&everyone, selection->database, &filter, err));

    int64_t limit = question_limit(question);
    CLEANUP(listing_free) struct listing *flows = listing_new(limit, sizeof(struct flow));
    CLEANUP(relay_free) struct relay *relay = relay_new(selection, view == PER_FLOW ? flows : NULL);
    g_autoptr(GArray) ranges = scan_ranges_of(everyone);
    struct scan scan = {SCAN_RANGES(ranges), EVENT_BIT(EVENT_FLOW), SCOPE_REPLAY,
                        &selection->status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(everyone, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        relay_apply(relay, item);
    TRY(selection_check(selection, err));
    relay_finish(relay);
    if (view == PER_NAME)
        add_routes(everyone, relay, limit, table);
    else
        add_flows(everyone, flows, table);
    if (table->rows_added == 0)
        caveats_explain_nothing(selection, table, "flows", "Mark their steps with PROFD_FLOW.");
    note_doubts(everyone, relay, table);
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
