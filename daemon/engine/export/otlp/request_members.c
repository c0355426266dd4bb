/* What belongs to a request: whatever has its trace id and lies in its time, on any thread, and the
 * zones inside it or inside those. A zone inside several requests belongs to the innermost.
 *
 * A zone ends before those around it, so this takes two passes. The first finds the holders of the
 * trace ids, and the second finds the zones inside. */
#include "export/otlp/requests.h"
#include "store/where/lone_spans.h"

enum { MAX_MEMBERS = 1000 };

/* A stretch of one track or one trace, whose zones belong to a request. */
struct scope {
    struct request *request;
    uint64_t key; /* the track, or a hash of the trace id */
    int64_t start, end;
    int64_t depth; /* -1 for a span, which has no place in the nesting */
    const struct scope *outer;
};

struct member_finder {
    struct request_choice *choice;
    struct otlp_source *source;
    GArray *requests;
    struct scan_range range;       /* from the first start to the last end */
    GArray *of_traces, *of_tracks; /* of struct scope */
};

static struct scope scope_of(const struct shipped_zone *shipped, struct request *request) {
    const struct zone *zone = &shipped->zone;
    return (struct scope){request, shipped->track, zone->start, zone->end,
                          shipped->is_span ? -1 : (int64_t)zone->depth};
}

static bool is_around(const struct scope *outer, const struct scope *inner) {
    return outer->key == inner->key && outer->start <= inner->start && inner->end <= outer->end &&
           (outer->depth < inner->depth || inner->depth < 0);
}

static bool holds(const struct shipped_zone *outer, const struct shipped_zone *inner) {
    struct scope a = scope_of(outer, NULL), b = scope_of(inner, NULL);
    return is_around(&a, &b);
}

static int compare_numbers(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

/* A scope comes before those inside it. */
static int compare_scopes(gconstpointer left, gconstpointer right) {
    const struct scope *a = left, *b = right;
    return compare_numbers((int64_t)a->key, (int64_t)b->key)   ?: compare_numbers(a->start, b->start)
           ?: compare_numbers(b->end, a->end) ?: compare_numbers(a->depth, b->depth);
}

static const struct scope *innermost_around(const struct scope *last, const struct scope *inner) {
    while (last && !is_around(last, inner))
        last = last->outer;
    return last;
}

static void index_scopes(GArray *scopes) {
    g_array_sort(scopes, compare_scopes);
    const struct scope *last = NULL;
    ARRAY_FOR_EACH(struct scope, scope, scopes) {
        scope->outer = innermost_around(last, scope);
        last = scope;
    }
}

/* The request of the innermost of the indexed @scopes around @inner, or NULL. */
static struct request *owner_of(const GArray *scopes, struct scope inner) {
    const struct scope *all = (const struct scope *)scopes->data;
    guint before = 0;
    for (guint end = scopes->len; before < end;) {
        guint middle = (before + end) / 2;
        if (compare_scopes(&all[middle], &inner) < 0)
            before = middle + 1;
        else
            end = middle;
    }
    const struct scope *around = innermost_around(before ? &all[before - 1] : NULL, &inner);
    return around ? around->request : NULL;
}

static uint64_t key_of_trace(const struct otlp_ids *ids) {
    return ids->trace[0] * UINT64_C(0x9e3779b97f4a7c15) + ids->trace[1];
}

static int compare_places(gconstpointer left, gconstpointer right) {
    struct scope a = scope_of(&((const struct otlp_span *)left)->shipped, NULL),
                 b = scope_of(&((const struct otlp_span *)right)->shipped, NULL);
    return compare_scopes(&a, &b);
}

/* The longest first, so a zone comes before those inside it. */
static int compare_lengths(gconstpointer left, gconstpointer right) {
    const struct zone *a = &((const struct otlp_span *)left)->shipped.zone,
                      *b = &((const struct otlp_span *)right)->shipped.zone;
    return compare_numbers(b->end - b->start, a->end - a->start)
               ?: compare_numbers(a->depth, b->depth) ?: compare_places(left, right);
}

static void keep_longest(struct request *request) {
    if (request->members->len <= MAX_MEMBERS)
        return;
    request->span.zones_left_out += request->members->len - MAX_MEMBERS;
    g_array_sort(request->members, compare_lengths);
    g_array_set_size(request->members, MAX_MEMBERS);
}

static void add_member(struct member_finder *finder, struct request *request,
                       const struct shipped_zone *shipped, struct otlp_ids given) {
    struct otlp_span member = otlp_span_of(finder->source, shipped, given);
    g_array_append_val(request->members, member);
    if (request->members->len >= 2 * MAX_MEMBERS)
        keep_longest(request);
}

static void add_scope(struct member_finder *finder, const struct shipped_zone *shipped,
                      struct request *request) {
    struct scope scope = scope_of(shipped, request);
    g_array_append_val(finder->of_tracks, scope);
}

static bool overlaps_a_request(const struct member_finder *finder, struct shipped_chunk chunk) {
    ARRAY_FOR_EACH(const struct request, request, finder->requests)
        if (request->span.shipped.zone.start <= chunk.end &&
            request->span.shipped.zone.end >= chunk.start)
            return true;
    return false;
}

static void visit_range(struct member_finder *finder, shipped_zone_visitor *visit) {
    struct scan_range rest = finder->range;
    struct chunk_ids ids = chunks_seek(rest.process->catalog->database, &rest);
    rest.after_chunk = ids.after;
    for (struct shipped_chunk chunk; (chunk = shipping_next_chunk(&rest, ids.last)).found;) {
        if (overlaps_a_request(finder, chunk))
            shipping_visit_zones(rest.process, chunk.id, visit, finder);
        rest.after_chunk = chunk.id;
    }
    if (shipping_has_ended(rest.process) && rest.until >= rest.process->end)
        shipping_visit_open_zones(rest.process, visit, finder);
}

static void take_holder(void *data, const struct shipped_zone *shipped) {
    struct member_finder *finder = data;
    struct process *process = finder->source->process;
    if (!shipped->zone.extras || shipped->zone.state == ZONE_ABANDONED)
        return;
    struct otlp_ids given = otlp_given_ids(process, shipped->zone.extras);
    struct request *request =
        owner_of(finder->of_traces, (struct scope){NULL, key_of_trace(&given), shipped->zone.start,
                                                   shipped->zone.end});
    if (request && otlp_is_same_trace(&request->span.ids, &given) &&
        !request_is_chosen(finder->choice, process, shipped, &given))
        add_member(finder, request, shipped, given);
}

static void take_inner_zone(void *data, const struct shipped_zone *shipped) {
    struct member_finder *finder = data;
    struct process *process = finder->source->process;
    if (shipped->is_span || shipped->zone.start < finder->range.since ||
        shipped->zone.end > finder->range.until)
        return;
    struct request *request = owner_of(finder->of_tracks, scope_of(shipped, NULL));
    if (!request)
        return;
    struct otlp_ids given = otlp_given_ids(process, shipped->zone.extras);
    bool is_request = request_is_chosen(finder->choice, process, shipped, &given);
    if (!is_request && !otlp_has_trace(&given)) {
        /* If an abandoned zone ends later, the span that it becomes has the id. */
        given.span = shipped->zone.state == ZONE_ABANDONED ? 0 : given.span;
        add_member(finder, request, shipped, given);
    } else if (is_request || !otlp_is_same_trace(&given, &request->span.ids)) {
        /* The zones inside this one came before it, and were taken for the request's. */
        for (guint i = request->members->len; i-- > 0;) {
            const struct otlp_span *member = &g_array_index(request->members, struct otlp_span, i);
            if (!otlp_has_trace(&member->ids) && holds(shipped, &member->shipped))
                g_array_remove_index_fast(request->members, i);
        }
    }
}

/* The set of the ids of those that ended in the range. */
static GHashTable *find_lone_spans(const struct scan_range *range) {
    GHashTable *ids = map_new(NULL);
    struct catalog *catalog = range->process->catalog;
    struct scan_status status = scan_status_branch(&catalog->status);
    struct scan scan = {range, 1, EVENT_BIT(EVENT_SPAN_BEGIN) | EVENT_BIT(EVENT_SPAN_END),
                        CURSOR_WITH_STATE | CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES, &status};
    CLEANUP(lone_spans_free) struct lone_spans *spans = lone_spans_new();
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (item->event.type == EVENT_SPAN_BEGIN)
            lone_spans_begin(spans, item);
        else if (lone_spans_end(spans, item) && item->event.time >= range->since)
            g_hash_table_add(ids, GSIZE_TO_POINTER(item->event.a));
    }
    return ids;
}

static void add_scopes(struct member_finder *finder) {
    g_autoptr(GHashTable) lone = NULL;
    ARRAY_FOR_EACH(struct request, request, finder->requests) {
        const struct shipped_zone *own = &request->span.shipped;
        if (own->span && !lone)
            lone = find_lone_spans(&finder->range);
        if (!own->is_span || (own->span && map_get(lone, own->span)))
            add_scope(finder, own, request);
        else
            finder->choice->n_without_thread++;
        ARRAY_FOR_EACH(const struct otlp_span, holder, request->members)
            if (!holder->shipped.is_span)
                add_scope(finder, &holder->shipped, request);
    }
    index_scopes(finder->of_tracks);
}

/* A member's parent is the one that the program gave, else the innermost zone around it, else the
 * request. A copy of the request's own `traceparent` names no parent of the member's. */
static void link_members(struct request *request) {
    keep_longest(request);
    g_array_sort(request->members, compare_places);
    g_autoptr(GPtrArray) around = g_ptr_array_new();
    ARRAY_FOR_EACH(struct otlp_span, member, request->members) {
        const struct otlp_span *parent = &request->span;
        guint depth = member->shipped.is_span ? 0 : around->len;
        while (depth > 0 &&
               !holds(&((struct otlp_span *)around->pdata[depth - 1])->shipped, &member->shipped))
            depth--;
        if (depth > 0)
            parent = around->pdata[depth - 1];
        if (!member->ids.parent || member->ids.parent == request->span.ids.parent)
            member->ids.parent = parent->ids.span;
        if (!member->shipped.is_span) {
            g_ptr_array_set_size(around, (gint)depth);
            g_ptr_array_add(around, member);
        }
    }
}

void requests_find_members(struct request_choice *choice, struct otlp_source *source,
                           GArray *requests) {
    g_autoptr(GArray) of_traces = g_array_new(FALSE, FALSE, sizeof(struct scope));
    g_autoptr(GArray) of_tracks = g_array_new(FALSE, FALSE, sizeof(struct scope));
    struct member_finder finder = {
        choice, source, requests, {source->process, TRACE_MAX_TIME, 0}, of_traces, of_tracks};
    ARRAY_FOR_EACH(struct request, request, requests) {
        const struct zone *zone = &request->span.shipped.zone;
        finder.range.since = MIN(finder.range.since, zone->start);
        finder.range.until = MAX(finder.range.until, zone->end);
        struct scope scope = {request, key_of_trace(&request->span.ids), zone->start, zone->end,
                              -1};
        if (otlp_has_trace(&request->span.ids))
            g_array_append_val(of_traces, scope);
    }
    index_scopes(of_traces);
    if (of_traces->len)
        visit_range(&finder, take_holder);
    add_scopes(&finder);
    if (of_tracks->len)
        visit_range(&finder, take_inner_zone);
    ARRAY_FOR_EACH(struct request, request, requests)
        link_members(request);
}
