#include "query/explain/request.h"

#include "analysis/event_filter.h"
#include "analysis/flow_tracker.h"
#include "base/map.h"
#include "base/text.h"
#include "query/calls/call_rows.h"
#include "query/explain/rows.h"
#include "store/where/matches.h"

enum { MOST_PARTS = 16, CALLS_SEARCHED = 256, FLOW_STEPS_FOLLOWED = 32 };
/* With fewer matching calls than this, they cannot say what is usual. */
enum { ENOUGH_MATCHES = 8 };

static struct instance instance_of(const struct call *call) {
    return (struct instance){.process = call->process,
                             .site = process_site(call->process, call->zone.site),
                             .kind = call->is_span ? INSTANCE_SPAN : INSTANCE_ZONE,
                             .track = call->track,
                             .level = (uint32_t)(call_depth(call) + 1),
                             .start = call->zone.start,
                             .end = call->zone.end,
                             .duration = call->zone.duration,
                             .is_open = call->zone.state == ZONE_OPEN};
}

static bool has_inside(const struct instance *call) {
    const struct scopes *scopes = process_match_scopes(call->process);
    const GArray *spans = scopes_spans(scopes);
    for (guint at = scopes_first_span(scopes, call->start); !call->level && at < spans->len; at++) {
        const struct labeled_span *span = &g_array_index(spans, struct labeled_span, at);
        if (span->position.start > call->start || span->position.site == call->site->id)
            return span->position.start == call->start && span->has_inside;
    }
    return call->level;
}

/* A request that hangs is a span that never ended, which a search for calls does not find. */
static void prefer_open_span(struct instance *chosen, struct process *process,
                             const struct call_search *search) {
    const struct matches *matches = process_matches(process);
    ARRAY_FOR_EACH(const struct labeled_span, span, scopes_spans(matches->scopes)) {
        struct position position = span->position;
        if (position.kind == POSITION_OPEN_SPAN &&
            position.end - position.start > chosen->duration &&
            position.start - process->run->start <= search->start.most &&
            matches_have(matches, &position) && process_picks_site(process, position.site) &&
            process_picks_track(process, position.track))
            *chosen = (struct instance){process,
                                        process_site(process, position.site),
                                        INSTANCE_SPAN,
                                        position.track,
                                        0,
                                        position.start,
                                        position.end,
                                        position.end - position.start,
                                        .is_open = true};
    }
}

static struct instance find_longest(struct catalog *catalog, const struct question *question) {
    struct call_search search;
    call_rows_search(&search, catalog, question, CALLS_LONGEST, &(struct error){0});
    g_autoptr(GPtrArray) calls = call_search_run(catalog, &search);
    struct instance chosen = calls->len ? instance_of(calls->pdata[0]) : (struct instance){0};
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        prefer_open_span(&chosen, process, &search);
    return chosen;
}

static bool covers(const struct instance *call, const struct process *process, uint32_t track,
                   struct stretch time) {
    return call->process == process && call->track == track && call->start <= time.start &&
           time.end <= call->end;
}

/* Whether the chosen call or a part has that time of that track. */
static bool has_time(const struct request *request, const struct instance *chosen,
                     const struct process *process, uint32_t track, struct stretch time) {
    ARRAY_FOR_EACH(const struct instance, part, request->parts)
        if (covers(part, process, track, time) && has_inside(part))
            return true;
    return request->has_inside && covers(chosen, process, track, time);
}

static void add_part(struct request *request, const struct instance *chosen,
                     const struct call *call) {
    struct instance part = instance_of(call);
    bool is_chosen =
        part.site == chosen->site && part.start == chosen->start && part.track == chosen->track;
    if (is_chosen ||
        has_time(request, chosen, part.process, part.track, (struct stretch){part.start, part.end}))
        return;
    if (request->parts->len < MOST_PARTS)
        g_array_append_val(request->parts, part);
    else
        request->n_parts_left_out++;
}

static void add_matching_calls(struct request *request, const struct instance *chosen) {
    struct call_search search = call_search_of_all(CALLS_LONGEST, CALLS_SEARCHED);
    search.is_own_match = true;
    g_autoptr(GPtrArray) calls = call_search_run(chosen->process->catalog, &search);
    POINTERS_FOR_EACH(const struct call, call, calls)
        add_part(request, chosen, call);
}

/* The outermost zone around the step that began after the flow's previous step. One that began
 * earlier, such as a worker's loop, is not this request's alone. */
static void add_zone_of_step(struct request *request, const struct instance *chosen,
                             const struct item *item, int64_t previous) {
    int64_t origin = item->process->run->start, time = item->event.time - origin;
    struct call_search search = call_search_of_all(CALLS_LONGEST, 1);
    search.process = item->process->id;
    search.track = item->track;
    search.start = (struct limits){previous - origin, time};
    search.end.least = time;
    search.depth.least = 0;
    g_autoptr(GPtrArray) calls = call_search_run(item->process->catalog, &search);
    if (calls->len)
        add_part(request, chosen, calls->pdata[0]);
}

/* A flow's tag says whether one of its steps was inside the request. */
static void follow_flows(struct request *request, const struct instance *chosen) {
    struct catalog *catalog = chosen->process->catalog;
    g_autoptr(GArray) ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        if (process->run == chosen->process->run)
            g_array_append_vals(ranges, &(struct scan_range){process, chosen->start, chosen->end},
                                1);
    struct scan_status earlier = scan_status_branch(&catalog->status);
    struct scan scan = {SCAN_RANGES(ranges), FLOW_EVENTS, CURSOR_REPLAY | CURSOR_WITHOUT_ZONES,
                        &earlier};
    CLEANUP(flow_tracker_free) struct flow_tracker *tracker = flow_tracker_new();
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(catalog, &scan);
    unsigned followed = 0;
    for (const struct item *item; followed < FLOW_STEPS_FOLLOWED && (item = cursor_next(cursor));) {
        struct flow_change change = flow_tracker_apply(tracker, item);
        struct stretch moment = {item->event.time, item->event.time};
        if (change.flow && has_time(request, chosen, item->process, item->track, moment)) {
            change.flow->tag = true;
        } else if (change.flow && change.flow->tag) {
            add_zone_of_step(request, chosen, item, change.before.time);
            followed++;
        }
    }
}

struct request request_find(struct baseline *baseline, struct catalog *catalog,
                            const struct question *question) {
    struct request request = {.parts = g_array_new(FALSE, FALSE, sizeof(struct instance))};
    struct instance chosen = find_longest(catalog, question);
    if (!chosen.process)
        return request;
    request.n_matching = baseline_count_matching(&chosen);
    request.is_among_matches = request.n_matching >= ENOUGH_MATCHES;
    request.has_inside = has_inside(&chosen);
    baseline_of_call(baseline, &chosen, request.is_among_matches);
    /* Otherwise the matching calls on other threads are those of several requests. */
    if (request.n_matching <= 1)
        add_matching_calls(&request, &chosen);
    follow_flows(&request, &chosen);
    return request;
}

void request_clear(struct request *request) {
    g_clear_pointer(&request->parts, g_array_unref);
}

static int compare_starts(gconstpointer left, gconstpointer right) {
    const struct instance *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int64_t time_outside_parts(const struct request *request, const struct instance *chosen) {
    g_autoptr(GArray) parts = g_array_copy(request->parts);
    g_array_sort(parts, compare_starts);
    int64_t outside = 0, time = chosen->start;
    ARRAY_FOR_EACH(const struct instance, part, parts) {
        outside += MAX(MIN(part->start, chosen->end) - time, 0);
        time = MAX(time, part->end);
    }
    return outside + MAX(chosen->end - time, 0);
}

struct part_reading {
    struct baseline baseline;
    struct slow_paths paths; /* zeroed for a span that has no inside */
};

struct request_row {
    const struct baseline *baseline;
    const struct slow_paths *paths; /* NULL for the time of a span that has no inside */
    struct excess excess;
};

static void offer_paths(struct top_n *rows, const struct baseline *baseline,
                        const struct slow_paths *paths) {
    GPtrArray *ranked = top_n_rows(paths->ranking, NULL);
    POINTERS_FOR_EACH(const struct path_time, own, ranked) {
        struct request_row row = {baseline, paths, slow_paths_excess(paths, own)};
        top_n_add(rows, &row, row.excess.extra, 0);
    }
    top_n_add_unwanted(rows, top_n_count(paths->ranking) - ranked->len);
}

static void offer_span(struct top_n *rows, const struct baseline *baseline, int64_t own,
                       int64_t usual, enum cause cause) {
    struct request_row row = {baseline,
                              NULL,
                              {.own = {.count = 1, .self = own},
                               .usual = {.count = 1, .self = usual},
                               .extra = own - usual,
                               .causes = {cause},
                               .n_causes = 1}};
    if (own > usual)
        top_n_add(rows, &row, own - usual, 0);
}

void request_add_rows(const struct request *request, struct breakdown *breakdown,
                      const struct baseline *baseline, const struct slow_paths *paths,
                      int64_t limit, struct table *table) {
    CLEANUP(top_n_free) struct top_n *rows = top_n_new(limit, sizeof(struct request_row));
    g_autofree struct part_reading *readings = g_new0(struct part_reading, request->parts->len);
    struct part_reading *reading = readings;
    int64_t usual_outside = baseline->n_peers ? baseline->median : 0;
    ARRAY_FOR_EACH(const struct instance, part, request->parts) {
        struct baseline *own = &reading->baseline;
        baseline_of_call(own, part, false);
        int64_t usual = own->n_peers ? own->median : 0;
        usual_outside = MAX(usual_outside - usual, 0);
        if (has_inside(part)) {
            reading->paths = slow_paths_find(breakdown, own, limit);
            offer_paths(rows, own, &reading->paths);
        } else {
            offer_span(rows, own, part->duration, usual, CAUSE_SLOWER_CALLS);
        }
        reading++;
    }
    if (request->has_inside)
        offer_paths(rows, baseline, paths);
    else
        offer_span(rows, baseline, time_outside_parts(request, &baseline->chosen), usual_outside,
                   CAUSE_BETWEEN_PARTS);
    GPtrArray *ranked = top_n_rows(rows, table);
    POINTERS_FOR_EACH(const struct request_row, row, ranked) {
        const struct request_row *first = ranked->pdata[0];
        rows_add_of_part(table, breakdown, row->baseline, row->paths, row->excess,
                         is_large_part(row->excess.extra, first->excess.extra));
    }
    while (reading-- > readings) {
        baseline_clear(&reading->baseline);
        if (reading->paths.own)
            slow_paths_clear(&reading->paths);
    }
}

void request_note(const struct request *request, const struct baseline *baseline,
                  struct table *table) {
    table_set_field(table, "matching", CELL_INT(request->n_matching));
    table_set_field(table, "parts", CELL_INT(request->parts->len));
    if (request->n_matching > 1)
        table_note(table, NOTE_WORST, "This is the longest of %s matching calls, held against %s.",
                   text_count(request->n_matching).text,
                   request->is_among_matches ? "the others" : "all of its name");
    if (request->parts->len)
        table_note(table, NOTE_DETAIL,
                   "Beside '%s', %u other %s to it by an attribute or a flow. Each is held against "
                   "the usual call of its own name.",
                   baseline->chosen.site->name, request->parts->len,
                   text_plural(request->parts->len, "call belongs", "calls belong"));
    if (request->n_parts_left_out)
        table_note(table, NOTE_LEFT_OUT, "Shorter calls of it are left out.");
}
